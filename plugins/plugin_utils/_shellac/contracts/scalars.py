"""A scalar from a user's YAML that still knows how it was written."""

from __future__ import annotations

from typing import Any


class Unquoted(str):
    """A scalar such as `1.10`, `0644` or `no`, whose type depends on the field. `value` is what YAML makes of it."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> Unquoted:
        scalar = cls(text)
        scalar.value = value
        return scalar
