"""The entries of the module `cache`'s result. The role hands them from each step to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ..cluster.deploy.publishing import Trial
from ..cluster.deploy.targets import Target
from ..contracts.reasons import Hold, Reason

STEPS = ["validate", "try_vcl", "apply", "wait"]


def entry_for(target: Target, step: str | None) -> dict[str, Any]:
    observed, hold = target.observed, target.hold
    message = target.failure or (hold.message if hold else observed.message if observed else "")
    return {
        "kind": target.cache.kind,
        "name": target.cache.name,
        "namespace": target.cache.namespace,
        "changes": list(dict.fromkeys([*target.earlier_changes, *map(str, target.net_changes)])),
        "ready": bool(observed and observed.ready),
        "failed": bool(target.failure),
        "message": message,
        "vcl_hash": observed.status.get("activeVCL", {}).get("hash", "") if observed else "",
        "progress": {
            "step": step,
            "applied": target.applied,
            "accepted": target.accepted,
            "hold": str(hold.reason) if hold else None,
            "trial": asdict(target.trial) if target.trial else None,
        },
    }


def resumed(targets: list[Target], entries: Sequence[Mapping[str, Any]], step: str | None) -> list[Target]:
    """An entry of this step or a later one is left over from an earlier use of the role."""
    earlier = [each for each in entries if step and each.get("progress", {}).get("step") in STEPS[: STEPS.index(step)]]
    by_name = {(each["kind"], each["namespace"], each["name"]): each for each in earlier}
    for target in targets:
        if entry := by_name.get((target.cache.kind, target.cache.namespace, target.cache.name)):
            progress = entry["progress"]
            target.earlier_changes, target.applied = list(entry["changes"]), progress["applied"]
            target.accepted = progress["accepted"]
            target.failure = entry["message"] if entry["failed"] else ""
            target.hold = Hold(Reason(progress["hold"]), entry["message"]) if progress["hold"] else None
            target.trial = Trial(**progress["trial"]) if progress["trial"] else None
    return targets
