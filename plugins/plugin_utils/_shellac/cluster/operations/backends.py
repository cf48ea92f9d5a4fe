"""Take a backend, or one of its endpoints, out of service and put it back.

The list lies in `overrides.json` of the ConfigMap NAME-vcl, under a field manager of its own, so that neither a deploy
nor the operator takes it for drift.
"""

import json

from ...contracts.agent_status import AgentStatus
from ...contracts.errors import refusal
from ...contracts.names import ON_CALL_MANAGERS, OVERRIDES_KEY
from ..applier import retrying_conflicts
from ..connection import Body
from .running import Outcome, RunningCache, wait_for

_WAIT_SECONDS = 60
_RETURN_SECONDS = 10  # an endpoint that was put back may be unready for reasons of its own


def taken_out(config_map: Body | None) -> list[str]:
    try:
        return sorted(map(str, json.loads((config_map or {})["data"][OVERRIDES_KEY])["out"]))
    except (LookupError, TypeError, ValueError):
        return []


def set_backend(
    cache: RunningCache, target: str, *, out: bool, force: bool = False, check_mode: bool = False
) -> Outcome:
    """`target` is BACKEND or BACKEND/ENDPOINT."""

    def write() -> tuple[list[str], list[str]]:
        live = cache.config_map()
        before = taken_out(live)
        others = [each for each in before if each != target and (out or not each.startswith(f"{target}/"))]
        after = sorted([*others, target]) if out else others
        if target not in before and (out or after == before):
            _check(cache, target, guarded=out and not force)
        if not out and (backend := target.partition("/")[0]) in after:
            raise refusal(f"the whole backend {backend} is out; put that back")
        if after != before and not check_mode:
            metadata = {key: live["metadata"][key] for key in ("name", "namespace", "resourceVersion")}
            body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
            cache.api.apply(
                body | {"data": {OVERRIDES_KEY: json.dumps({"out": after})}}, manager=ON_CALL_MANAGERS[OVERRIDES_KEY]
            )
        return before, after

    before, after = retrying_conflicts(write)
    state = "out of service" if out else "in service"
    lasts = "it stays out until someone puts it back" if out else "no manifest holds this list"
    outcome = Outcome(f"{target} is {state} on {cache}.", before != after, facts={"taken_out": after})
    outcome.persistence = cache.unaffected_by_git(lasts)
    if outcome.changed:
        texts = {"before": "".join(f"{each}\n" for each in before), "after": "".join(f"{each}\n" for each in after)}
        outcome.diff = [texts | dict.fromkeys(("before_header", "after_header"), f"taken out of {cache}")]
    if check_mode:
        outcome.message = f"{target} would be {state} on {cache}."
    elif out and (late := wait_for(lambda: _pods_where(cache, target, in_use=True), _WAIT_SECONDS)):
        outcome.failed, outcome.message = True, f"{target} is listed as out, but these pods may still use it: {late}."
    elif not out and (late := wait_for(lambda: _pods_where(cache, target, in_use=False), _RETURN_SECONDS)):
        outcome.message = f"{target} is no longer held out, but it is not ready as seen from {late}."
    return outcome


def _endpoints(answer: AgentStatus) -> dict[str, bool]:
    """Whether each BACKEND/ENDPOINT is ready."""
    pairs = ((backend, endpoint) for backend in answer["backends"] for endpoint in backend["endpoints"])
    return {f"{backend['name']}/{endpoint['name']}": endpoint["ready"] for backend, endpoint in pairs}


def _covers(target: str, endpoint: str) -> bool:
    return target in (endpoint, endpoint.partition("/")[0])


def _check(cache: RunningCache, target: str, guarded: bool) -> None:
    if not (answers := cache.agents.statuses(cache.serving())):
        raise cache.silence()
    spec, endpoints = cache.spec(), _endpoints(next(iter(answers.values())))
    known = [*(backend["name"] for backend in spec["backends"]), *endpoints]
    if target not in known:
        raise refusal(f"{cache} has no backend or endpoint {target}; it has {', '.join(known[:20]) or 'none'}")
    backend = target.partition("/")[0]
    left = {name.partition("/")[0] for name, ready in endpoints.items() if ready and not _covers(target, name)}
    # Backends with a weight stand in for each other, but not for one that a rule names.
    weighted = {each["name"] for each in spec["backends"] if "weight" in each}
    by_default = backend in weighted or backend == spec["backends"][0]["name"]
    has_stand_in = by_default and left & weighted and all(rule.get("backend") != backend for rule in spec["rules"])
    is_last = backend not in left and any(ready for name, ready in endpoints.items() if _covers(target, name))
    if guarded and is_last and not has_stand_in:
        raise refusal(
            f"without {target}, what is not cached of the backend {backend} gets a 503; force it if you mean that"
        )


def _pods_where(cache: RunningCache, target: str, in_use: bool) -> str:
    """The pods that use the target, or those that do not. One that does not answer counts as either."""
    serving = [pod for pod in cache.pods() if pod.ready]
    answers = cache.agents.statuses(serving)

    def uses(answer: AgentStatus) -> bool:
        return any(ready for name, ready in _endpoints(answer).items() if _covers(target, name))

    return ", ".join(pod.name for pod in serving if pod.name not in answers or uses(answers[pod.name]) == in_use)
