"""The names and typed data that cross a process or a version."""
