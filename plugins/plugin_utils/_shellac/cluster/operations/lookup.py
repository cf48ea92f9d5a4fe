"""Ask every pod about one URL, and the origin once if its headers matter."""

import time
from collections.abc import Mapping
from urllib.parse import urlencode

from ...contracts.errors import refusal
from ...diagnostics import explanation, url_lists
from ..connection import Body
from .running import RunningCache


def explain_url(cache: RunningCache, url: str, headers: Mapping[str, str], ask_origin: bool) -> Body:
    if cause := url_lists.url_problem(url):
        raise refusal(cause)
    if url.startswith("/") and "host" not in map(str.lower, headers):
        raise refusal(f"the host and the scheme are part of a page's identity; write https://HOST{url[:200]}")
    query = urlencode([("url", url), *(("header", f"{name}: {value}") for name, value in headers.items())])
    serving = cache.serving()
    answers = cache.agents.on_each(serving, lambda pod: cache.ask(pod, "GET", f"/v1/explain?{query}"))
    if not answers:
        raise cache.silence()
    # A request that is passed may be one that does something, so it is never sent.
    looked_up = [pod for pod in serving if pod.name in answers and explanation.is_looked_up(answers[pod.name])]
    if ask_origin and looked_up:
        sampled = cache.ask_any(looked_up, "GET", f"/v1/explain?{query}&origin=true")
        answers[sampled["pod"]] = sampled
    found = list(answers.values())
    conclusion = explanation.conclude(found, cache.spec(), headers, time.time())
    if unanswered := [pod.name for pod in serving if pod.name not in answers]:
        conclusion["reasons"].append(f"No answer came from {', '.join(unanswered)}.")
    return {
        **conclusion,
        "stored_as": found[0]["host"] + found[0]["url"],
        "backend": found[0]["backend"],
        "owner": found[0]["owner"],
        "rules": found[0]["rules"],
        "origin": next((answer["origin"] for answer in found if answer["origin"]), None),
        "pods": [{"name": each["pod"], "outcome": each["outcome"], "object": each["object"]} for each in found],
    }
