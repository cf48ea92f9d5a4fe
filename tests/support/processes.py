"""Finding processes by their parents."""

from pathlib import Path


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]


def serving_child(manager):
    return next(pid for pid in children(manager) if Path(f"/proc/{pid}/comm").read_text().startswith("cache-main"))
