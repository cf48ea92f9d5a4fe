"""The new path of a redirect or a rewrite, with the parts that it takes from the request's.

Those are taken from the path as it was sent. If only its decoded form fits the rule, they are taken from that and
escaped again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from . import matching
from .matching import ODD_PATH, PATH
from .quoting import pattern

CAPTURE = re.compile(r"\$([1-9])")
_SEPARATOR = r"[/\\]|%(?:25)*(?:2f|5c)"
# A path with a segment that some origin reads as "..".
CLIMBS = rf"(?i)^[^?]*?(?:{_SEPARATOR})(?:\.|%(?:25)*2e){{2}}(?:{_SEPARATOR}|[;?#]|%3b|%00|$)"

_IN_URLS = "/%?#[]@!$&'()*+,;=:"
_SENT = r'regsub(req.url, "\?.*$", "")'


@dataclass(frozen=True)
class Target:
    template: str = ""  # escaped, with $1 to $9; empty for the request's own path
    regex: str = ""  # whose groups those are
    fragment: str = ""

    @classmethod
    def of(cls, match: Mapping[str, Any], action: Mapping[str, Any]) -> Target:
        if prefix := action.get("pathPrefix"):
            parts = matching.plain_path(match.get("pathPrefix", "/")).split(b"/")
            old = "(?:/|(?i:%2f))+".join(map(matching.spelt_any_way, parts))
            return cls(quote(prefix, _IN_URLS.replace("$", "")) + "$1", rf"^{old}([\s\S]*)")
        template, hash_sign, fragment = quote(action.get("path", ""), _IN_URLS).partition("#")
        return cls(template, match.get("pathRegex", "") if CAPTURE.search(template) else "", hash_sign + fragment)

    @property
    def is_fixed(self) -> bool:
        return bool(self.template) and not self.regex

    @property
    def has_query(self) -> bool:
        return "?" in self.template

    @property
    def needs_decoding(self) -> str:
        regex = pattern(self.regex)
        return f"{ODD_PATH} && {PATH} ~ {regex} && ({matching.CLIMBS} || {ODD_PATH} !~ {regex})"

    @property
    def from_sent(self) -> str:
        def capture(number: str, in_query: bool) -> str:
            text = self._group(_SENT, number)
            return rf'regsuball(regsuball({text}, "&", "%26"), "\+", "%2B")' if in_query else text

        return self._filled(capture) if self.regex else f'"{self.template}"' if self.template else _SENT

    @property
    def from_decoded(self) -> str:
        def capture(number: str, _: bool) -> str:
            group = self._group(PATH, number)
            escaped = f"shellac_blob.transcode(decoding=IDENTITY, encoding=URL, case=UPPER, encoded={group})"
            return f'regsuball({escaped}, "%2F", "/")'

        return self._filled(capture)

    def _group(self, subject: str, number: str) -> str:
        whole = pattern(rf"^[\s\S]*?(?:{self.regex})[\s\S]*")
        return rf'regsub({subject}, {whole}, "\{number}")'

    def _filled(self, capture: Callable[[str, bool], str]) -> str:
        def spliced(found: re.Match[str]) -> str:
            return f'" + {capture(found[1], "?" in self.template[: found.start()])} + "'

        return f'"{CAPTURE.sub(spliced, self.template)}"'
