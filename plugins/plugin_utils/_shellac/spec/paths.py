"""Reads and writes nested mappings by a dotted path."""

from typing import Any


def get(data: Any, path: str) -> Any:
    for key in path.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def put(data: dict[str, Any], path: str, value: Any) -> None:
    """An empty value is left out, with the mappings that would only hold it."""
    if value in (None, "", [], {}):
        return
    *parents, last = path.split(".")
    for key in parents:
        data = data.setdefault(key, {})
    data[last] = value
