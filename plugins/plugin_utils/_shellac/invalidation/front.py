"""The tags that a cache in front gets with each page. front.vcl.j2 does in VCL what `as_tag` does here.

They are the page's keys, so whatever a key removes here, its tag removes there: other spellings, variants and aliases.
"""

import re
from collections.abc import Mapping
from typing import Any

from .keys import OWN_PREFIXES

KINDS = ("shellac", "webhook", "cloudflare", "fastly")
FORWARDED_PATH = "/forwarded"  # on another Shellac's invalidation port
TAG_BYTES = 1000  # Cloudflare and Fastly take 1,024.
HEADER_BYTES = 15_000  # Both read 16 KB.
NOT_IN_TAGS = "[^ -~]"


def kind_of(target: Mapping[str, Any]) -> str:
    return next(kind for kind in KINDS if kind in target)


def cache_tag(namespace: str, name: str) -> str:
    """Every page has it."""
    return f"shellac:cache:{namespace}:{name}"


def crowded_tag(namespace: str, name: str) -> str:
    """It stands in for the origin's tags on a page that has too many."""
    return f"{cache_tag(namespace, name)}:many"


def as_tag(key: str) -> str:
    """Two keys may get one tag, which only removes a page too many."""
    return re.sub(NOT_IN_TAGS, "_", key)[:TAG_BYTES]


def is_origins(key: str) -> bool:
    return not key.startswith(OWN_PREFIXES)


def front_headers(spec: Mapping[str, Any]) -> dict[str, str]:
    """Each header that a target reads, with what sets its tags apart."""
    headers = {}
    for target in spec["invalidation"]["forward"]:
        own = {"shellac": "xkey", "cloudflare": "Cache-Tag", "fastly": "Surrogate-Key"}.get(kind_of(target))
        if name := own or target["webhook"].get("tagHeader"):
            headers[name] = "," if name.lower().startswith(("cache-tag", "edge-cache-tag")) else " "
    return headers
