"""Which replicas are alive, and which of them serves a resource."""
