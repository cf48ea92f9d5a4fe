"""The request headers in which a proxy tells an origin the URL, the scheme or the method that a client used.

An origin may build links from them, so a visitor who sends one could shape the page that everyone gets.
"""

import itertools
from collections.abc import Iterable, Sequence

from .identity import OF_WORKLOADS
from .quoting import words
from .rules import Rule

# Ingress controllers send these, so origins rely on them. They are part of the key, beside X-Forwarded-Proto.
KEYED = ("X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Prefix")

_REMOVED = """
Forwarded X-Forwarded-Scheme X-Forwarded-Protocol X-Forwarded-Ssl X-Forwarded-Server X-Forwarded-Uri X-Forwarded-Path
X-Host X-Original-Host X-Original-URL X-Rewrite-URL X-Script-Name X-Scheme X-Url-Scheme Front-End-Https CF-Visitor
CloudFront-Forwarded-Proto X-HTTP-Method-Override X-HTTP-Method X-Method-Override
"""


def removed_headers(rules: Sequence[Rule], snippets: str) -> list[tuple[str, str]]:
    """Those that a shared fetch loses, each with the condition under which a rule keeps it, if any does."""
    pairs = set(itertools.pairwise(word.lower() for word in words(snippets)))
    # Servers that hand headers on as variables read "_" as "-".
    keyed = ("X-Forwarded-Proto", *KEYED, *(name for rule in rules for name in rule.get("varyByHeaders") or ()))
    keyed += tuple(name for rule in rules if (name := (rule.get("varyByContext") or {}).get("header")))
    lookalikes = dict.fromkeys(name.replace("-", "_") for name in keyed if "-" in name)
    return [
        (name, " || ".join(rule.matched for rule in rules if name.lower() in map(str.lower, rule.shared_headers)))
        for name in (*_REMOVED.split(), *OF_WORKLOADS, *lookalikes)
        if ("set", f"req.http.{name.lower()}") not in pairs
    ]


def unshared_pattern(removed: Iterable[str]) -> str:
    """Matches the whole line of each of these headers, and of Shellac's own."""
    return f"(?i)^(?:shellac-|(?:{'|'.join(removed)}):).*"
