"""Bans by URL, whose patterns match each equivalent spelling of it."""

import re

from .bans import matching

# Escaping one of these changes a URL's meaning. `keys` takes the same view.
_DELIMITERS = frozenset("#%&+/;=?")
_BYTE_OF_URL = re.compile(r"%[0-9A-Fa-f]{2}|.", re.DOTALL)
_BYTE_OF_PATTERN = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*+\]?|\\Q.*|(\\?%[0-9A-Fa-f]{2}(?![*+?{])|[\x80-\xff])|\\.")
# shellac-url is the URL as the client asked for it, where the VCL changed it.
_STORED_URLS = ("x-url", "shellac-url")
_PREFIX_BYTES = 600  # Spelt in every way, so many fit into a ban.


def literally(url: str) -> str:
    """A pattern for this text of a URL."""
    return "".join(map(_spellings, _BYTE_OF_URL.findall(url)))


def start_of(url: str) -> str:
    """As much of it as a ban can match."""
    return "".join(_BYTE_OF_URL.findall(url)[:_PREFIX_BYTES])


def in_any_spelling(regex: str) -> str:
    """A client's pattern, in which escaped and non-ASCII bytes match however they are written."""
    return _BYTE_OF_PATTERN.sub(lambda match: _spellings(match[1].lstrip("\\")) if match[1] else match[0], regex)


def on_hosts(hosts: list[str]) -> list[str]:
    """The condition, if any, that an object is of one of these hosts; "" is any."""
    if "" in hosts:
        return []
    names = "|".join(re.escape(host.removesuffix(".")) for host in hosts)
    return [matching("x-host", rf"(?i)^(?:{names})\.?(?::[0-9]*)?$")]


def url_bans(regex: str, conditions: list[str]) -> list[str]:
    return [" && ".join([*conditions, matching(header, regex)]) for header in _STORED_URLS]


def prefix_bans(prefix: str, hosts: list[str]) -> list[str]:
    """People write a prefix with and without a `*` at its end."""
    return url_bans("^" + literally(start_of(prefix.removesuffix("*"))), on_hosts(hosts))


def _spellings(written: str) -> str:
    is_escaped = len(written) == 3
    byte = int(written[1:], 16) if is_escaped else ord(written)
    escaped = "%" + "".join(f"[{digit}{digit.lower()}]" if digit.isalpha() else digit for digit in f"{byte:02X}")
    if chr(byte) in _DELIMITERS:
        return escaped if is_escaped else re.escape(written)
    if not byte:
        return escaped
    plain = re.escape(chr(byte)) if 0x20 < byte < 0x7F else f"\\x{byte:02x}"
    return f"(?:{plain}|{escaped})"
