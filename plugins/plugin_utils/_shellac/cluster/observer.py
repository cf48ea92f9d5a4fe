"""Look at a cache without changing it, and keep its custom resource's status and Events current."""

from __future__ import annotations

import contextlib
import math
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import objects
from ..contracts import errors, names
from ..contracts.cache_status import CacheStatus, Condition, OfVarnishCluster, VCLFiles
from ..contracts.reasons import FAILURES, PENDING, POD_TROUBLE, STALLED, Hold, Reason
from ..objects import publication
from ..spec import resource
from ..vcl.errors import is_crash
from . import granted, status
from .agents import Agents, Pod, list_pods
from .applier import Applier, key_of, retrying_conflicts
from .connection import Body, connect
from .deploy import rollout
from .deploy.publishing import is_proven
from .pod_events import pod_warnings
from .state import State, own_key
from .turns import Turns

if TYPE_CHECKING:
    from .operator_run import OperatorRun

_WHILE_CONVERGING, _WHILE_STUCK, _AT_REST = 2.0, 15.0, 60.0
_UPGRADE_PENDING = "UpgradePending"
_NOTEWORTHY = ("Serving", "ScaledToZero", Reason.CANARY, Reason.PAUSED)


@dataclass(frozen=True)
class ObservedStatus:
    seen: status.Observation
    status: CacheStatus
    run_after: float | None  # when the playbook has its next step to take

    @property
    def ready(self) -> bool:
        return status.condition_of(self.status, "Ready")["status"] == "True" and self.run_after is None

    @property
    def reason(self) -> str:
        return str(status.condition_of(self.status, "Ready")["reason"])

    @property
    def message(self) -> str:
        return str(self.status["message"])

    @property
    def observe_after(self) -> float | None:
        progressing = status.condition_of(self.status, "Progressing")
        if progressing["status"] == "True":
            return _WHILE_STUCK if progressing["reason"] in POD_TROUBLE else _WHILE_CONVERGING
        if status.condition_of(self.status, _UPGRADE_PENDING):
            return _WHILE_STUCK
        return _AT_REST if self.seen.pods else None


def observe_status(
    reader: Applier, cache: resource.Checked, hold: Hold | None, waiting: Hold | None = None
) -> ObservedStatus:
    """`waiting` says why the operator does not upgrade the pods yet."""
    live = reader.read(own_key(cache, "StatefulSet"))
    published = publication.Publication.read(reader.read(own_key(cache, "ConfigMap", "-vcl")))
    pods = list_pods(reader.api, cache.namespace, cache.name) if live else []
    secret = reader.read(own_key(cache, "Secret", "-token")) if pods else None
    answers = Agents(reader.api, cache.namespace, secret).statuses([pod for pod in pods if not pod.terminating])
    run_after = _WHILE_CONVERGING if hold and hold.reason in PENDING else None
    rolling = False
    if live and cache.spec and not hold:
        step = rollout.next_step(cache.spec, live, live, pods, time.time())
        is_taken = step.is_taken(live) and _autoscaler_agrees(reader, cache, step)
        rolling = step.again_after is not None or not is_taken
        if not is_taken or (published.candidate and is_proven(published.wanted_hash, live, pods, answers)):
            run_after = _WHILE_CONVERGING if step.evict else 0
        if _has_another_limit(reader, cache, live, pods):
            rolling, run_after = True, 0
    warnings = pod_warnings(reader.api, live, pods) if live else {}
    seen = status.Observation(live, pods, answers, published.wanted_hash, rolling, bool(published.candidate), warnings)
    if not hold and published.history and is_crash(seen.vcl_error(), published.wanted_hash):
        run_after = _WHILE_CONVERGING  # The config has to be taken back.
    current = status.build_status(cache, seen, hold)
    if waiting:
        pending: Condition = {
            "type": _UPGRADE_PENDING,
            "status": "True",
            "reason": str(waiting.reason),
            "message": waiting.message,
        }
        current["conditions"].append(pending)
        current["message"] = current["message"] or waiting.message
    if cache.kind == "VarnishCluster":
        current = {**current, **_ibm_status(reader, cache, seen)}
    return ObservedStatus(seen, current, run_after)


def _has_another_limit(reader: Applier, cache: resource.Checked, stateful_set: Body, pods: list[Pod]) -> bool:
    """Whether the pods were planned for another memory limit than they have."""
    asked, seen = granted.of_pods(stateful_set, pods)
    if seen in (0, asked):
        return False
    record = State.read(reader.read(own_key(cache, "ConfigMap", "-state"))).memory
    return granted.settled(record, asked, seen).get("granted", asked) < (record.get("granted") or asked or math.inf)


def _autoscaler_agrees(reader: Applier, cache: resource.Checked, step: rollout.Step) -> bool:
    scaler = cache.spec["autoscaling"]["enabled"] and reader.read(own_key(cache, "HorizontalPodAutoscaler"))
    return not scaler or scaler["spec"]["minReplicas"] == rollout.fewest_pods(cache.spec, step)


