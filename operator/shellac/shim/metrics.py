"""The operator's metrics. A resource's series go when it is deleted or moves to another replica."""

from __future__ import annotations

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from .kinds import ObjectKey

disable_created_metrics()

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)

RECONCILES = Counter(
    "vinyl_reconcile_total", "Reconciles of a resource by a playbook.", ["kind", "cache_namespace", "cache", "result"]
)
FAILING = Gauge(
    "vinyl_reconcile_failing",
    "Present for a resource whose last reconcile failed.",
    ["kind", "cache_namespace", "cache"],
)
RECONCILE_SECONDS = Histogram(
    "vinyl_reconcile_duration_seconds", "Time from the start of a run to a resource's result.", buckets=_SECONDS
)
QUEUE_SECONDS = Histogram("vinyl_reconcile_queue_seconds", "Time that a change waited for a worker.", buckets=_SECONDS)
QUEUE_LENGTH = Gauge("vinyl_reconcile_queue_length", "Resources that wait for a worker.")
RUNS = Counter("vinyl_operator_runs_total", "Runs started, each for one or more resources.", ["type"])
RESOURCES = Gauge("vinyl_operator_resources", "Resources that this replica serves.")
OBJECTS = Gauge("vinyl_operator_objects", "Owned objects that this replica holds a digest of.")
SHARDS = Gauge("vinyl_operator_shards", "Replicas that this one takes for alive, itself included.")
ADMISSIONS = Counter("vinyl_admission_total", "Admission reviews.", ["webhook", "result"])


def reconciled(key: ObjectKey, failed: bool) -> None:
    RECONCILES.labels(*key, "error" if failed else "success").inc()
    if failed:
        FAILING.labels(*key).set(1)
    else:
        FAILING.remove(*key)


def forget(key: ObjectKey) -> None:
    FAILING.remove(*key)
    for result in ("success", "error"):
        RECONCILES.remove(*key, result)
