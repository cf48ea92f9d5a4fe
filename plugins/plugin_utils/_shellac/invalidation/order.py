"""An invalidation, whatever dialect it came in, and the way its parts are spelt for Varnish.

Text here is one character for each byte on the wire (Latin-1), so that a URL or a tag matches byte for byte.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..vcl.quoting import one_word

EVERYTHING = "obj.status != 0"
MAX_KEY_BYTES = 8192
MAX_BAN_BYTES = 16384

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_BLANKS = re.compile(r"[ \t,]+")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20\x7f]")
_PORT = re.compile(r":[0-9]+$")
_BAN_WORD = re.compile(r'"[^"]*"|[^ \t]+')
_LURKER_FIELDS = {"req.url": "obj.http.x-url", "req.http.host": "obj.http.x-host"}
# A repeated group with a repetition or a choice inside. When such a pattern runs out of steps, varnishd panics.
_RUNAWAY = re.compile(r"[*+}|][^()]*\)+(?:[*+]|\{\d*,)")
_ESCAPED_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


@dataclass(slots=True)
class Order:
    kind: str  # whose access rules apply: purge, ban, xkey or broadcast
    soft: bool = False
    urls: list[tuple[str, str]] = field(default_factory=list)  # host ("" for any) and path with query
    keys: list[str] = field(default_factory=list)
    bans: list[str] = field(default_factory=list)
    refresh: bool = False  # fetch the URLs again afterwards
    relayed: str = ""  # a whole request, to be repeated to every pod's VCL


def wire_text(text: str) -> str:
    return text.encode("utf-8", "replace").decode("latin-1")


def bare_host(host: str) -> str:
    return _PORT.sub("", host).lower()


def safe_url(url: str) -> str:
    return _UNSAFE_IN_URL.sub(_percent, url)


def url_key(host: str, url: str) -> str:
    """The key under which the VCL indexes a URL."""
    return safe_url(f"u:{host}{url}").replace(",", "%2C")


def tag_keys(tags: Iterable[str]) -> list[str]:
    """Split as the xkey module splits an object's. No header holds a control character, so those match nothing."""
    keys = [key for tag in tags for key in _BLANKS.split(_CONTROL.sub(_percent, tag)) if key]
    if any(len(key) > MAX_KEY_BYTES for key in keys):
        raise Refusal(413, f"a key is longer than {MAX_KEY_BYTES} bytes")
    return keys


def matching(header: str, regex: str) -> str:
    """A ban condition on a stored header."""
    return checked_ban(f"obj.http.{header} ~ {one_word(regex) or '^'}")


def checked_ban(expression: str) -> str:
    """The expression in a form that the ban lurker can clear. Varnish judges its syntax."""
    if len(expression) > MAX_BAN_BYTES:
        raise Refusal(413, f"the ban is longer than {MAX_BAN_BYTES} bytes")
    if _CONTROL.search(expression):
        raise Refusal(400, "the ban has a line break or another control character")
    words = _BAN_WORD.findall(expression)
    if not words:
        raise Refusal(400, "the ban is empty")
    for index in range(0, len(words), 4):
        subject = words[index].lower()
        if subject.startswith("req."):
            if subject not in _LURKER_FIELDS:
                raise Refusal(400, f"{words[index]} would keep the ban for ever: match a header of obj.http instead")
            words[index] = _LURKER_FIELDS[subject]
        if len(words) > index + 2:
            words[index + 1 : index + 3] = _unquoted(words[index + 1], words[index + 2])
    return " ".join(words)


def _unquoted(operator: str, argument: str) -> list[str]:
    """Varnish 7.1 misreads quoted arguments, at times in silence, so a ban never has any."""
    if len(argument) > 1 and argument[0] == argument[-1] == '"':
        argument = argument[1:-1]
    elif argument.startswith('"'):
        raise Refusal(400, "the ban has a quote that is not closed")
    if operator in ("~", "!~"):
        if _RUNAWAY.search(_ESCAPED_OR_CLASS.sub("x", argument)):
            raise Refusal(400, "the pattern repeats a group that repeats or branches, which can take for ever to match")
        return [operator, one_word(argument) or "^"]
    if operator in ("==", "!=") and not re.fullmatch(r'[^ \t"]+', argument):
        return ["~" if operator == "==" else "!~", one_word(f"^{re.escape(argument)}$")]
    return [operator, argument]


def as_plain_bans(keys: Iterable[str]) -> Iterator[str]:
    """The nearest thing to these keys for VCL that does not index its objects."""
    for key in keys:
        if url := re.fullmatch(r"u:([^/]*)(/.*)", key):
            path = re.escape(url[2]).replace("%2C", "(?:,|%2C)")
            host = f" && req.http.host ~ {one_word(f'(?i)^{re.escape(url[1])}(?::[0-9]+)?$')}" if url[1] else ""
            yield f"req.url ~ {one_word(f'^{path}$')}{host}"
        else:
            yield f"obj.http.xkey ~ {one_word(f'(?:^|[ ,]){re.escape(key)}(?:[ ,]|$)')}"


def _percent(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"
