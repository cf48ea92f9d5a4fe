"""Delete what `deploy` made. The pods go first, because they need their permissions and their peers to drain."""

import time

from ..contracts import errors, names
from .agents import list_pods
from .applier import Applier, retrying_conflicts
from .connection import Cluster
from .deploy.stateful_sets import list_claims
from .deploy.targets import Target
from .state import State, belongs_to, check_may_change, own_key

_ALWAYS = {
    "StatefulSet": [""],
    "PodDisruptionBudget": [""],
    "Service": ["", "-traffic", "-invalidation"],
    "NetworkPolicy": ["-traffic", "-invalidation", "-agent"],
    "ConfigMap": ["-vcl", "-fence"],
    "Secret": ["-token", names.PIPELINE_SECRET],
    "RoleBinding": [""],
    "Role": [""],
    "ServiceAccount": [""],
}


def remove(api: Cluster, target: Target, delete_claims: bool, check_mode: bool, wait_seconds: float | None) -> None:
    cache, deadline = target.cache, time.monotonic() + (wait_seconds or 0)

    def attempt() -> None:
        applier = Applier(api, check_mode=check_mode)
        applier.changes = target.changes
        state_key = own_key(cache, "ConfigMap", "-state")
        usual = [own_key(cache, kind, suffix) for kind, suffixes in _ALWAYS.items() for suffix in suffixes]
        keys = dict.fromkeys([*usual, *State.read(applier.read(state_key)).keys, state_key])
        ours = {key: live for key in keys if (live := applier.read(key)) and belongs_to(live, cache)}
        for live in ours.values():
            check_may_change(live, cache, None)
        taken = applier.read(usual[0]) and usual[0] not in ours  # then its pods and claims are someone else's too
        if usual[0] in ours:
            applier.delete(ours.pop(usual[0]))
        while wait_seconds is not None and not (check_mode or taken) and list_pods(api, cache.namespace, cache.name):
            if time.monotonic() > deadline:
                raise errors.ClusterError(f"pods are still stopping after {wait_seconds:g} s; run this again")
            time.sleep(0.5)
        for live in [*(list_claims(applier, cache) if delete_claims and not taken else []), *ours.values()]:
            if "deletionTimestamp" not in live["metadata"]:
                applier.delete(live)

    try:
        retrying_conflicts(attempt)
    except errors.ClusterError as error:
        target.failure = str(error)
