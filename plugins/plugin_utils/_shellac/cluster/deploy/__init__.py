"""The steps that bring a cache to its spec."""
