"""Where the outcome of a run goes: the log, the metrics, an Event, and the record in the resource's status."""

import contextlib
import logging
import time

from _shellac.contracts.run_result import RunResult

from ..kube.client import JSON_PATCH, ApiError, Client
from . import metrics
from .running.batches import WorkItem
from .sharding.assignment import SHARD_LABEL
from .watching.index import Resource

log = logging.getLogger(__name__)


def log_run(resource: Resource, item: WorkItem, result: RunResult, reason: str) -> None:
    waited, took = item.started - item.queued, time.monotonic() - item.started
    metrics.reconciled(resource.key, bool(result.error))
    metrics.QUEUE_SECONDS.observe(waited)
    metrics.RECONCILE_SECONDS.observe(took)
    details = {
        **resource.log_fields,
        "generation": item.resource["metadata"].get("generation"),
        "reason": reason,
        "changed": result.changed,
        "queue_seconds": round(waited, 3),
        "run_seconds": round(took, 3),
    }
    if result.error:
        log.error("reconcile failed", extra={**details, "error": result.error})
    else:
        log.info("reconciled", extra=details)


async def post_failure(client: Client, resource: Resource, message: str) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    event = {
        "metadata": {"generateName": f"{resource.key.name}."},
        "involvedObject": {"apiVersion": resource.kind.type.api_version, **resource.key._asdict(), "uid": resource.uid},
        "type": "Warning",
        "reason": "RunFailed",
        "message": message,
        "source": {"component": "shellac-operator"},
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
    with contextlib.suppress(ApiError):
        await client.request("POST", f"/api/v1/namespaces/{resource.key.namespace or 'default'}/events", event)


async def store_record(client: Client, resource: Resource, shard: str) -> None:
    """The tests in the patch make it void once the resource is another replica's, or another resource."""
    tests = [
        {"op": "test", "path": "/metadata/labels/" + SHARD_LABEL.replace("/", "~1"), "value": shard},
        {"op": "test", "path": "/metadata/uid", "value": resource.uid},
    ]
    stored = resource.record.as_status()
    for pointer, value in (("/status/operator", stored), ("/status", {"operator": stored})):
        try:
            patch = [*tests, {"op": "add", "path": pointer, "value": value}]
            resource.keep_newer(
                await client.request("PATCH", f"{resource.path}/status", patch, content_type=JSON_PATCH)
            )
            return
        except ApiError as error:
            if error.status not in (404, 422):
                raise
            if "status" in resource.body:
                return
