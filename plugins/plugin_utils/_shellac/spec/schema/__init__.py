"""The schema language, and the resources written in it."""
