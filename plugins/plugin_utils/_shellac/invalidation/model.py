"""An invalidation, whatever dialect it came in, and the way its parts are spelt for Varnish.

Text here is one character for each byte on the wire (Latin-1), so that a URL or a tag matches byte for byte.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_BLANKS = re.compile(r"[ \t,]+")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20\x7f]")
_PORT = re.compile(r":[0-9]+$")


class Refusal(Exception):
    """`about` quotes the client's own text. That may hold a credential, so `cause`, which others see, leaves it out."""

    def __init__(self, status: int, reason: str, about: str = "") -> None:
        self.status = status
        self.reason = f"{about} {reason}" if about else reason
        self.cause = f"what was sent {reason}" if about else reason
        super().__init__(self.reason)


@dataclass(slots=True)
class Invalidation:
    kind: str  # whose access rules apply: purge, ban, xkey or broadcast
    soft: bool = False
    urls: list[tuple[str, str]] = field(default_factory=list)  # host ("" for any) and path with query
    paths: list[tuple[str, str]] = field(default_factory=list)  # host and path, with any query or none
    keys: list[str] = field(default_factory=list)
    bans: list[str] = field(default_factory=list)
    everything: bool = False
    notes: list[str] = field(default_factory=list)  # for the reply, such as that more was removed than was asked for
    # A URL or a tag can look like a pattern. It is purged as it stands, and the client gets this refusal if that finds
    # nothing. Where only some of the keys look so, `lookalikes` has those.
    unless_found: Refusal | None = None
    lookalikes: list[str] = field(default_factory=list)
    refresh: bool = False  # fetch the URLs again afterwards
    relayed: str = ""  # a whole request, to be repeated to every pod's VCL
    prefixes: list[str] = field(default_factory=list)  # with their hosts, if the bans stand for them
    via: list[str] = field(default_factory=list)  # the caches that have forwarded it


def wire_text(text: str) -> str:
    return text.encode("utf-8", "replace").decode("latin-1")


def bare_host(host: str) -> str:
    return _PORT.sub("", host).lower()


def safe_url(url: str) -> str:
    return _UNSAFE_IN_URL.sub(_percent, url)


def tag_keys(tags: Iterable[str]) -> list[str]:
    """Split as the xkey module splits an object's. No header holds a control character, so those match nothing."""
    return [key for tag in tags for key in _BLANKS.split(CONTROL.sub(_percent, tag)) if key]


def _percent(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"
