"""The keys under which the VCL indexes an object. index.vcl.j2 does in VCL what `normal_url` does here.

Spellings of a URL that mean the same get one key: an escape and its character, hex digits in either case, dot segments.
"""

import functools
import re
from collections.abc import Iterable, Iterator

from .model import safe_url
from .words import one_word

EVERY_OBJECT = "shellac:all"
URL, QUERIES, HASH = "u:", "q:", "h:"
BACKEND = "shellac:by:"  # and the name of the backend that made the object
RELEASE = "shellac:release:"  # likewise, on what a release of that backend makes obsolete
OWN_PREFIXES = (URL, QUERIES, HASH, EVERY_OBJECT, BACKEND, RELEASE)
URL_BYTES = 2000  # longer URLs that start alike share a key
KEY_BYTES = 8192  # a longer key may not fit into a header of the agent's instruction
_BANNED_BYTES = 500

# What follows a "%" that stands for its character. Controls, the space, # % & + , / ; = and ? mean more when escaped.
DECODED = r"(?![01].|2[0356BCF]|3[BDF]|7F)[0-9A-Fa-f]{2}"
DOT_SEGMENT = r"^([^?]*?/)(?:(?!\.\.?/)[^/?]*/\.\.|\.)(?:/|(?=\?|$))"

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_DECODED = re.compile(f"%({DECODED})")
_PLAIN = re.compile(r"[^%,\x00-\x20\x7f]*")


def normal_url(url: str) -> str:
    if "/." in url or not _PLAIN.fullmatch(url):
        url = _ESCAPE.sub(lambda escape: escape[0].upper(), safe_url(url))
        url = _DECODED.sub(lambda escape: chr(int(escape[1], 16)), url).replace(",", "%2C")
        url = _without_dot_segments(url)
    return url[:URL_BYTES]


def _without_dot_segments(url: str) -> str:
    """In one pass, since DOT_SEGMENT over and over would take minutes for a long URL."""
    path, mark, query = url.partition("?")
    root, *segments = path.split("/")
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if path.endswith(("/.", "/..")):
        kept.append("")
    return "/".join([root, *kept]) + mark + query


def url_key(host: str, url: str) -> str:
    """`host` is in lower case and has no port, or is empty for any host."""
    return f"{URL}{_site(host)}{normal_url(url)}"


def path_keys(host: str, path: str) -> list[str]:
    """For the path with no query, and with any."""
    path = normal_url(path.partition("?")[0])
    return [f"{prefix}{_site(host)}{path}" for prefix in (URL, QUERIES)]


@functools.lru_cache(maxsize=8)
def _site(host: str) -> str:
    return safe_url(host.removesuffix(".")).replace(",", "%2C")


def long_key_bans(key: str) -> list[str]:
    """For the objects with a key that starts as this one does."""
    pattern = one_word(f"(?:^|[ ,]){re.escape(key[:_BANNED_BYTES])}")
    return [f"obj.http.{header} ~ {pattern}" for header in ("X-HashTwo", "xkey")]


def as_plain_bans(keys: Iterable[str]) -> Iterator[str]:
    """The nearest thing to these keys for VCL that does not index its objects."""
    for key in keys:
        if url := re.fullmatch(r"([uq]):([^/]*)(/.*)", key):
            end = "" if len(url[3]) == URL_BYTES else "$" if url[1] == "u" else "[?]"
            path = re.escape(url[3]).replace("%2C", "(?:,|%2C)") + end
            yield f"req.url ~ {one_word(f'^{path}')}{_host_condition(url[2])}"
        elif key == EVERY_OBJECT:
            yield "obj.status != 0"
        else:
            yield f"obj.http.xkey ~ {one_word(f'(?:^|[ ,]){re.escape(key)}(?:[ ,]|$)')}"


def _host_condition(host: str) -> str:
    return f" && req.http.host ~ {one_word(f'(?i)^{re.escape(host)}(?::[0-9]+)?$')}" if host else ""
