"""Delete what `deploy` made. The pods go first, because they need their permissions and their peers to drain."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..contracts.errors import ClusterError
from ..contracts.ownership import Standing, check_may_change, controller_of, standing
from .agents import list_pods
from .applier import Applier, key_of
from .connection import Body, Cluster
from .deploy.stateful_sets import list_claims
from .deploy.targets import Target
from .holdings import find_objects, owner_of, owner_of_pods
from .lock import exclusively
from .state import State, own_key

_REMOVAL = "removal"  # stands in NAME-state in place of a run's digest
_POLL_SECONDS = 0.5


def remove(api: Cluster, target: Target, delete_claims: bool, check_mode: bool, wait_seconds: float | None) -> None:
    removal = _Removal(api, target, delete_claims, check_mode)
    try:
        if removal.step(removal.stop_pods) and wait_seconds is not None and not check_mode:
            removal.wait_for_pods(wait_seconds)
        removal.step(removal.delete_the_rest)
    except ClusterError as error:
        target.failure = str(error)


@dataclass
class _Removal:
    api: Cluster
    target: Target
    delete_claims: bool
    check_mode: bool

    def step(self, work: Callable[[Applier], bool]) -> bool:
        def new_applier() -> Applier:
            applier = Applier(self.api, check_mode=self.check_mode, whose=owner_of(self.target.cache))
            applier.changes = self.target.changes
            return applier

        return exclusively(self.target.cache, new_applier, work)

    def stop_pods(self, applier: Applier) -> bool:
        """Returns whether the pods of this name are the cache's."""
        cache = self.target.cache
        found = find_objects(applier, cache)
        for live in found:
            check_may_change(live, owner_of(cache))
        has_pods = not self._is_name_taken(applier)
        orphans = self._orphans() if has_pods else []
        state = applier.read(own_key(cache, "ConfigMap", "-state"))
        if (found or orphans) and (not state or state in found):
            # Runs that wait for this cache see that they have been overtaken.
            applier.apply(replace(State.read(state), accepted=_REMOVAL, runs=[], spec={}, wanted={}).config_map(cache))
        for live in found:
            if live["kind"] == "StatefulSet":
                applier.delete(live)
        for live in orphans:
            applier.delete(live, whose=owner_of_pods(cache))
        return has_pods

    def wait_for_pods(self, seconds: float) -> None:
        cache, deadline = self.target.cache, time.monotonic() + seconds
        while list_pods(self.api, cache.namespace, cache.name):
            self._check_not_overtaken(Applier(self.api))
            if time.monotonic() > deadline:
                raise ClusterError(f"pods are still stopping after {seconds:g} s; run this again")
            time.sleep(_POLL_SECONDS)

    def delete_the_rest(self, applier: Applier) -> bool:
        cache, state = self.target.cache, own_key(self.target.cache, "ConfigMap", "-state")
        if not self.check_mode:
            self._check_not_overtaken(applier)
        if self.delete_claims and not self._is_name_taken(applier):
            for live in filter(_stays, list_claims(applier, cache)):
                if not controller_of(live):  # Kubernetes deletes the others.
                    applier.delete(live, whose=owner_of_pods(cache))
        for live in filter(_stays, find_objects(applier, cache)):
            if key_of(live) != state:
                applier.delete(live)
        if (last := applier.read(state)) and self._is_own(last):  # It holds the lock.
            applier.delete(last)
        return True

    def _check_not_overtaken(self, reader: Applier) -> None:
        state = reader.read(own_key(self.target.cache, "ConfigMap", "-state"))
        if state and self._is_own(state) and State.read(state).accepted != _REMOVAL:
            raise ClusterError("a later deploy has overtaken this removal, which has stopped")

    def _orphans(self) -> list[Body]:
        cache = self.target.cache
        pods = [dict(pod.body) for pod in list_pods(self.api, cache.namespace, cache.name) if not pod.terminating]
        return [pod for pod in pods if standing(pod, owner_of_pods(cache)) == Standing.OWN]

    def _is_name_taken(self, reader: Applier) -> bool:
        stateful_set = reader.read(own_key(self.target.cache, "StatefulSet"))
        return bool(stateful_set and not self._is_own(stateful_set))

    def _is_own(self, live: Body) -> bool:
        return standing(live, owner_of(self.target.cache)) != Standing.STRANGERS


def _stays(live: Body) -> bool:
    return "deletionTimestamp" not in live["metadata"]
