"""String operations that both engines offer, each within the budget."""

import base64
import binascii
import hashlib
import re
from collections.abc import Sequence

from . import limits
from .errors import Fault


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def replace(text: str, old: str, new: str, count: int = -1) -> str:
    limits.allow(len(text) + text.count(old) * max(len(new) - len(old), 0))
    return text.replace(old, new, count)


def join(separator: str, items: Sequence[str]) -> str:
    limits.allow(len(separator) * len(items) + sum(map(len, items)))
    return separator.join(items)


def split(text: str, separator: str | None = None, count: int = -1) -> list[str]:
    pieces = text.count(separator) if separator else len(text) // 2
    limits.charge(len(text) + limits.ITEM_BYTES * (pieces if count < 0 else min(pieces, count)))
    return text.split(separator, count)


def to_base64(text: str) -> str:
    return base64.b64encode(encode(text)).decode()


def from_base64(text: str) -> str:
    try:
        return decode(base64.b64decode(text.replace("\n", ""), validate=True))
    except (binascii.Error, ValueError):
        raise Fault("the text is not base64") from None


def sha256(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()


def vcl_string(text: str) -> str:
    """A VCL expression for exactly this text. VCL has no escapes, so `"}` is split over two long strings."""
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", text):
        raise Fault("a VCL string cannot hold control characters")
    if not re.search(r'["\r\n]', text):
        return f'"{text}"'
    return '{"' + replace(text, '"}', '""} + {"}') + '"}'


def vcl_name(text: str) -> str:
    """The nearest VCL identifier. A pod's name stays as it is unless it has a dot or starts with a digit."""
    name = re.sub(r"[^A-Za-z0-9_-]", "-", text)
    return name if name[:1].isalpha() else f"n{name}"
