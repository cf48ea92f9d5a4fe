"""The day-to-day work on a cache that runs. Each module of the collection and its command call the same function."""
