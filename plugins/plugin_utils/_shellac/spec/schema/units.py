"""Durations and sizes as Kubernetes writes them."""

import math
import re
from decimal import Decimal

_NUMBER = r"(?:\d{1,20}(?:\.\d{0,20})?|\.\d{1,20})"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_DURATION_PART = re.compile(rf"({_NUMBER}) ?({'|'.join(_SECONDS)})")
_QUANTITY = re.compile(rf"({_NUMBER}(?:[eE][+-]?\d{{1,2}})?)([numkMGTPE]|[KMGTPE]i)?")
_FACTORS = {"": Decimal(1), "n": Decimal("1e-9"), "u": Decimal("1e-6"), "m": Decimal("1e-3"), "k": Decimal(1000)}
_FACTORS |= {letter: Decimal(1000**power) for power, letter in enumerate("MGTPE", 2)}
_FACTORS |= {f"{letter}i": Decimal(1024**power) for power, letter in enumerate("KMGTPE", 1)}

MIB = 2**20


def seconds(text: str) -> float:
    """Read `1m30s` as Go does, with Varnish's days and weeks. A bare number counts seconds."""
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if not text or _DURATION_PART.sub("", text):
        raise ValueError(f"{text!r} is not a duration; write it like 500ms, 30s, 5m, 1h30m or 7d")
    return round(sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text)), 9)


def varnish_seconds(text: str) -> float:
    """Read a parameter's duration as varnishd does: one number, and at most one unit."""
    if not (match := re.fullmatch(rf"({_NUMBER}) *(ms|[smhdwy]?)", text.strip())):
        raise ValueError(f"{text!r} is not a duration for varnishd; write it like 120, 5m or 1d")
    return float(match[1]) * (_SECONDS | {"": 1, "y": 365 * 86400})[match[2]]


def quantity(text: str) -> Decimal:
    if not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a Kubernetes quantity; write it like 512Mi, 1500M or 80Gi")
    return Decimal(match[1]) * _FACTORS[match[2] or ""]


def size(text: str) -> int:
    amount = quantity(text)
    # Kubernetes itself writes 1.2Gi as 1288490188800m.
    if text.endswith("m") and amount < MIB:
        raise ValueError(
            f"{text} means {amount.normalize():f} bytes in Kubernetes; write {text[:-1]}Mi or {text[:-1]}M"
        )
    return math.ceil(amount)


def varnish_size(text: str) -> int:
    """Read a size as varnishd does: every suffix is binary, in either case."""
    if not (match := re.fullmatch(rf"({_NUMBER}) ?([kmgtp]?)b?", text.lower())):
        raise ValueError(f"{text!r} is not a size for varnishd; write it like 512M or 80G")
    return int(Decimal(match[1]) * 1024 ** " kmgtp".index(match[2] or " "))


def mebibytes(amount: float) -> str:
    return f"{math.ceil(amount / MIB)}Mi"
