"""What invalidation requests mean, in the dialect of each client."""
