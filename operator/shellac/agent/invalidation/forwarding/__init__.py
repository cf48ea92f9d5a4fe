"""Passes invalidations on to caches in front and to other regions."""
