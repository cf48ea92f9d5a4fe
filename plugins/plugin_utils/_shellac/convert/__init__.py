"""Turns other projects' files into VinylCaches, once, for people who switch over."""
