"""Keeps objects in the cache when their owner changes."""
