"""How Go's fmt package prints values: `%v`, and the verbs of `printf`."""

import math
import re
from decimal import Decimal
from typing import Any

from .. import limits
from ..data import Record
from ..errors import Fault
from ..text import encode

_VERB = re.compile(r"%([-+# 0]*+)(?:\[(\d{1,6})\])?(\*|\d*+)(?:\.(\*|\d*+))?(?:\[(\d{1,6})\])?(.?)", re.DOTALL)
_ESCAPES = dict(zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True))
_BASES = {"d": "d", "v": "d", "b": "b", "o": "o", "x": "x", "X": "X"}


def type_name(value: Any) -> str:
    if isinstance(value, Record):
        return value.kind
    kinds = ((bool, "a bool"), (int, "an integer"), (float, "a float"), (str, "a string"), (list, "a list"))
    return "missing" if value is None else next((name for kind, name in kinds if isinstance(value, kind)), "a map")


def shortest(value: float) -> str:
    """The fewest digits that read back as this float."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "+Inf" if value > 0 else "-Inf"
    number = Decimal(repr(value)).normalize()
    if -4 <= number.adjusted() < 6:
        return format(number, "f")
    return f"{value:.{len(number.as_tuple().digits) - 1}e}"


def show(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        limits.weigh(value)
    return _format(value, "v", "", 0, None)


def quote(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        sign, code = match[0], ord(match[0])
        if sign in _ESCAPES:
            return "\\" + _ESCAPES[sign]
        if sign.isprintable():
            return sign
        if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
            return f"\\x{code & 0xFF:02x}"
        return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"

    limits.allow(len(text) * (2 if text.isascii() and text.isprintable() else 32))
    return '"' + re.sub(r'[^ -~]|["\\]', escape, text) + '"'


def _pad(text: str, flags: str, width: int) -> str:
    return text.ljust(width) if "-" in flags else text.rjust(width, "0" if "0" in flags else " ")


def _signed(digits: str, negative: bool, flags: str, width: int, prefix: str = "") -> str:
    sign = "-" if negative else "+" if "+" in flags else " " if " " in flags else ""
    if "0" in flags and "-" not in flags:
        digits = digits.rjust(width - len(sign), "0")
    return _pad(sign + prefix + digits, flags.replace("0", ""), width)


def _format(value: Any, verb: str, flags: str, width: int, precision: int | None) -> str:
    if isinstance(value, list | dict | Record):

        def inner(item: Any) -> str:
            return limits.charge_for(_format(item, verb, flags, width, precision))

        if isinstance(value, list):
            return "[" + " ".join(map(inner, value)) + "]"
        if isinstance(value, dict):
            return "map[" + " ".join(f"{inner(key)}:{inner(value[key])}" for key in sorted(value)) + "]"
        return "{" + " ".join(map(inner, value.fields.values())) + "}"
    if verb == "v":
        flags = flags.replace("+", "")
    if value is None:
        return _pad("<nil>", flags, width)
    if isinstance(value, bool):
        if verb in "vt":
            return _pad(str(value).lower(), flags, width)
    elif isinstance(value, str):
        if verb in "vsq":
            return _pad(quote(value[:precision]) if verb == "q" else value[:precision], flags, width)
        if verb in "xX":
            digits = encode(value)[:precision].hex()
            return _pad(digits.upper() if verb == "X" else digits, flags, width)
    elif isinstance(value, int) and verb in _BASES:
        digits = format(abs(value), _BASES[verb])
        if precision is not None:
            digits, flags = digits.rjust(precision, "0"), flags.replace("0", "")
        prefix = {"x": "0x", "X": "0X", "b": "0b", "o": "" if digits[0] == "0" else "0"}.get(verb, "")
        return _signed(digits, value < 0, flags, width, prefix if "#" in flags else "")
    elif isinstance(value, int) and verb == "c":
        return _pad(chr(value) if 0 <= value < 0xD800 or 0xE000 <= value < 0x110000 else "\ufffd", flags, width)
    elif verb in "vgGeEfF":
        if not math.isfinite(value):
            return _pad(shortest(value), flags.replace("0", ""), width)
        if precision is None and verb in "vgG":
            digits = shortest(abs(float(value)))
            digits = digits.upper() if verb == "G" else digits
        else:
            digits = format(abs(value), f".{6 if precision is None else precision}{verb.replace('v', 'g')}")
        return _signed(digits, math.copysign(1, value) < 0, flags, width)
    raise Fault(f"this verb cannot print {type_name(value)}")


def printf(layout: str, *arguments: Any) -> str:
    """Where Go writes a complaint such as `%!d(string=x)` into its result, this fails."""
    position = size = 0
    reordered = False

    def take() -> Any:
        nonlocal position
        if not 0 <= position < len(arguments):
            raise Fault("the format has more verbs than arguments")
        position += 1
        if arguments[position - 1] is None:
            raise Fault(f"argument {position} after the format has no value")
        return arguments[position - 1]

    def measure(text: str) -> int:
        value = take() if text == "*" else int(text[:12] or 0)
        if type(value) is not int:
            raise Fault("a width must be an integer")
        limits.allow(abs(value))
        return value

    def convert(match: re.Match[str]) -> str:
        nonlocal position, reordered, size
        flags, early_index, width_text, precision_text, late_index, verb = match.groups()
        if verb in ("%", ""):
            if not verb:
                raise Fault("the format ends in the middle of a verb")
            return "%"
        if early_index:
            position, reordered = int(early_index) - 1, True
        width = measure(width_text)
        precision = None if precision_text is None else abs(measure(precision_text))
        if late_index:
            position, reordered = int(late_index) - 1, True
        value = take()
        limits.weigh(value)
        text = _format(value, verb, flags + "-" * (width < 0), abs(width), precision)
        size += len(text)
        limits.allow(size)
        return text

    result = _VERB.sub(convert, layout)
    if position < len(arguments) and not reordered:
        raise Fault("the format has fewer verbs than arguments")
    return result
