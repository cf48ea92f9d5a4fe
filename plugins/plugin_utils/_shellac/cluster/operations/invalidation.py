"""Invalidate through one agent, which tells every pod and answers for each."""

import functools
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from ...contracts.errors import refusal
from ...invalidation.ban_syntax import syntax_problem
from ...invalidation.bans import by_bans
from ...invalidation.model import Refusal, wire_text
from ...invalidation.request import split_url
from ..connection import Body
from .pipeline import PipelineAccess
from .running import Outcome, RunningCache

# What an agent takes in one request, with room for long entries. Bans go first: Varnish may refuse one, and then
# nothing else has been done.
_BATCH_SIZES = {"bans": 100, "backends": 200, "prefixes": 50, "keys": 400, "urls": 400, "paths": 400}
_BATCH_BYTES = 2 << 20
_AFTER_A_PURGE = "Each page is fetched anew at its next request."
_AFTER_A_SOFT_PURGE = "Within its grace, visitors get each old page until the new one has been fetched."


def invalidate(
    cache: RunningCache | PipelineAccess,
    *,
    urls: Sequence[str] = (),
    prefixes: Sequence[str] = (),
    tags: Sequence[str] = (),
    bans: Sequence[str] = (),
    backends: Sequence[str] = (),
    all_queries: bool = False,
    everything: bool = False,
    soft: bool = False,
    wait: float = 0,
    check_mode: bool = False,
) -> Outcome:
    """`wait` is how long the targets of `invalidation.forward` are waited for."""
    given = {"paths" if all_queries else "urls": urls, "prefixes": prefixes, "keys": tags, "bans": bans}
    given["backends"] = backends
    if not (everything or any(given.values())):
        raise refusal("nothing to invalidate: give URLs, prefixes, tags, backends or bans, or ask for all")
    if soft and (bans or prefixes):
        raise refusal("only URLs and tags can be purged softly, or everything; a prefix is a ban", "soft")
    what = "everything" if everything else _listed(urls, prefixes, tags, bans, backends)
    if check_mode:
        _check_without_varnish(prefixes, bans)
    send = _sender(cache)
    persistence = _AFTER_A_SOFT_PURGE if soft else _AFTER_A_PURGE
    if check_mode:
        return Outcome(f"Would invalidate {what} on {cache}.", changed=True, persistence=persistence)

    replies = [send("/v1/invalidate", batch | {"soft": soft}) for batch in _batches(given, everything)]
    pods = _pod_results(replies)
    notes = list(dict.fromkeys(note for reply in replies for note in reply.get("notes", ())))
    if any(url.endswith("*") for url in urls):
        notes.append("a * in a URL is not a wildcard: purge a prefix instead")
    facts: Body = {"pods": pods, "notes": notes}
    sentences = [f"Invalidated {what} on {sum(pod['ok'] for pod in pods)} of {len(pods)} pods of {cache}."]
    if all("removed" in reply for reply in replies):
        facts["removed"] = removed = sum(reply["removed"] for reply in replies)
        sentences.append(f"{'Expired' if soft else 'Removed'} {removed} object{'' if removed == 1 else 's'}.")
    elif bans or prefixes or (everything and not soft):
        sentences.append("Varnish cannot count the objects that a ban removes.")
    sentences += [f"Note: {note}." for note in notes]
    sentences += dict.fromkeys(reply["warning"] for reply in replies if "warning" in reply)
    failed = any(reply["status"] != "ok" for reply in replies)
    if positions := dict(reply["position"] for reply in replies if "position" in reply):
        if soft:
            persistence = _AFTER_A_PURGE
        if wait:
            facts["targets"] = targets = _await_targets(send, positions, wait)
            failed |= not all(target["ok"] for target in targets)
            sentences += map(_about_target, targets)
        else:
            sentences.append("The pods forward it in the background.")
    return Outcome(" ".join(sentences), changed=True, failed=failed, facts=facts, persistence=persistence)


def _listed(*given: Sequence[str]) -> str:
    nouns = (("URL", "URLs"), ("prefix", "prefixes"), ("tag", "tags"), ("ban", "bans"), ("backend", "backends"))
    counted = zip(map(len, given), nouns, strict=True)
    return ", ".join(f"{count} {one if count == 1 else several}" for count, (one, several) in counted if count)


def _sender(cache: RunningCache | PipelineAccess) -> Callable[[str, Body], Body]:
    if isinstance(cache, PipelineAccess):
        return cache.post
    return functools.partial(cache.ask_any, cache.serving(), "POST")


def _await_targets(send: Callable[[str, Body], Body], positions: Mapping[str, int], seconds: float) -> list[Body]:
    """`positions` has the last batch of each agent that took one. An agent holds each question for a moment."""
    deadline = time.monotonic() + seconds
    while True:
        answers = [
            each for position in positions.items() for each in send("/v1/forwarded", {"position": position})["targets"]
        ]
        if all(each["ok"] for each in answers) or time.monotonic() > deadline:
            return list({each["name"]: each for each in sorted(answers, key=lambda each: not each["ok"])}.values())


def _about_target(target: Body) -> str:
    if target["ok"]:
        return f"It has reached {target['name']}."
    return (
        f"It has not reached {target['name']} yet, and the pods go on trying: {target['note'] or 'no answer so far'}."
    )


def _pod_results(replies: list[Body]) -> list[Body]:
    worst: dict[str, Body] = {}
    for reply in replies:
        for result in reply["results"]:
            worst[result["pod"]] = worst.get(result["pod"], {}) | result
    return [
        {"name": pod, "ok": "error" not in result, "note": result.get("error") or result.get("note", "")}
        for pod, result in sorted(worst.items())
    ]


def _check_without_varnish(prefixes: Sequence[str], bans: Sequence[str]) -> None:
    """What an agent and its Varnish would refuse. Varnish has no way to check a ban without adding it."""
    try:
        for prefix in prefixes:
            split_url(prefix)
    except Refusal as refused:
        raise refusal(refused.reason) from None
    try:
        problems = [syntax_problem(ban) for ban in by_bans("ban", map(wire_text, bans)).bans]
    except Refusal as refused:
        problems = [refused.reason]
    if problem := next(filter(None, problems), ""):
        raise refusal(problem, "bans")


def _batches(given: Mapping[str, Sequence[str]], everything: bool) -> Iterator[Body]:
    for name, size in _BATCH_SIZES.items():
        batch: list[str] = []
        room = _BATCH_BYTES
        for entry in given.get(name, ()):
            length = len(json.dumps(entry))
            if batch and (len(batch) == size or length > room):
                yield {name: batch}
                batch, room = [], _BATCH_BYTES
            batch.append(entry)
            room -= length
        if batch:
            yield {name: batch}
    if everything:
        yield {"all": True}
