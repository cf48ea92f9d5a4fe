"""Pods, StatefulSets and agents' answers as data, for the tests of decisions. Times are seconds before NOW."""

from datetime import UTC, datetime

from _shellac.cluster.pods import Pod
from _shellac.objects.pod import RUNTIME_ANNOTATION, TEMPLATE_ANNOTATION
from _shellac.spec.resource import check

from .manifests import manifest

NOW = 1_800_000_000
UNTROUBLED = {
    "apiError": None,
    "refusals": {"count": 0, "lastCause": "", "recentCauses": []},
    "maintenance": False,
    "crashes": {"count": 0, "recentCause": ""},
    "agentRestarts": 0,
    "failedTasks": [],
    "certificateProblems": [],
}


def cache(**spec):
    checked = check(manifest(**spec))
    assert not checked.problems, checked.problems
    return checked


def _annotations(template, runtime=None):
    return {TEMPLATE_ANNOTATION: template, RUNTIME_ANNOTATION: runtime or template}


def stateful_set(replicas=3, claims=(), **status):
    """Its template is called "new"."""
    spec = {"replicas": replicas, "template": {"metadata": {"annotations": _annotations("new")}}}
    spec["template"]["spec"] = {"containers": [{"name": "varnish", "image": "varnish:9.0"}]}
    spec["volumeClaimTemplates"] = [{"metadata": {"name": name}} for name in claims]
    status = {"observedGeneration": 1, "updateRevision": "new", "availableReplicas": replicas} | status
    return {"metadata": {"name": "web", "generation": 1}, "spec": spec, "status": status}


def _condition(name, holds, seconds, **more):
    since = datetime.fromtimestamp(NOW - seconds, UTC).isoformat()
    return {"type": name, "status": str(holds), "lastTransitionTime": since, **more}


def pod(
    number, template="new", ready=100, *, runtime=None, unschedulable=None, terminating=False, waiting=None, claims=()
):
    """`ready` is None for a pod that is not."""
    name = f"web-{number}"
    metadata = {"name": name, "annotations": _annotations(template, runtime)}
    metadata["labels"] = {"controller-revision-hash": template}
    if terminating:
        metadata["deletionTimestamp"] = "now"
    status = {"conditions": [_condition("Ready", ready is not None, ready or 0)]}
    if unschedulable is not None:
        status["conditions"].append(_condition("PodScheduled", False, unschedulable, message="no room"))
    if waiting:
        status["containerStatuses"] = [{"name": "varnish", "image": "v:9", "state": {"waiting": waiting}}]
    volumes = [{"persistentVolumeClaim": {"claimName": f"{claim}-{name}"}} for claim in claims]
    return Pod({"metadata": metadata, "spec": {"volumes": volumes}, "status": status})


def agent(running="good", error=None, endpoints=1, **more):
    backends = [{"name": "app", "ready": endpoints, "problem": ""}]
    return UNTROUBLED | {"vcl": {"hash": running, "error": error}, "backends": backends, **more}