def _ibm_status(reader: Applier, cache: resource.Checked, seen: status.Observation) -> OfVarnishCluster:
    latest = sum(seen.hash_on(pod) == seen.wanted_hash for pod in seen.staying)
    vcl: VCLFiles = {"availability": f"{latest} latest / {len(seen.staying) - latest} outdated"}
    fields: OfVarnishCluster = {"vcl": vcl, "varnishPodsSelector": names.pod_selector(cache.name)}
    if cache.spec:
        fields["varnishArgs"] = shlex.join(objects.varnishd_args(cache.spec))
        if source := reader.read(("v1", "ConfigMap", cache.namespace, cache.spec["vcl"]["configMap"]["name"])):
            vcl["configMapVersion"] = source["metadata"]["resourceVersion"]
            vcl["version"] = (source["metadata"].get("annotations") or {}).get("VCLVersion", "")
    return fields


def write_status(applier: Applier, custom: Mapping[str, Any], current: CacheStatus, warnings: list[str]) -> None:
    """Writes only a status that differs, and only for the generation that it was worked out for."""
    fresh = iter([dict(custom)])

    def attempt() -> tuple[Body, Body] | None:
        live = next(fresh, None) or applier.api.get(*key_of(custom))
        if not live or any(live["metadata"][key] != custom["metadata"][key] for key in ("uid", "generation")):
            return None
        before = {key: value for key, value in (live.get("status") or {}).items() if key != "operator"}
        after: Body = dict(status.stamped(current, live))
        if after == before:
            return None
        applier.before_write()
        applier.api.patch(live, {"status": _replacement(before, after)}, "status")
        return before, after

    if written := retrying_conflicts(attempt):
        before, after = written
        new_spec = before.get("observedGeneration") != after["observedGeneration"]
        for kind, reason, message in _events(before, after, warnings if new_spec else []):
            _record_event(applier, custom, kind, reason, message)


def _replacement(before: Body, after: Body) -> Body:
    """The merge patch that turns one into the other."""
    inner = {k: _replacement(before.get(k) or {}, v) for k, v in after.items() if isinstance(v, dict)}
    return dict.fromkeys(before) | after | inner


def _events(before: Body, after: Body, warnings: list[str]) -> list[tuple[str, str, str]]:
    events = [("Warning", "SpecWarning", warning) for warning in warnings[:10]]
    for name in ("Ready", "BackendsAvailable"):
        old, new = status.condition_of(before, name), status.condition_of(after, name)
        if new["reason"] in (*FAILURES, *STALLED, *POD_TROUBLE, "NoEndpoints"):
            if old.get("message") != new["message"]:
                events.append(("Warning", new["reason"], new["message"]))
        elif new["reason"] in _NOTEWORTHY and old.get("reason") != new["reason"]:
            events.append(("Normal", new["reason"], new["message"]))
    old, new = (status.condition_of(each, _UPGRADE_PENDING) for each in (before, after))
    if new.get("reason") == Reason.UPGRADE_STOPPED and old.get("message") != new["message"]:
        events.append(("Warning", new["reason"], new["message"]))
    crashed = status.condition_of(after, "VarnishCrashed")
    if crashed and crashed["message"] != status.condition_of(before, "VarnishCrashed").get("message"):
        events.append(("Warning", "VarnishCrashed", crashed["message"]))
    return events


def _record_event(applier: Applier, custom: Mapping[str, Any], kind: str, reason: str, message: str) -> None:
    about = {key: custom["metadata"][key] for key in ("name", "namespace", "uid")}
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    event = {
        "metadata": {"generateName": about["name"] + "-"},
        "involvedObject": about | {key: custom[key] for key in ("apiVersion", "kind")},
        "type": kind,
        "reason": reason,
        "message": message[:1000],
        "source": {"component": "shellac"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    with contextlib.suppress(errors.ClusterError):  # the status says the same
        applier.api.request("POST", f"/api/v1/namespaces/{about['namespace']}/events", event)


def observed_slices(cache: resource.Checked) -> list[Body]:
    """The EndpointSlices that BackendsAvailable depends on."""
    found = []
    for backend in cache.spec.get("backends", []):
        reference = backend.get("serviceRef") or {"name": names.backend_service(cache.name, backend["name"])}
        labels = backend.get("serviceSelector") or {"kubernetes.io/service-name": reference["name"]}
        found.append(
            {"kind": "EndpointSlice", "namespace": reference.get("namespace", cache.namespace), "labels": labels}
        )
    return found


def observe(custom: Mapping[str, Any], run: OperatorRun) -> None:
    """The operator calls this instead of the playbook when only a status or an endpoint has changed."""
    try:
        with connect() as api:
            live = api.get(*key_of(custom))
            recorded = (live or {}).get("status") or {}
            if not live or recorded.get("observedGeneration") != live["metadata"]["generation"]:
                return run.report(custom, run_after=0 if live else None)
            cache, applier = resource.check(live), Applier(api, live, before_write=run.check_fence)
            waiting, has_turn = None, False
            if pending := status.condition_of(recorded, _UPGRADE_PENDING):
                waiting = Turns(api, run).take(cache, applier.read(own_key(cache, "StatefulSet")))
                # Only the playbook takes the condition away, so that a restart in between loses no turn.
                waiting, has_turn = waiting or Hold(Reason(pending["reason"]), pending["message"]), not waiting
            observed = observe_status(applier, cache, status.recorded_hold(recorded), waiting)
            write_status(applier, live, observed.status, [])
    except errors.ClusterError as error:
        return run.report(custom, error=str(error), observe_after=_WHILE_STUCK)
    observes = observed_slices(cache) if observed.seen.pods else []
    run_after = 0 if has_turn else observed.run_after
    return run.report(custom, observes=observes, run_after=run_after, observe_after=observed.observe_after)
