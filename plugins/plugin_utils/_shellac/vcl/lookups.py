"""What the user's VCL does between a request and its lookup, as far as a purge has to know."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from . import quoting

_BEFORE_DELIVERY = ("vcl_recv", "vcl_hit", "vcl_miss", "vcl_pass", "vcl_purge", "vcl_synth")
_MARKED_PASS = re.compile(r"\bpass\s*\(")


@dataclass(frozen=True)
class Lookups:
    changes_queries: bool = False  # a rule removes parameters
    changes_urls: bool = False  # the code may store a page under another URL or host than the client asked for
    own_hash: bool = False  # the hash may leave out the URL or the host
    restarts: bool = False  # a request may go on to another lookup once one is delivered
    limits_ttl: bool = False  # it sets req.ttl, so Varnish may refresh an object that has not expired
    marks_passes: bool = False  # it makes hit-for-pass objects, which then need not stand for a size

    @classmethod
    def of(cls, code: str, changes_queries: bool = False) -> Lookups:
        pairs, subroutine, restarts = set(), "", False
        for pair in itertools.pairwise(word.lower() for word in quoting.words(code)):
            pairs.add(pair)
            subroutine = pair[1] if pair[0] == "sub" else subroutine
            restarts |= pair == ("return", "restart") and subroutine not in _BEFORE_DELIVERY
        return cls(
            changes_queries=changes_queries,
            changes_urls=not pairs.isdisjoint(itertools.product(("set", "unset"), ("req.url", "req.http.host"))),
            own_hash=("return", "lookup") in pairs,
            restarts=restarts,
            limits_ttl=("set", "req.ttl") in pairs,
            marks_passes=bool(_MARKED_PASS.search(code)),
        )

    @property
    def rewrites(self) -> bool:
        return self.changes_queries or self.changes_urls


def with_reads_of_copies(code: str, hidden: Iterable[str]) -> tuple[str, list[str]]:
    """Shellac's vcl_deliver runs first and removes the `hidden` headers, so the code has to read copies of them.

    Also returns the names of those that it reads.
    """
    names = {f"resp.http.{name.lower()}": name for name in hidden}
    read: list[str] = []

    def replacement(previous: str, word: str) -> str:
        if not (name := names.get(word.lower())) or previous in ("set", "unset"):
            return word
        read.append(name)
        return f"req.http.shellac-read-{name}"

    return quoting.map_words(code, replacement), read
