"""Where objects go, how large they may be, and how many others one may evict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .context import shares

TAGGED = "shellac_tagged"  # the storage for pages that have too many tags for any other

_LARGEST_SHARE = 8
_ORDINARY_PAGE, _SMALLEST_OBJECT = 32_768, 2048
_FEWEST_NUKES = 50  # varnishd's default
_BYTES_FOR_A_MARK, _MOST_MARKS = 8192, 200_000


def _stores(spec: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [store for store in spec["storage"] if store["name"] != "Transient"]


def largest_object(spec: Mapping[str, Any]) -> int:
    return int(max(store["size"] for store in _stores(spec)) // _LARGEST_SHARE)


def nuke_limit(spec: Mapping[str, Any]) -> int:
    """Enough to make room for the largest object among ordinary pages. It bounds what an endless body evicts."""
    return max(_FEWEST_NUKES, largest_object(spec) // _ORDINARY_PAGE)


@dataclass(frozen=True)
class Storage:
    shares: list[tuple[str, float]]
    roomiest: str
    largest: int
    fits_all: int  # the largest object for the smallest storage
    # What a fetch can always make room for in a file, which does not tell how much of it is free. 0 without a file.
    fits_a_file: int
    marks: int  # how many new objects may get a mark of race.vcl.j2 in its period
    tagged: str = TAGGED

    @classmethod
    def of(cls, spec: Mapping[str, Any]) -> Storage:
        sizes = {store["name"]: store["size"] for store in _stores(spec)}
        has_file = any(store["type"] == "file" for store in _stores(spec))
        return cls(
            shares(list(sizes), list(sizes.values())),
            max(sizes, key=sizes.__getitem__),
            largest_object(spec),
            min(sizes.values()) // _LARGEST_SHARE,
            nuke_limit(spec) * _SMALLEST_OBJECT if has_file else 0,
            min(sum(sizes.values()) // _BYTES_FOR_A_MARK, _MOST_MARKS),
        )
