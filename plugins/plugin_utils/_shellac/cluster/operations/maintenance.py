"""Stop all traffic to the origin, or let it through again.

The mode is a key of the ConfigMap NAME-vcl under a field manager of its own, so neither a deploy nor the operator
takes it for drift, and a new pod has it before it serves.
"""

from ...contracts.errors import refusal
from ...contracts.names import MAINTENANCE_KEY, ON_CALL_MANAGERS
from ...vcl import supports_invalidation
from ..connection import Body
from .running import Outcome, RunningCache, wait_for

_WAIT_SECONDS = 30


def in_maintenance(config_map: Body | None) -> bool:
    return ((config_map or {}).get("data") or {}).get(MAINTENANCE_KEY) == "on"


def set_maintenance(cache: RunningCache, *, on: bool, check_mode: bool = False) -> Outcome:
    live = cache.config_map()
    before, after = ("on" if each else "off" for each in (in_maintenance(live), on))
    if on:
        _check(cache)
    verb = "would be" if check_mode else "is"
    outcome = Outcome(f"Maintenance mode {verb} {after} for {cache}.", before != after, facts={"maintenance": on})
    outcome.persistence = cache.unaffected_by_git(f"it stays {after} until someone changes it")
    if outcome.changed:
        headers = dict.fromkeys(("before_header", "after_header"), f"maintenance mode of {cache}")
        outcome.diff = [{"before": f"{before}\n", "after": f"{after}\n", **headers}]
    if check_mode:
        return outcome
    if outcome.changed:
        metadata = {key: live["metadata"][key] for key in ("name", "namespace", "uid")}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {MAINTENANCE_KEY: after}}
        cache.api.apply(body, manager=ON_CALL_MANAGERS[MAINTENANCE_KEY])
    if late := wait_for(lambda: _pods_behind(cache, on), _WAIT_SECONDS):
        outcome.failed = True
        outcome.message = f"Maintenance mode is set to {after} for {cache}, but {late} did not confirm that."
    return outcome


def _check(cache: RunningCache) -> None:
    if not supports_invalidation(cache.spec()):
        raise refusal('maintenance mode needs `include "shellac.vcl";` in spec.vcl.fullOverride')


def _pods_behind(cache: RunningCache, on: bool) -> str:
    """A pod that is draining still serves. One that is starting reads the mode before it does."""
    pods = cache.pods()
    answers = cache.agents.statuses(pods)
    return ", ".join(
        pod.name for pod in pods if (answers[pod.name]["maintenance"] != on if pod.name in answers else pod.ready)
    )
