"""Carry out a rollout's next step. Claim templates cannot be changed, so the StatefulSet is remade around its pods."""

import time
from collections.abc import Callable, Sequence

from ... import objects
from ...contracts import errors, names
from ...contracts.reasons import Hold, Reason
from ...spec import resource
from ...spec.schema import units
from .. import pods
from ..applier import Applier, annotation, key_of
from ..connection import Body, path_to
from ..holdings import owner_of_pods
from . import rollout

_ORPHANING_SECONDS = 5
_REPLACING = Hold(Reason.REPLACING_STATEFUL_SET, "the StatefulSet is being replaced around its pods")


def _must_be_replaced(wanted: Body, live: Body | None) -> bool:
    name = objects.workload.CLAIMS_ANNOTATION
    return bool(live) and annotation(live, name) not in (None, annotation(wanted, name))


def apply_stateful_set(
    applier: Applier, cache: resource.Checked, wanted: Body, found: Sequence[pods.Pod], warn: Callable[[str], None]
) -> Hold | None:
    live = applier.read(key_of(wanted))
    step = rollout.next_step(cache.spec, wanted, live, found, time.time())
    if live and "deletionTimestamp" in live["metadata"]:
        return _REPLACING
    if live and _must_be_replaced(wanted, live):
        if step.surges and sum(pod.ready for pod in found) < step.replicas and not applier.check_mode:
            if live["spec"]["replicas"] != step.replicas:
                applier.patch(live, {"spec": {"replicas": step.replicas}})
            return _REPLACING
        _grow_claims(applier, cache, wanted, warn)
        # Its claims may be among its dependents, under a retention policy.
        applier.delete(live, "Orphan" if found or _owns_claims(live) else "Background")
        if not applier.check_mode and not _is_gone(applier, wanted):
            return _REPLACING
        live = None
    spec = wanted["spec"] | {"replicas": step.replicas}
    if step.partition is not None:
        spec["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": {"partition": step.partition}}
    elif live and "rollingUpdate" in live["spec"]["updateStrategy"]:  # the API server's defaults would stay
        applier.patch(live, {"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": None}}})
    if applier.apply(wanted | {"spec": spec}) is live and step.evict and not applier.check_mode:
        evict(applier, step.evict)
    return None


def _owns_claims(live: Body) -> bool:
    return bool(live["spec"].get("persistentVolumeClaimRetentionPolicy", {}).get("whenDeleted") == "Delete")


def _is_gone(applier: Applier, wanted: Body) -> bool:
    deadline = time.monotonic() + _ORPHANING_SECONDS
    while applier.read(key_of(wanted), again=True):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def evict(applier: Applier, pod: pods.Pod) -> None:
    guard = {"preconditions": {"uid": pod.body["metadata"]["uid"]}}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}, "deleteOptions": guard}
    applier.before_write()
    try:
        applier.api.request("POST", path_to(pod.body) + "/eviction", eviction)
    except errors.ClusterError as error:
        if error.status not in (404, 429):  # gone already, or the disruption budget says later
            raise


def list_claims(applier: Applier, cache: resource.Checked) -> list[Body]:
    found = applier.api.list("v1", "PersistentVolumeClaim", cache.namespace, names.pod_selector(cache.name))
    return list(filter(owner_of_pods(cache).could_make, found))


def _grow_claims(applier: Applier, cache: resource.Checked, wanted: Body, warn: Callable[[str], None]) -> None:
    def requested(claim: Body) -> str:
        return str(claim["spec"].get("resources", {}).get("requests", {}).get("storage", "0"))

    templates = wanted["spec"].get("volumeClaimTemplates", [])
    sizes = {f"{template['metadata']['name']}-{cache.name}": requested(template) for template in templates}
    for claim in list_claims(applier, cache) if sizes else []:
        name = claim["metadata"]["name"]
        size = sizes.get(name.rpartition("-")[0], "0")
        if units.quantity(size) > units.quantity(requested(claim)):
            try:
                applier.patch(claim, {"spec": {"resources": {"requests": {"storage": size}}}})
            except errors.ClusterError as error:
                if error.status not in (403, 422):
                    raise
                warn(f"the claim {name} stays at {requested(claim)}: {error}")
