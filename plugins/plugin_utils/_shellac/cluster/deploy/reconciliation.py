"""Bring many caches to their specs in one run. Each has a thread and a result of its own, so none holds up another."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...contracts import errors
from ...spec import manifests, resource
from .. import status
from ..applier import Applier, Change, key_of, retrying_conflicts
from ..connection import MAX_CONNECTIONS, Api, Body
from ..observer import Sighting, look, observed_slices, write_status
from .deployment import Deployment, Images

if TYPE_CHECKING:
    from ..operator_run import OperatorRun

_POLL_SECONDS = 0.7
_PAUSED = status.Hold(status.PAUSED, "spec.paused is true: nothing is changed")


class _DeletedError(Exception):
    """The custom resource has gone since the operator queued it."""


@dataclass
class Job(manifests.Manifest):
    """One cache, and what became of it."""

    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    hold: status.Hold | None = None
    failure: str = ""
    sighting: Sighting | None = None


def in_parallel(work: Callable[[Any], None], items: Sequence[Any]) -> None:
    if len(items) == 1:
        return work(items[0])
    with ThreadPoolExecutor(MAX_CONNECTIONS) as pool:
        list(pool.map(work, items))


def _pass(job: Job, images: Images, new_applier: Callable[[], Applier]) -> Deployment:
    """One pass, repeated from fresh reads if an object changes under it. Sets `job.hold`."""
    given = {name: document.data for name, document in job.config_maps.items()}
    deployment, attempts = Deployment(job.cache, new_applier(), images, given), itertools.count()

    def attempt() -> status.Hold | None:
        if next(attempts):
            deployment.applier, deployment.depends_on = new_applier(), {}
        try:
            return deployment.run()
        finally:
            job.changes += deployment.applier.changes

    try:
        if job.cache.problems:
            raise errors.InputError(job.cache.problems)
        job.hold = _PAUSED if job.cache.spec["paused"] else retrying_conflicts(attempt)
    except errors.InputError as error:
        located = error.problems if deployment.applier.owner else map(job.document.locate, error.problems)
        job.hold = status.Hold("InvalidSpec", "; ".join(map(str, located)))
    except errors.ClusterError as error:
        job.hold = status.Hold("ApplyFailed", str(error))
    job.warnings = list(dict.fromkeys(job.warnings + deployment.warnings))
    return deployment


def deploy(
    api: Api,
    jobs: Sequence[Job],
    images: Images,
    check_mode: bool,
    wait_seconds: float | None,
    progress: Callable[[str], None] = lambda line: None,
) -> None:
    """For a person's playbook. Without waiting it takes one step, which may leave a canary or a rollout unfinished."""

    def step(job: Job) -> None:
        deployment = _pass(job, images, lambda: Applier(api, check_mode=check_mode))
        if deployment.refusal:
            job.failure = str(job.locate(deployment.refusal))
        elif job.hold and job.hold.reason in status.FAILURES:
            job.failure = job.hold.message

    def watch(job: Job) -> None:
        said = job.sighting and job.sighting.status["message"]
        try:
            job.sighting = look(Applier(api), job.cache, job.hold)
        except errors.ClusterError as error:
            if error.status in (401, 403) or time.monotonic() > deadline:
                job.failure = str(error)
            return
        if not job.sighting.ready and job.sighting.status["message"] not in ("", said):
            progress(f"{job.cache.namespace}/{job.cache.name}: {job.sighting.status['message']}")
        if not job.hold and (refusal := job.sighting.seen.vcl_error()):
            job.failure = str(job.locate(refusal))
        elif time.monotonic() > deadline and not job.sighting.ready:
            job.failure = f"not ready after {wait_seconds:g} s: {job.sighting.status['message']}"
        elif job.sighting.run_after is not None:
            step(job)

    def unfinished() -> list[Job]:
        going = (job for job in jobs if not job.failure and job.hold is not _PAUSED)
        return [job for job in going if not (job.sighting and job.sighting.ready)]

    in_parallel(step, jobs)
    if wait_seconds is None or check_mode:
        return
    deadline = time.monotonic() + wait_seconds
    in_parallel(watch, unfinished())
    while waiting := unfinished():
        time.sleep(_POLL_SECONDS)
        in_parallel(watch, waiting)


def reconcile(api: Api, jobs: Sequence[Job], images: Images, run: OperatorRun) -> None:
    """For the operator: each job's document is a live custom resource. Nothing waits, and every cache is reported."""

    def one(job: Job) -> None:
        custom = job.document.data
        run.begin(custom)
        try:
            result = _reconcile(api, job, images, run)
        except Exception as error:  # whatever it is, it is this resource's alone
            job.failure = str(error) if isinstance(error, errors.ClusterError) else repr(error)
            result = {"error": job.failure}
        run.report(custom, changed=bool(job.changes), **result)

    in_parallel(one, jobs)


def _reconcile(api: Api, job: Job, images: Images, run: OperatorRun) -> Body:
    custom = job.document.data

    def new_applier() -> Applier:
        """Each pass starts from a resource that still exists, or it would undo `delete --cascade=orphan`."""
        metadata = (api.get(*key_of(custom)) or {}).get("metadata", {})
        if metadata.get("uid") != custom["metadata"]["uid"] or "deletionTimestamp" in metadata:
            raise _DeletedError
        return Applier(api, custom, run.labels, run.check_fence)

    try:
        deployment = _pass(job, images, new_applier)
    except _DeletedError:
        return {}
    applier, reason = deployment.applier, job.hold.reason if job.hold else ""
    job.sighting = sighting = look(applier, job.cache, job.hold)
    write_status(applier, custom, sighting.status, job.warnings)
    if job.hold and reason in status.FAILURES:
        job.failure = job.hold.message
    owned = []
    with contextlib.suppress(errors.ClusterError):
        owned = [body for key in deployment.owned if (body := applier.read(key))]
    return {
        "error": job.failure,
        "retry": reason == "ApplyFailed",
        "objects": owned,
        "depends_on": [run.dependency(*key[1:], found) for key, found in deployment.depends_on.items()],
        "observes": observed_slices(job.cache) if sighting.seen.pods or job.cache.spec.get("replicas") else [],
        "run_after": _retry_after(job.cache, reason) or sighting.run_after,
        "observe_after": sighting.observe_after,
    }


def _retry_after(cache: resource.Checked, reason: str) -> float | None:
    """A template that was refused may work once its values change, and only the agents watch those."""
    return 60 if reason == "VCLRefused" and cache.spec["vcl"]["values"] else None
