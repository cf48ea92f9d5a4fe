"""The keys under which the VCL indexes an object."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..vcl.quoting import one_word
from .model import safe_url


def url_key(host: str, url: str) -> str:
    """The key under which the VCL indexes a URL."""
    return safe_url(f"u:{host}{url}").replace(",", "%2C")


def as_plain_bans(keys: Iterable[str]) -> Iterator[str]:
    """The nearest thing to these keys for VCL that does not index its objects."""
    for key in keys:
        if url := re.fullmatch(r"u:([^/]*)(/.*)", key):
            path = re.escape(url[2]).replace("%2C", "(?:,|%2C)")
            host = f" && req.http.host ~ {one_word(f'(?i)^{re.escape(url[1])}(?::[0-9]+)?$')}" if url[1] else ""
            yield f"req.url ~ {one_word(f'^{path}$')}{host}"
        else:
            yield f"obj.http.xkey ~ {one_word(f'(?:^|[ ,]){re.escape(key)}(?:[ ,]|$)')}"
