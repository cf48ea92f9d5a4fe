"""The functions that text/template itself defines, but for `and` and `or`, which the engine evaluates lazily."""

import operator
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from .. import limits, text
from ..data import UNKNOWN, PreviewMap, Record, StringMap
from ..errors import Fault
from .formatting import printf, show, type_name
from .function import Function

_HTML = str.maketrans({'"': "&#34;", "'": "&#39;", "&": "&amp;", "<": "&lt;", ">": "&gt;", "\0": "\ufffd"})


def _family(value: Any) -> str:
    return "a number" if type(value) in (int, float) else type_name(value)


def _equal(first: Any, *others: Any) -> bool:
    for other in others:
        if first is None or other is None:
            if first is other:
                return True
        elif _family(first) != _family(other) or isinstance(first, list | dict):
            raise Fault(f"cannot compare {type_name(first)} with {type_name(other)}")
        elif first == other:
            return True
    return False


def _ordering(compare: Callable[[Any, Any], bool]) -> Function:
    def ordered(first: Any, second: Any) -> bool:
        if _family(first) != _family(second) or _family(first) not in ("a number", "a string"):
            raise Fault(f"cannot order {type_name(first)} and {type_name(second)}")
        return compare(first, second)

    return Function("aa", ordered)


def _length(value: Any) -> int:
    if not isinstance(value, str | list | dict):
        raise Fault(f"the argument is {type_name(value)}")
    return len(text.encode(value) if isinstance(value, str) else value)


def _index(value: Any, *keys: Any) -> Any:
    for key in keys:
        if value is UNKNOWN:
            break
        if isinstance(value, dict) and isinstance(key, str):
            absent = "" if isinstance(value, StringMap) else None
            value = value[key] if isinstance(value, PreviewMap) else value.get(key, absent)
        elif isinstance(value, list | str) and type(key) is int:
            items = text.encode(value) if isinstance(value, str) else value
            if not 0 <= key < len(items):
                raise Fault("the position is out of range")
            value = items[key]
        elif isinstance(value, Record) and isinstance(key, str) and key in value.fields:
            value = value.fields[key]  # IBM's root is a map
        else:
            raise Fault(f"the value is {type_name(value)} and the key is {type_name(key)}")
    return value


def _slice(value: Any, *bounds: int) -> Any:
    if not isinstance(value, str | list) or len(bounds) > (2 if isinstance(value, str) else 3):
        raise Fault(f"cannot slice {type_name(value)} with {len(bounds)} positions")
    items = text.encode(value) if isinstance(value, str) else value
    if [0, *bounds, len(items)] != sorted([0, *bounds, len(items)]):
        raise Fault("the positions are out of range")
    part = items[bounds[0] if bounds else 0 : bounds[1] if len(bounds) > 1 else None]
    return text.decode(part) if isinstance(part, bytes) else part


def _shown(values: tuple[Any, ...]) -> list[str]:
    if any(value is None for value in values):
        raise Fault("an argument has no value")
    limits.weigh(values)
    return [show(value) for value in values]


def _print(*values: Any) -> str:
    """A space goes between two neighbours when neither is a string."""
    return "".join(
        " " * (index > 0 and not isinstance(values[index - 1], str) and not isinstance(values[index], str)) + piece
        for index, piece in enumerate(_shown(values))
    )


def _escapable(values: tuple[Any, ...]) -> str:
    plain = _print(*values)
    limits.allow(12 * len(plain))
    return plain


def _javascript(*values: Any) -> str:
    return "".join(
        "\\" + sign if sign in "\\'\"" else sign if sign.isprintable() and sign not in "<>&=" else f"\\u{ord(sign):04X}"
        for sign in _escapable(values)
    )


BUILTINS = {
    "not": Function("a", operator.not_),
    "eq": Function("aaa*", _equal),
    "ne": Function("aa", lambda first, second: not _equal(first, second)),
    "lt": _ordering(operator.lt),
    "le": _ordering(operator.le),
    "gt": _ordering(operator.gt),
    "ge": _ordering(operator.ge),
    "len": Function("a", _length),
    "index": Function("aa*", _index, allocates=False),
    "slice": Function("ai*", _slice),
    "print": Function("a*", _print),
    "println": Function("a*", lambda *values: " ".join(_shown(values)) + "\n"),
    "printf": Function("sa*", printf),
    "html": Function("a*", lambda *values: _escapable(values).translate(_HTML)),
    "js": Function("a*", _javascript),
    "urlquery": Function("a*", lambda *values: quote_plus(text.encode(_escapable(values)))),
}
