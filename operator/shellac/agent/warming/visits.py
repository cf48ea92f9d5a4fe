"""Requests a URL as browsers would, so that they find the variants that they ask for."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any

from _shellac.invalidation.model import safe_url, wire_text
from _shellac.invalidation.request import split_url
from _shellac.vcl.context import effective_spec
from _shellac.vcl.pools import is_generated

from ..varnish.control import Control
from ..varnish.relay import fetch

_AT_ONCE = 4
# A browser that has no cookie and opens a page gets the variant that these requests get.
_HARMLESS_VARIANTS = {"Accept", "Accept-Encoding", "Cookie", "Origin", "X-Forwarded-Proto", ""}


def scheme_headers(url: str, spec: Mapping[str, Any]) -> list[dict[str, str]]:
    """A proxy names the scheme, and that is part of the key. Unless the spec names a proxy, there may be none."""
    scheme = url.partition(":")[0].lower()
    named = {"X-Forwarded-Proto": "https" if scheme == "https" else "http"}
    return [named] if scheme == "https" or (scheme == "http" and spec["trustedProxies"]) else [{}, named]


async def visit_all(
    urls: list[str], headers: Mapping[str, str], spec: Mapping[str, Any], default_host: str
) -> list[dict[str, Any]]:
    """Each result has the worst status (0: no answer). Raises Refusal for a bad URL."""
    targets = [(url, *split_url(safe_url(wire_text(url)))) for url in urls]
    rules, limit = effective_spec(spec)["rules"], asyncio.Semaphore(_AT_ONCE)

    async def languages_of(path: str, sent: Mapping[str, str]) -> list[str]:
        if not (is_generated(spec) and any(rule.get("languages") for rule in rules)):
            return []
        with contextlib.closing(Control()) as control:
            marks = (await control.ask("explain", sent, path)).header("shellac-rules").split("/")
        given = (rule.get("languages") for number, rule in enumerate(rules) if str(number) in marks)
        return [[], *filter(None, given)][-1]

    async def visit(url: str, host: str, path: str) -> dict[str, Any]:
        statuses, varied, host = [], set[str](), host or default_host
        async with limit:
            for scheme in [{}] if "X-Forwarded-Proto" in headers else scheme_headers(url, spec):
                status, vary = await fetch(host, path, {**scheme, **headers})
                statuses.append(status)
                varied |= {name.strip().title() for name in vary.split(",")} - _HARMLESS_VARIANTS - headers.keys()
                for language in (
                    await languages_of(path, {"Host": host, **scheme}) if "Accept-Language" in varied else ()
                ):
                    varied.discard("Accept-Language")
                    statuses.append((await fetch(host, path, {**scheme, **headers, "Accept-Language": language}))[0])
        worst = max(statuses, key=lambda status: status or 1000)
        return {"url": url, "status": worst, "requests": len(statuses), "variesBy": sorted(varied)}

    return list(await asyncio.gather(*(visit(*target) for target in targets)))
