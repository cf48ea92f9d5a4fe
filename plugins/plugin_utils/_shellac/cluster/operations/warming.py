"""Have the agents request URLs as a client would, in small batches that are paced from here."""

import math
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence

from ...contracts.errors import refusal
from ...vcl import pools
from .. import pods
from ..agents import AgentError
from ..connection import Body
from .running import Outcome, Progress, RunningCache

_LARGEST_BATCH = 40
_SECONDS_FOR_EACH = 8  # an agent fetches four at a time, and gives each 30 s
_PROGRESS_SECONDS = 2
_MOST_FAILURES_LISTED = 100


def warm(
    cache: RunningCache,
    urls: Sequence[str],
    *,
    site: str | None = None,
    headers: Mapping[str, str] | None = None,
    rate: float = 10,
    check_mode: bool = False,
    progress: Progress = lambda line: None,
) -> Outcome:
    """`rate` bounds the requests a second over all pods, and so the load on the origin."""
    if not rate >= 0.01:
        raise refusal("must be at least 0.01 requests a second", "rate")
    if not (urls := _on_site(urls, site)):
        raise refusal("nothing to warm: give URLs, a list or a sitemap that holds some")
    spec, serving = cache.spec(), cache.serving()
    # On a ring any pod fetches through the owner. Otherwise each pod needs its own copy.
    rounds = [serving] if spec["cluster"]["enabled"] and pools.is_generated(spec) else [[pod] for pod in serving]
    persistence = "The pages stay until they expire, are purged or are evicted."
    if check_mode:
        message = f"Would warm {len(urls)} URLs on {cache}, in {len(urls) * len(rounds) / rate:.0f} s or more."
        return Outcome(message, changed=True, facts={"total": len(urls)}, persistence=persistence)

    size, statuses = math.ceil(min(rate / 4, _LARGEST_BATCH)), dict[str, int]()
    due = said = time.monotonic()
    varying = Counter[str]()
    for start in range(0, len(urls), size):
        batch = urls[start : start + size]
        for asked in rounds:
            time.sleep(max(0, due - time.monotonic()))
            began, results = time.monotonic(), _fetch(cache, asked, batch, headers or {})
            due = began + sum(result.get("requests", 1) for result in results) / rate
            for url, result in zip(batch, results, strict=True):
                varying.update(() if url in statuses else result.get("variesBy", ()))
                statuses[url] = statuses[url] if _is_failure(statuses.get(url, 200)) else result["status"]
        if time.monotonic() - said >= _PROGRESS_SECONDS:
            said = time.monotonic()
            progress(f"{cache}: {len(statuses)} of {len(urls)} URLs, {sum(map(_is_failure, statuses.values()))} failed")
    failures = [{"url": url, "status": status} for url, status in statuses.items() if _is_failure(status)]
    facts = {
        "total": len(urls),
        "statuses": {str(status): count for status, count in sorted(Counter(statuses.values()).items())},
        "failures": failures[:_MOST_FAILURES_LISTED],
    }
    message = f"Warmed {len(urls) - len(failures)} of {len(urls)} URLs on {cache}."
    for name, count in varying.most_common():
        remedy = "give the cache a rule with `languages`, or send" if name == "Accept-Language" else "send"
        message += f" {count} of them vary by {name}, so browsers will still miss: {remedy} that header as they do."
    return Outcome(message, changed=True, failed=bool(failures), facts=facts, persistence=persistence)


def _on_site(urls: Sequence[str], site: str | None) -> list[str]:
    if site and not re.fullmatch(r"https?://[^/?#\s@]+/?", site):
        raise refusal("must be a scheme and a host, such as https://www.example.com", "site")
    if not site and (path := next((url for url in urls if url.startswith("/")), None)):
        raise refusal(f"is needed, since {path[:100]} names no host; write it like https://www.example.com", "site")
    return list(dict.fromkeys((site or "").rstrip("/") + url if url.startswith("/") else url for url in urls))


def _fetch(cache: RunningCache, asked: list[pods.Pod], batch: Sequence[str], headers: Mapping[str, str]) -> list[Body]:
    body = {"urls": batch, "headers": [f"{name}: {value}" for name, value in headers.items()]}
    try:
        return list(cache.ask_any(asked, "POST", "/v1/warm", body, 35 + _SECONDS_FOR_EACH * len(batch))["results"])
    except AgentError:
        return [{"status": 0}] * len(batch)


def _is_failure(status: int) -> bool:
    return not 200 <= status < 400
