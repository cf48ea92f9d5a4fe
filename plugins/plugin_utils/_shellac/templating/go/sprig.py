"""The Sprig functions that make sense in VCL.

Clocks, random numbers, key generation and DNS are left out: every pod must render the same text from the same input,
and render it again unchanged. For the same reason `keys` and `values` are sorted, where Sprig's order is random.
"""

import hashlib
import json
import math
import operator
import re
import zlib
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

from .. import limits, regexes, text
from ..data import PreviewMap, Record, fail
from ..errors import Fault
from .formatting import quote, show
from .function import Function
from .lexer import parse_integer

_GROUP_REFERENCE = r"\$(?:\$|\{(\w+)\}|(\w+))"
_JSON_ESCAPES = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&\u2028\u2029"}


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _integer(value: Any) -> int:
    """What cannot be read as a number counts as zero."""
    try:
        if isinstance(value, str) and value != value.strip():
            return 0
        return parse_integer(re.sub(r"\.0+$", "", value)) if isinstance(value, str) else _wrapped(int(value))
    except (ValueError, TypeError, OverflowError):
        return 0


def _float(value: Any) -> float:
    try:
        return 0.0 if isinstance(value, str) and value != value.strip() else float(value)
    except (ValueError, TypeError):
        return 0.0


def _quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _on_integers(signature: str, combine: Callable[[int, int], int]) -> Function:
    def fold(*values: Any) -> int:
        return reduce(lambda total, value: _wrapped(combine(total, value)), map(_integer, values or (0,)))

    return Function(signature, fold)


def _on_floats(combine: Callable[[Decimal, Decimal], Decimal]) -> Function:
    return Function(
        "aa*", lambda *values: float(reduce(combine, (Decimal(repr(_float(value))) for value in values))) + 0
    )


def _round(value: Any, places: int, threshold: float = 0.5) -> float:
    scaled = _float(value) * 10.0**places
    return (math.ceil(scaled) if math.modf(scaled)[0] >= threshold else math.floor(scaled)) / 10.0**places


def _count(start: int, stop: int, step: int) -> list[int]:
    numbers = range(start, stop, step) if step else range(0)
    limits.charge(limits.ITEM_BYTES * len(numbers))
    return list(numbers)


def _sequence(*bounds: int) -> str:
    if not 1 <= len(bounds) <= 3:
        return ""
    start, stop = bounds[0] if len(bounds) > 1 else 1, bounds[-1]
    direction = -1 if stop < start else 1
    return " ".join(map(str, _count(start, stop + direction, bounds[1] if len(bounds) == 3 else direction)))


def _strings(value: Any) -> list[str]:
    limits.weigh(value)
    items = value if isinstance(value, list | tuple) else [value]
    return [limits.charge_for(show(item)) for item in items if item is not None]


def _repeat(count: int, piece: str) -> str:
    if count < 0:
        raise Fault("the count is negative")
    limits.allow(count * len(piece))
    return piece * count


def _indent(width: int, lines: str) -> str:
    margin = _repeat(width, " ")
    return margin + text.replace(lines, "\n", "\n" + margin)


def _substring(start: int, end: int, whole: str) -> str:
    data = text.encode(whole)
    end = len(data) if start >= 0 and not 0 <= end <= len(data) else end
    if not max(start, 0) <= end <= len(data):
        raise Fault("the positions are out of range")
    return text.decode(data[max(start, 0) : end])


def _truncate(count: int, whole: str) -> str:
    return text.decode(text.encode(whole)[count:] if count < 0 else text.encode(whole)[:count])


def _split(separator: str, whole: str, count: int = -1) -> list[str]:
    if not separator:
        limits.charge(limits.ITEM_BYTES * len(whole))
        return list(whole)
    return text.split(whole, separator, count - 1 if count > 0 else -1) if count else []


def _numbered(pieces: list[str]) -> dict[str, str]:
    return {f"_{index}": piece for index, piece in enumerate(pieces)}


def _title(words: str) -> str:
    limits.allow(limits.ITEM_BYTES * len(words))
    return re.sub(r"(?<!\w)\w", lambda match: match[0].upper(), words)


