"""Which API server is meant, and how to be let in: as kubectl would, but for the options of kubernetes.core."""
