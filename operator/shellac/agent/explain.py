"""What this pod knows about one URL. The lookup stops short of a fetch, so the cache stays as it is."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from typing import Any

from _shellac.contracts.control import LIFETIME_HEADERS, FetchNote
from _shellac.invalidation.keys import EVERY_OBJECT, OWN_PREFIXES, url_key
from _shellac.invalidation.model import bare_host
from _shellac.vcl.context import effective_spec
from _shellac.vcl.rules import identity, named_for

from .config.switchboard import Loaded
from .mesh.journal import Journal
from .varnish.control import Answer, Control

_ORIGIN_SECONDS = 20
_SHOWN_HEADERS = (*LIFETIME_HEADERS, "age", "set-cookie", "pragma", "content-length")


async def explain(
    active: Loaded, journal: Journal, url: str, headers: Mapping[str, str], *, sample: bool
) -> dict[str, Any]:
    """`sample` also asks the origin, as a pass, for the headers that decide whether its response is stored."""
    sampled, silent_for = None, 0
    with contextlib.closing(Control(timeout=_ORIGIN_SECONDS + 5)) as control:
        answer = await control.ask("explain", headers, url)
        outcome, *details = answer.header("shellac-answer").split(" ")
        if sample and outcome in ("hit", "miss", "pass"):
            try:
                sampled = await asyncio.wait_for(control.ask("sample", headers, url), _ORIGIN_SECONDS)
            except TimeoutError:
                silent_for = _ORIGIN_SECONDS
    host, stored_url = bare_host(answer.header("shellac-host")), answer.header("shellac-url")
    rules = effective_spec(active.choice.spec)["rules"]
    matched = sorted(int(number) for number in answer.header("shellac-rules").split("/") if number.isdigit())
    servers = {server.name: server.identity for pool in active.pools or () for server in pool.servers}
    cookies = [pair.partition("=")[0].strip() for pair in answer.header("shellac-cookie").split(";") if pair]
    report: dict[str, Any] = {
        "outcome": outcome or "synth",
        "status": answer.status if not outcome else None,
        "url": stored_url,
        "host": host,
        "backend": answer.header("shellac-backend"),
        "owner": servers.get(answer.header("shellac-owner")),
        "rules": [_shown(named_for(rules[number], cookies)) for number in matched if number < len(rules)],
        "forward": answer.header("shellac-forward"),
        "identity": answer.header("shellac-identity"),
        "location": answer.header("shellac-location"),
        "cookies": cookies,
        "markedUncacheable": details == ["true"] or answer.header("shellac-forward").endswith("uncacheable"),
        "object": held(details, answer.header("shellac-stored")) if outcome == "hit" else None,
        "origin": _origin(sampled) if sampled else None,
        "originSilentFor": silent_for,
    }
    asked_host = bare_host(headers["Host"])
    keys = {url_key(h, u) for h, u in ((host, stored_url), ("", stored_url), (asked_host, url), ("", url))}
    keys |= {key for word in details[7:] for key in word.split(",")} | set(
        sampled.header("xkey").replace(",", " ").split(" ") if sampled else ()
    )
    return report | _last_invalidations(journal, keys - {""} | {EVERY_OBJECT})


def held(details: list[str], stored: str) -> dict[str, Any]:
    status, age, ttl, grace, keep, storage, _, *keys = details
    fetch, *values = stored.split("|")
    note = FetchNote.of(fetch)
    times = {"age": float(age), "ttl": float(ttl), "keep": float(keep), "staleIfError": float(grace)}
    times["grace"] = float(grace) if note.ordinary_grace is None else note.ordinary_grace
    if note.is_revived and times["ttl"] > 0:
        times |= {"ttl": -1.0, "grace": 0.0, "staleIfError": times["ttl"] + float(grace) + 1}
    return {
        "status": int(status),
        **times,
        "storage": storage.removeprefix("storage."),
        "tags": sorted({tag for key in keys for tag in key.split(",") if tag and not key.startswith(OWN_PREFIXES)}),
        "source": note.source,
        "headers": {name: value for name, value in zip(LIFETIME_HEADERS, values, strict=False) if value},
    }


def _shown(rule: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in rule.items() if key != "within"} | {"identity": identity(rule)}


def _origin(answer: Answer) -> dict[str, Any]:
    headers = {}
    for name, _, value in (line.partition(":") for line in answer.head.split("\r\n")[1:]):
        if name.lower() in _SHOWN_HEADERS:
            headers[name.lower()] = value.partition("=")[0].strip() if name.lower() == "set-cookie" else value.strip()
    return {"status": answer.status, "headers": headers}


def _last_invalidations(journal: Journal, keys: set[str]) -> dict[str, Any]:
    """Only Varnish can tell what a ban matched, so the last one is given apart."""
    found: dict[str, Any] = {"lastInvalidation": None, "lastBan": None}
    for batch in journal.latest_first():
        facts = {
            "time": batch["time"],
            "ago": time.time() - batch["time"],
            "position": (batch["origin"], batch["seq"]),
            "receivedBy": batch["origin"].rpartition(".")[0],
        }
        if batch.get("bans") and not found["lastBan"]:
            found["lastBan"] = facts | {"expression": batch["bans"][0]}
        for field in ("keys", "soft"):
            if (named := keys.intersection(batch[field].split(" "))) and not found["lastInvalidation"]:
                found["lastInvalidation"] = facts | {"key": min(named), "soft": field == "soft"}
        if all(found.values()):
            break
    return found