def _lower_words(connector: str) -> Function:
    def convert(name: str) -> str:
        limits.allow(limits.ITEM_BYTES * len(name))
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", connector, name)
        # Digits that letters follow start a word, as in http_2xx, and the rest of that word stays whole.
        name = re.sub(r"(?<![A-Za-z0-9])([A-Za-z]++)(?=[0-9]++[a-z])", rf"\1{connector}", name)
        return re.sub(r"[-_\s]", connector, name).lower()

    return Function("s", convert)


def _regex_split(pattern: str, whole: str, count: int) -> list[str]:
    if not count or (pattern and not whole):
        return [""] if count else []
    pieces: list[str] = []
    start = end = 0
    for match in regexes.matches(pattern, whole):
        if len(pieces) == count - 1:
            break
        end = match.start()
        if match.end():
            pieces.append(whole[start:end])
        start = match.end()
    limits.charge(len(whole))
    return pieces if end == len(whole) else [*pieces, whole[start:]]


def _regex_find_all(pattern: str, whole: str, count: int) -> list[str]:
    found = [limits.charge_for(match.group()) for match in regexes.matches(pattern, whole)]
    return found if count < 0 else found[:count]


def _same(first: Any, second: Any) -> bool:
    limits.step()
    return isinstance(first, bool) == isinstance(second, bool) and first == second


def _has(wanted: Any, items: Any) -> bool:
    limits.weigh(wanted)
    return any(_same(item, wanted) for item in items or ())


def _unique(items: list[Any]) -> list[Any]:
    limits.weigh(items)
    return list({(type(item), show(item)): item for item in items}.values())


def _concatenate(*lists: list[Any]) -> list[Any]:
    limits.allow(8 * sum(map(len, lists)))
    return [item for items in lists for item in items]


def _dictionary(*pairs: Any) -> dict[str, Any]:
    return {show(key): value for key, value in zip(pairs[::2], [*pairs[1::2], ""], strict=False)}


