"""The order in which an operator's caches get their new pods after an upgrade.

They go in waves: one cache first, and then a few at a time. A wave begins when every cache of the one before has
rolled out, so a cache that fails stops the upgrade. The present wave is noted on a Lease in the operator's namespace,
where each replica and each successor finds it, and a write that is conditional on what was read adds a cache to it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from ..contracts.config import digest
from ..contracts.errors import ClusterError
from ..contracts.reasons import POD_TROUBLE, STALLED, Hold, Reason
from ..contracts.version import VERSION
from ..objects.pod import TEMPLATE_ANNOTATION
from ..spec.resource import STORED_API_VERSIONS, Checked, check
from .applier import annotation, retrying_conflicts
from .connection import Body, Cluster, path_of
from .operator_run import OperatorRun
from .status import condition_of

LEASE = "shellac-upgrade"
_LEASES = "coordination.k8s.io/v1", "Lease"
_WAVE_ANNOTATION = "shellac.varnish/wave"
_FAILED = (*POD_TROUBLE, Reason.COMPILE_FAILED, Reason.APPLY_FAILED)


@dataclass
class _Wave:
    upgrade: str = ""  # a digest of the operator's version and images
    size: int = 0
    caches: dict[str, str] = field(default_factory=dict)  # by KIND/NAMESPACE/NAME, the pod template that each leaves

    @classmethod
    def read(cls, lease: Body | None) -> _Wave:
        try:
            return cls(**json.loads(annotation(lease, _WAVE_ANNOTATION) or ""))
        except (ValueError, TypeError):
            return cls()


def template_digest(stateful_set: Body) -> str:
    return annotation(stateful_set["spec"]["template"], TEMPLATE_ANNOTATION) or ""


@dataclass(frozen=True)
class Turns:
    api: Cluster
    run: OperatorRun

    def take(self, cache: Checked, stateful_set: Body | None) -> Hold | None:
        """Why the cache has to keep the pods of this live StatefulSet for now. None if it is its turn."""
        if not stateful_set or _serves_nobody(stateful_set):
            return None
        return retrying_conflicts(lambda: self._join(cache, template_digest(stateful_set)))

    def _join(self, cache: Checked, template: str) -> Hold | None:
        own = f"{cache.kind}/{cache.namespace}/{cache.name}"
        lease = self.api.get(*_LEASES, self.run.namespace, LEASE)
        wave, upgrade = _Wave.read(lease), _upgrade_digest()
        under_way = {name: reason for name, left in wave.caches.items() if (reason := self._progress(name, left))}
        if not under_way:
            wave = _Wave(upgrade, self.run.upgrades_at_once if wave.upgrade == upgrade else 1)
        elif own not in under_way:
            if failed := [name for name, reason in under_way.items() if reason == Reason.UPGRADE_STOPPED]:
                advice = "it goes on once that is repaired, paused or deleted"
                return Hold(Reason.UPGRADE_STOPPED, f"the upgrade has stopped at {_listed(failed)}; {advice}")
            if len(wave.caches) >= wave.size or wave.upgrade != upgrade:
                return Hold(Reason.WAITING_FOR_TURN, f"the upgrade of its pods waits for {_listed(under_way)}")
        if wave.caches.get(own) != template:
            wave.caches[own] = template
            self._write(lease, wave)
        return None

    def _progress(self, name: str, left: str) -> Reason | None:
        """None for a cache that holds up no other."""
        kind, namespace, name = name.split("/")
        try:
            custom = self.api.get(STORED_API_VERSIONS[kind], kind, namespace, name)
            live = self.api.get("apps/v1", "StatefulSet", namespace, name)
        except ClusterError as error:
            if error.status != 403:
                raise
            return None  # The operator no longer serves that namespace or kind.
        if not (custom and live) or custom["spec"].get("paused"):
            return None
        reason = condition_of(custom.get("status") or {}, "Ready").get("reason")
        if template_digest(live) != left:
            if _has_rolled_out(check(custom), live):
                return None
        elif reason in STALLED:  # Its own spec is refused, which says nothing about the upgrade.
            return None
        return Reason.UPGRADE_STOPPED if reason in _FAILED else Reason.WAITING_FOR_TURN

    def _write(self, lease: Body | None, wave: _Wave) -> None:
        metadata = {"name": LEASE, "annotations": {_WAVE_ANNOTATION: json.dumps(asdict(wave))}}
        body = (lease or {}) | {"metadata": (lease or {}).get("metadata", {}) | metadata}
        self.run.check_fence()
        method, name = ("PUT", LEASE) if lease else ("POST", None)
        self.api.request(method, path_of(*_LEASES, self.run.namespace, name), body)


def _upgrade_digest() -> str:
    return digest([VERSION, *(os.environ.get(f"SHELLAC_{name}IMAGE") for name in ("", "AGENT_", "VARNISH_"))])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(name.replace("/", " ", 1) for name in sorted(names))


def _serves_nobody(stateful_set: Body) -> bool:
    """Such a cache has nothing to lose, and its trouble must not be blamed on the upgrade."""
    status = stateful_set.get("status", {})
    return not stateful_set["spec"]["replicas"] or bool(status.get("replicas") and not status.get("readyReplicas"))


def _has_rolled_out(cache: Checked, stateful_set: Body) -> bool:
    """As far as its update strategy lets it."""
    replicas, status = stateful_set["spec"]["replicas"], stateful_set.get("status", {})
    strategy = cache.spec.get("updateStrategy", {"type": "", "rollingUpdate": {}})
    kept = replicas if strategy["type"] == "OnDelete" else strategy["rollingUpdate"].get("partition", 0)
    return bool(
        status.get("observedGeneration") == stateful_set["metadata"]["generation"]
        and status.get("updatedReplicas", 0) >= replicas - kept
        and status.get("availableReplicas", 0) >= replicas
    )
