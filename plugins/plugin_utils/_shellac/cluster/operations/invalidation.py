"""Invalidate through one agent, which tells every pod and answers for each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...invalidation.ban_syntax import syntax_problem
from ...invalidation.bans import checked_ban
from ...invalidation.model import Refusal, tag_keys, wire_text
from ..connection import Body
from .running import Outcome, RunningCache, refusal

# What an agent takes in one request, with room for long entries.
_BATCH_SIZES = {"urls": 400, "keys": 400, "bans": 100}


def invalidate(
    cache: RunningCache,
    *,
    urls: Sequence[str] = (),
    tags: Sequence[str] = (),
    bans: Sequence[str] = (),
    everything: bool = False,
    soft: bool = False,
    check_mode: bool = False,
) -> Outcome:
    given = {"urls": urls, "keys": tags, "bans": bans}
    if not (everything or any(given.values())):
        raise refusal("nothing to invalidate: give URLs, tags or bans, or ask for all")
    if soft and (bans or everything):
        raise refusal("only URLs and tags can be purged softly", "soft")
    counts = {"URL": len(urls), "tag": len(tags), "ban": len(bans)}
    listed = ", ".join(f"{count} {noun}{'s' if count > 1 else ''}" for noun, count in counts.items() if count)
    what = "everything" if everything else listed
    if check_mode:
        _check_without_varnish(tags, bans)
    serving, persistence = cache.serving(), cache.unaffected_by_git("the pages are fetched anew")
    if check_mode:
        return Outcome(f"Would invalidate {what} on {cache}.", changed=True, persistence=persistence)

    worst: dict[str, Body] = {}  # of each pod's results
    warning, complete = "", True
    for batch in _batches(given, everything):
        reply = cache.ask_any(serving, "POST", "/v1/invalidate", batch | {"soft": soft})
        complete, warning = complete and reply["status"] == "ok", reply.get("warning", warning)
        for result in reply["results"]:
            worst[result["pod"]] = worst.get(result["pod"], {}) | result
    results = [
        {"name": pod, "ok": "error" not in result, "note": result.get("error") or result.get("note", "")}
        for pod, result in sorted(worst.items())
    ]
    succeeded = sum(result["ok"] for result in results)
    message = f"Invalidated {what} on {succeeded} of {len(results)} pods of {cache}. {warning}".strip()
    return Outcome(message, changed=True, failed=not complete, facts={"pods": results}, persistence=persistence)


def _check_without_varnish(tags: Sequence[str], bans: Sequence[str]) -> None:
    """What an agent and its Varnish would refuse. Varnish has no way to check a ban without adding it."""
    try:
        tag_keys(map(wire_text, tags))
        for ban in bans:
            if problem := syntax_problem(checked_ban(wire_text(ban))):
                raise refusal(problem, "bans")
    except Refusal as refused:
        raise refusal(refused.reason) from None


def _batches(given: dict[str, Sequence[str]], everything: bool) -> Iterator[Body]:
    """Bans go first: Varnish may refuse one, and then nothing else has been done."""
    for name in ("bans", "keys", "urls"):
        size = _BATCH_SIZES[name]
        yield from ({name: list(given[name][start : start + size])} for start in range(0, len(given[name]), size))
    if everything:
        yield {"all": True}
