"""Values that a Jinja template prints as they were written, and computes with as YAML reads them.

`1.10` is a version as often as a number, and `NO` a country as often as a switch. Only the template knows which.
"""

import json
from typing import Any

from ..contracts.scalars import Unquoted


class _Spelled:
    _scalar: Unquoted

    def __str__(self) -> str:
        return "".join(self._scalar)

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return bool(self._scalar == other if isinstance(other, str) else self._scalar.value == typed(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._scalar)  # the keys of values are text


class _SpelledInteger(_Spelled, int):
    """Booleans too, since `bool` cannot have a subclass."""


class _SpelledFloat(_Spelled, float):
    pass


def as_written(scalar: Unquoted) -> Any:
    if not isinstance(scalar.value, int | float):
        return "".join(scalar)
    if scalar == json.dumps(scalar.value):
        return scalar.value
    spelled = _SpelledInteger(scalar.value) if isinstance(scalar.value, int) else _SpelledFloat(scalar.value)
    spelled._scalar = scalar
    return spelled


def typed(value: Any) -> Any:
    """With YAML's own types, at any depth."""
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [typed(item) for item in value]
    return value._scalar.value if isinstance(value, _Spelled) else value


def text_of(value: Any) -> Any:
    """For a method of strings."""
    return str(value) if isinstance(value, _Spelled) else value
