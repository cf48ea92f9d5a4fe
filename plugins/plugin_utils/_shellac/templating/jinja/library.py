"""The filters, methods and operators that a Jinja template may use.

This is a list of what is allowed, because Jinja's sandbox keeps a template away from Python but not from memory:
`"x".ljust(10**10)` is safe by its rules. Whatever can multiply a size is asked about before it runs.
"""

import json
import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from functools import wraps
from typing import Any

from jinja2 import Undefined, filters, pass_context, tests
from jinja2.runtime import Context
from jinja2.utils import Namespace

from .. import limits, regexes, text
from ..data import UNKNOWN, fail
from ..errors import Fault
from ..spelling import text_of, typed

_ON_VALUES = "abs capitalize dictsort float int items lower string trim upper"
_ON_ITEMS = "groupby list map max min reject rejectattr reverse select selectattr sort sum title unique urlencode"
_PICKING = "count d default first last length"
_GROUP_REFERENCE = r"\\(?:\\|g<(\w+)>|(\d))"

STRING_METHODS: dict[str, Callable[..., Any]] = {
    **{name: getattr(str, name) for name in ("startswith", "endswith", "lower", "upper", "isdigit", "partition")},
    **{name: getattr(str, name) for name in ("removeprefix", "removesuffix", "find", "count")},
    "strip": lambda whole, signs=None: whole.strip(signs and "".join(set(signs))),
    "lstrip": lambda whole, signs=None: whole.lstrip(signs and "".join(set(signs))),
    "rstrip": lambda whole, signs=None: whole.rstrip(signs and "".join(set(signs))),
    "replace": text.replace,
    "split": text.split,
    "splitlines": lambda whole: text.split(whole.removesuffix("\n"), "\n") if whole else [],
    "join": lambda separator, items: text.join(separator, items),
}


def checked(value: Any) -> Any:
    """Admit a new value. None is ever too large to write out, so comparing or printing it needs no further check."""
    if isinstance(value, Iterator | KeysView | ValuesView | ItemsView):
        items = []
        for item in value:
            limits.charge(limits.ITEM_BYTES)
            items.append(item)
        value = items
    limits.weigh(value)
    return limits.charge_for(value)


def percent(layout: Any, arguments: Any) -> Any:
    if isinstance(layout, str):
        if re.search(r"%(?:\([^)]{0,200}+\))?[-+# 0]*+(?:\d{0,3}\.)?(?:\*|\d{4})", layout) or len(layout) > 4096:
            raise Fault("a format is limited to 4,096 characters, and its widths to 999")
        limits.allow(limits.weigh(arguments) * (layout.count("%") if isinstance(arguments, dict) else 1))
    return layout % arguments


def multiply(left: Any, right: Any) -> Any:
    for sequence, count in ((left, right), (right, left)):
        if isinstance(sequence, str | list | tuple) and isinstance(count, int):
            limits.allow(limits.weigh(sequence) * count)
    return left * right


def power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > 128:
        raise Fault("a number is too large")
    return base**exponent


def _range(*bounds: int) -> list[int]:
    limits.charge(limits.ITEM_BYTES * len(range(*bounds)))
    return list(range(*bounds))


class _Namespace(Namespace):
    def __repr__(self) -> str:
        return "<namespace>"  # the one value that can change after it was weighed


@pass_context
def _join(context: Context, items: Any, d: str = "", attribute: str | None = None) -> str:
    pick = filters.make_attrgetter(context.environment, attribute)
    limits.allow(limits.ITEM_BYTES * len(items))
    return text.join(str(d), [limits.charge_for(str(pick(item))) for item in items])


def _indent(lines: str, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    margin = width if isinstance(width, int) else len(width)
    limits.allow((margin + limits.ITEM_BYTES) * (1 + len(re.findall(r"[\n-\r\x1c-\x1e\x85\u2028\u2029]", lines))))
    return filters.do_indent(lines, width, first, blank)


def _round(value: float, precision: int = 0, method: Any = "common") -> float:
    return filters.do_round(value, max(-20, min(precision, 20)), method)


def _bounded(function: Callable[..., Any], *, per_item: bool = False, allocates: bool = True) -> Callable[..., Any]:
    """Taking the context also keeps Jinja from running the filter while it compiles."""
    passed = getattr(getattr(function, "jinja_pass_arg", None), "name", "")

    @pass_context
    @wraps(function)
    def bounded(context: Context, value: Any, *arguments: Any, **keywords: Any) -> Any:
        if value is UNKNOWN:
            return UNKNOWN
        if per_item and isinstance(value, str):
            limits.charge(limits.ITEM_BYTES * len(value))
        offered = {"context": context, "eval_context": context.eval_ctx, "environment": context.environment}
        result = function(*([offered[passed]] if passed else []), value, *arguments, **keywords)
        return checked(result) if allocates and not isinstance(result, Undefined) else result

    return bounded


def _stepping(test: Callable[..., Any]) -> Callable[..., Any]:
    """`select` runs a test on each item of a list, with no other step between them."""

    @wraps(test)
    def stepping(*arguments: Any, **keywords: Any) -> Any:
        limits.step()
        return test(*arguments, **keywords)

    return stepping


def _to_json(value: Any) -> str:
    return json.dumps(typed(value), sort_keys=True, default=lambda record: checked(record.fields))


_OWN: dict[str, Callable[..., Any]] = {
    "join": _join,
    "indent": _indent,
    "round": _round,
    "tojson": _to_json,
    "format": lambda layout, *arguments, **keywords: percent(str(layout), checked(keywords or arguments)),
    "replace": lambda whole, old, new, count=-1: text.replace(str(whole), str(old), str(new), count),
    "split": lambda whole, *arguments, **keywords: text.split(text_of(whole), *arguments, **keywords),
    "b64encode": lambda value: text.to_base64(str(value)),
    "b64decode": lambda value: text.from_base64(str(value)),
    "sha256": lambda value: text.sha256(str(value)),
    "regex_escape": lambda value: regexes.escape(str(value)),
    "regex_search": lambda value, pattern: regexes.find(pattern, str(value)) or "",
    "regex_replace": lambda value, pattern, new="": regexes.substitute(
        pattern, str(value), regexes.expand(_GROUP_REFERENCE, new)
    ),
    "vcl_string": lambda value: text.vcl_string(str(value)),
    "vcl_name": lambda value: text.vcl_name(str(value)),
}

FILTERS = {
    **{name: _bounded(filters.FILTERS[name]) for name in _ON_VALUES.split()},
    **{name: _bounded(filters.FILTERS[name], per_item=True) for name in _ON_ITEMS.split()},
    **{name: _bounded(filters.FILTERS[name], allocates=False) for name in _PICKING.split()},
    **{name: _bounded(function) for name, function in _OWN.items()},
}
# Jinja's own `odd`, `even` and `divisibleby` apply `%` to whatever they are given, a format string too.
_TESTS: dict[str, Any] = {
    **tests.TESTS,
    "boolean": lambda value: isinstance(typed(value), bool),
    "true": lambda value: typed(value) is True,
    "false": lambda value: typed(value) is False,
    "odd": lambda value: percent(value, 2) == 1,
    "even": lambda value: percent(value, 2) == 0,
    "divisibleby": lambda value, num: percent(value, num) == 0,
}
TESTS = {name: _stepping(test) for name, test in _TESTS.items()}
GLOBALS = {"range": _range, "dict": dict, "namespace": _Namespace, "fail": fail}