def _set(mapping: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    limits.charge(limits.ITEM_BYTES)
    mapping[key] = value
    return mapping


def _unset(mapping: dict[str, Any], key: str) -> dict[str, Any]:
    mapping.pop(key, None)
    return mapping


def _dig(*arguments: Any) -> Any:
    *keys, fallback, value = arguments
    for key in keys:
        if not isinstance(value, dict):
            return value
        if key not in value and not isinstance(value, PreviewMap):
            return fallback
        value = value[key]
    return value


def _merger(overwrite: bool) -> Function:
    def merge(target: dict[str, Any], *sources: dict[str, Any]) -> dict[str, Any]:
        for source in sources:
            for key, value in list(source.items()):
                limits.step()
                if isinstance(value, dict) and isinstance(target.get(key), dict):
                    merge(target[key], value)
                elif overwrite or not target.get(key):
                    _set(target, key, value)
        return target

    return Function("mm*", merge, allocates=False)


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return limits.charge_for({key: _copy(item) for key, item in value.items()})
    return limits.charge_for([_copy(item) for item in value]) if isinstance(value, list) else value


def _json(value: Any) -> str:
    limits.step()
    if isinstance(value, Record | dict):
        pairs = value.fields.items() if isinstance(value, Record) else sorted(value.items())
        return limits.charge_for("{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in pairs) + "}")
    if isinstance(value, list):
        return limits.charge_for("[" + ",".join(map(_json, value)) + "]")
    if isinstance(value, float) and (not value or 1e-6 <= abs(value) < 1e21):
        return format(Decimal(repr(value)).normalize(), "f")
    return limits.charge_for(json.dumps(value, ensure_ascii=False))


def _from_json(source: str) -> Any:
    limits.charge(limits.ITEM_BYTES * len(source) // 2)
    try:
        return json.loads(source, parse_int=float)
    except ValueError:
        return None


def _kind(value: Any) -> str:
    kinds = ((bool, "bool"), (int, "int"), (float, "float64"), (str, "string"), (list, "slice"), (dict, "map"))
    return "invalid" if value is None else next((name for kind, name in kinds if isinstance(value, kind)), "struct")


def _picking(signature: str, body: Callable[..., Any]) -> Function:
    return Function(signature, body, allocates=False)


SPRIG = {
    # Strings
    "upper": Function("s", str.upper),
    "lower": Function("s", str.lower),
    "title": Function("s", _title),
    "snakecase": _lower_words("_"),
    "kebabcase": _lower_words("-"),
    "trim": Function("s", str.strip),
    "trimAll": Function("ss", lambda signs, whole: whole.strip("".join(set(signs)))),
    "trimPrefix": Function("ss", lambda prefix, whole: whole.removeprefix(prefix)),
    "trimSuffix": Function("ss", lambda suffix, whole: whole.removesuffix(suffix)),
    "nospace": Function("s", lambda whole: "".join(text.split(whole))),
    "contains": Function("ss", lambda part, whole: part in whole),
    "hasPrefix": Function("ss", lambda prefix, whole: whole.startswith(prefix)),
    "hasSuffix": Function("ss", lambda suffix, whole: whole.endswith(suffix)),
    "replace": Function("sss", lambda old, new, whole: text.replace(whole, old, new)),
    "repeat": Function("is", _repeat),
    "substr": Function("iis", _substring),
    "trunc": Function("is", _truncate),
    "indent": Function("is", _indent),
    "nindent": Function("is", lambda width, lines: "\n" + _indent(width, lines)),
    "quote": Function("a*", lambda *values: " ".join(map(quote, _strings(values)))),
    "squote": Function("a*", lambda *values: " ".join(f"'{value}'" for value in _strings(values))),
    "cat": Function("a*", lambda *values: " ".join(_strings(values))),
    "plural": _picking("ssi", lambda one, many, count: one if count == 1 else many),
    "join": Function("sa", lambda separator, items: text.join(separator, _strings(items))),
    "splitList": Function("ss", _split),
    "split": Function("ss", lambda separator, whole: _numbered(_split(separator, whole))),
    "splitn": Function("sis", lambda separator, count, whole: _numbered(_split(separator, whole, count))),
    "sortAlpha": Function("a", lambda items: sorted(_strings(items))),
    # Regular expressions
    "regexMatch": Function("ss", lambda pattern, whole: regexes.find(pattern, whole) is not None),
    "regexFind": Function("ss", lambda pattern, whole: regexes.find(pattern, whole) or ""),
    "regexFindAll": Function("ssi", _regex_find_all),
    "regexSplit": Function("ssi", _regex_split),
    "regexReplaceAll": Function(
        "sss", lambda pattern, whole, new: regexes.substitute(pattern, whole, regexes.expand(_GROUP_REFERENCE, new))
    ),
    "regexReplaceAllLiteral": Function(
        "sss", lambda pattern, whole, new: regexes.substitute(pattern, whole, lambda _: new)
    ),
    "regexQuoteMeta": Function("s", regexes.escape),
    # Conversions and encodings
    "toString": Function("a", show),
    "toStrings": Function("a", _strings),
    "atoi": Function("s", lambda digits: int(digits) if re.fullmatch(r"[+-]?[0-9]{1,18}", digits) else 0),
    "int": Function("a", _integer),
    "int64": Function("a", _integer),
    "float64": Function("a", _float),
    "toJson": Function("a", lambda value: _json(value).translate(_JSON_ESCAPES)),
    "toRawJson": Function("a", _json),
    "fromJson": Function("s", _from_json),
    "b64enc": Function("s", text.to_base64),
    "b64dec": Function("s", text.from_base64),
    "sha1sum": Function("s", lambda data: hashlib.sha1(text.encode(data), usedforsecurity=False).hexdigest()),
    "sha256sum": Function("s", text.sha256),
    "adler32sum": Function("s", lambda data: str(zlib.adler32(text.encode(data)))),
    "kindOf": Function("a", _kind),
    "kindIs": Function("sa", lambda kind, value: kind == _kind(value)),
    # Defaults and checks
    "default": _picking("aa*", lambda fallback, *given: given[0] if given and given[0] else fallback),
    "empty": Function("a", operator.not_),
    "coalesce": _picking("a*", lambda *values: next(filter(None, values), None)),
    "all": Function("a*", lambda *values: all(values)),
    "any": Function("a*", lambda *values: any(values)),
    "ternary": _picking("aab", lambda yes, no, condition: yes if condition else no),
    "fail": Function("s", fail),
    "required": _picking("sa", lambda message, value: fail(message) if value in (None, "") else value),
    # Numbers
    "add": _on_integers("a*", operator.add),
    "add1": Function("a", lambda value: _wrapped(_integer(value) + 1)),
    "sub": _on_integers("aa", operator.sub),
    "mul": _on_integers("aa*", operator.mul),
    "div": _on_integers("aa", _quotient),
    "mod": _on_integers("aa", lambda dividend, divisor: dividend - divisor * _quotient(dividend, divisor)),
    "max": _on_integers("aa*", max),
    "min": _on_integers("aa*", min),
    "addf": _on_floats(operator.add),
    "subf": _on_floats(operator.sub),
    "mulf": _on_floats(operator.mul),
    "divf": _on_floats(lambda dividend, divisor: round(dividend / divisor, 16)),
    "maxf": _on_floats(max),
    "minf": _on_floats(min),
    "floor": Function("a", lambda value: float(math.floor(_float(value)))),
    "ceil": Function("a", lambda value: float(math.ceil(_float(value)))),
    "round": Function("aia*", _round),
    "until": Function("i", lambda stop: _count(0, stop, -1 if stop < 0 else 1)),
    "untilStep": Function("iii", _count),
    "seq": Function("i*", _sequence),
    # Lists
    "list": Function("a*", lambda *items: list(items)),
    "first": _picking("l", lambda items: items[0] if items else None),
    "last": _picking("l", lambda items: items[-1] if items else None),
    "rest": Function("l", lambda items: items[1:]),
    "initial": Function("l", lambda items: items[:-1]),
    "append": Function("la", lambda items, item: [*items, item]),
    "prepend": Function("la", lambda items, item: [item, *items]),
    "concat": Function("l*", _concatenate),
    "reverse": Function("l", lambda items: items[::-1]),
    "uniq": Function("l", _unique),
    "without": Function("la*", lambda items, *unwanted: [item for item in items if not _has(item, unwanted)]),
    "has": Function("aa", _has),
    "compact": Function("l", lambda items: list(filter(None, items))),
    # Maps
    "dict": Function("a*", _dictionary),
    "get": _picking("ms", lambda found, key: found[key] if isinstance(found, PreviewMap) else found.get(key, "")),
    "set": _picking("msa", _set),
    "unset": _picking("ms", _unset),
    "hasKey": Function("ms", lambda mapping, key: key in mapping),
    "keys": Function("m*", lambda *maps: _concatenate(*(limits.charge_for(sorted(mapping)) for mapping in maps))),
    "values": Function("m", lambda mapping: [mapping[key] for key in sorted(mapping)]),
    "pick": Function("ms*", lambda mapping, *keys: {key: mapping[key] for key in keys if key in mapping}),
    "omit": Function("ms*", lambda mapping, *keys: {key: item for key, item in mapping.items() if key not in keys}),
    "pluck": Function("sm*", lambda key, *maps: [mapping[key] for mapping in maps if key in mapping]),
    "dig": _picking("saaa*", _dig),
    "merge": _merger(overwrite=False),
    "mergeOverwrite": _merger(overwrite=True),
    "deepCopy": Function("a", _copy),
    "deepEqual": Function("aa", lambda first, second: _has(first, [second])),
    # Shellac's own
    "vclString": Function("a", lambda value: text.vcl_string("".join(_strings([value])))),
    "vclName": Function("s", text.vcl_name),
}

# Every function here reports its errors, which is what the `must` forms ask for.
_MUST = (
    "regexMatch regexFind regexFindAll regexSplit regexReplaceAll regexReplaceAllLiteral toJson toRawJson first last"
)
_MUST += " rest initial append prepend reverse uniq without has compact merge mergeOverwrite deepCopy"
SPRIG |= {f"must{name[0].upper()}{name[1:]}": SPRIG[name] for name in _MUST.split()}
