"""What tells people why a cache behaves as it does."""
