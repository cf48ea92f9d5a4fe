"""Ranks the causes by the origin's time that went to them."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...contracts import outcomes
from ...spec.documents import dump_yaml
from ...vcl.context import effective_spec
from ...vcl.pools import is_generated
from .. import cache_tests
from .causes import Cause, Circumstances, Explained, explain_all
from .fetches import Fetch
from .remedies import Data, Remedy, remedy_for

_LEAST_SHARE = 0.02
_FEWEST_FETCHES = 3
_MOST_FINDINGS = _MOST_URLS = 10


@dataclass(frozen=True)
class Watch:
    """What all pods together did while they were watched."""

    seconds: float
    requests: Mapping[str, int]  # by outcome
    fetches: int
    sample: Sequence[Fetch]
    evictions: int = 0
    invalidations: int = 0


def advise(cache: str, spec: Mapping[str, Any], watch: Watch) -> Data:
    """`spec` is the running one, with the varnish container's `resources`."""
    circumstances = Circumstances(
        effective_spec(spec)["rules"],
        watch.evictions > 0,
        watch.invalidations > 0,
        spec["cluster"]["enabled"] or not is_generated(spec),
    )
    explained = explain_all(watch.sample, circumstances)
    by_cause: dict[Cause, list[Explained]] = defaultdict(list)
    for each in explained:
        for cause in each.causes:
            by_cause[cause].append(each)
    total = _time_of(explained) or 1
    shares = {cause: _time_of(affected) / total for cause, affected in by_cause.items()}
    ranked = sorted(shares, key=lambda cause: -shares[cause])
    worth_it = [cause for cause in ranked if len(by_cause[cause]) >= _FEWEST_FETCHES and shares[cause] >= _LEAST_SHARE]
    remedies = {cause: _remedy(cause, by_cause[cause], spec) for cause in worth_it[:_MOST_FINDINGS]}
    curable = {cause for cause, remedy in remedies.items() if remedy.change}
    scale, requests = max(watch.fetches / (len(explained) or 1), 1), sum(watch.requests.values()) or 1
    ratio = outcomes.hit_ratio(watch.requests)

    def gain(affected: Iterable[Explained]) -> float:
        saved = (each for each in affected if each.causes and curable.issuperset(each.causes) and each.fetch.forward)
        count = sum(each.is_repeat or each.causes[0].kind in ("client", "crawler", "robot") for each in saved)
        return round(min(count * scale / requests, 1 - (ratio or 0)), 4)

    findings = [
        {
            "cause": cause.kind,
            "subject": cause.subject,
            "title": remedy.title,
            "share": round(shares[cause], 4),
            "fetches": round(len(by_cause[cause]) * scale),
            "examples": [url["url"] for url in _costliest(by_cause[cause], total, scale)[:3]],
            "likely_gain": gain(by_cause[cause]),
            "also_needs": [remedies[other].title for other in _companions(cause, by_cause[cause]) if other in curable],
            "caution": remedy.caution,
            "safe": remedy.is_safe,
            "spec": remedy.change or None,
            "cache_test": _cache_test(cache, [remedy]),
        }
        for cause, remedy in remedies.items()
    ]
    return {
        "duration": watch.seconds,
        "requests": sum(watch.requests.values()),
        "hit_ratio": ratio,
        "fetches": watch.fetches,
        "recorded": len(explained),
        "sampled": len(explained) < watch.fetches * 0.95,
        "origin_seconds": round(_time_of(explained) * scale, 3),
        "findings": findings,
        "first_fetches_share": round(_time_of(each for each in explained if not each.causes) / total, 4),
        "likely_hit_ratio": None if ratio is None else round(ratio + gain(explained), 4),
        "costliest_urls": _costliest(explained, total, scale),
        "costliest_kinds": _costliest(explained, total, scale, lambda fetch: fetch.kind_of_url),
        "spec": _merged(remedy.change for remedy in remedies.values() if remedy.is_safe) or None,
        "block": _block([remedy for remedy in remedies.values() if remedy.change]),
        "cache_test": _cache_test(cache, (remedy for remedy in remedies.values() if remedy.is_safe)),
    }


def _remedy(cause: Cause, affected: Sequence[Explained], spec: Mapping[str, Any]) -> Remedy:
    remedy = remedy_for(cause, [each.fetch for each in affected], spec)
    if "rules" in remedy.change and not is_generated(spec):
        return Remedy(remedy.title, f"{remedy.caution} Rules do not apply to your own VCL, so make the change there.")
    return remedy


def _time_of(explained: Iterable[Explained]) -> float:
    # Varnish gives times to the millisecond, and a fetch that took less is not free.
    return sum(max(each.fetch.seconds, 0.001) for each in explained)


def _companions(cause: Cause, affected: Sequence[Explained]) -> list[Cause]:
    """The other causes that most of the same fetches have."""
    counts = Counter(other for each in affected for other in each.causes if other != cause)
    return [other for other, count in counts.most_common() if count > len(affected) / 2]


def _costliest(
    explained: Iterable[Explained],
    total: float,
    scale: float,
    url: Callable[[Fetch], str] = lambda each: each.shown_url,
) -> list[Data]:
    by_url: dict[str, list[Explained]] = defaultdict(list)
    for each in explained:
        by_url[url(each.fetch)].append(each)
    return [
        {"url": url, "share": round(_time_of(of_url) / total, 4), "fetches": round(len(of_url) * scale)}
        | {"mean_seconds": round(_time_of(of_url) / len(of_url), 3)}
        for url, of_url in sorted(by_url.items(), key=lambda item: -_time_of(item[1]))[:_MOST_URLS]
    ]


def _merged(changes: Iterable[Data]) -> Data:
    merged: Data = {}
    for change in changes:
        for field, value in change.items():
            merged[field] = [*merged.get(field, []), *value] if field == "rules" else value
    return merged


def _block(remedies: Sequence[Remedy]) -> str:
    """YAML that is safe to paste unread. What is not stands in comments, behind its caution."""
    rules, others = list[str](), list[str]()
    for remedy in sorted(remedies, key=lambda each: not each.is_safe):
        is_rule = "rules" in remedy.change
        lines = dump_yaml([remedy.change["rules"] if is_rule else remedy.change]).splitlines()
        if not remedy.is_safe:
            caution = re.sub("[^ -~]", "?", f"{remedy.title}. {remedy.caution}")
            lines = [*(f"## {line}" for line in textwrap.wrap(caution, 110)), *(f"# {line}" for line in lines)]
        (rules if is_rule else others).extend(lines)
    lines = [*others, *(["rules:"] if rules else []), *(f"  {line}" for line in rules)]
    return "".join(["spec:\n", *(f"  {line}\n" for line in lines)]) if lines else ""


def _cache_test(cache: str, remedies: Iterable[Remedy]) -> Data | None:
    tests = {remedy.title: {"name": remedy.title, "steps": remedy.steps} for remedy in remedies if remedy.steps}
    document = {"apiVersion": cache_tests.API_VERSION, "kind": cache_tests.KIND, "cache": cache}
    return document | {"tests": list(tests.values())} if tests else None
