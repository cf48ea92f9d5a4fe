"""Decides, for each resource of this shard, whether its playbook has to run.

Events only say "look again". Looking compares the record of the last run with what the watches have seen, and where
the two differ asks the API server, because a watch may just be behind the run's own writes. Only a difference that
the API server confirms costs a run. The same look serves a restart, a handover and a missed event. Each resource has
one task at a time, which is what keeps two runs for it apart and holds a handover back until its run has ended.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ..kube.client import JSON_PATCH, ApiError, Body, Client
from . import metrics
from .batches import Batches, Job
from .kinds import Key, Kind, ObjectType, owned_types
from .membership import Membership
from .records import Record, digest, inputs_digest, object_digest
from .runner import Result, Target
from .sharding import SHARD_LABEL, Sharding, shard_of

log = logging.getLogger(__name__)

_LOOKS_AT_ONCE = 8
_MAX_BACKOFF_SECONDS = 300
# Lets the events of one rollout step arrive together, and an agent follow its endpoints first.
_OBSERVE_DELAY_SECONDS = 0.5
_FREE_REPAIRS = 20
_CALM_SECONDS = 30


@dataclass(eq=False)
class _Resource:
    kind: Kind
    key: Key
    body: Body
    record: Record = field(default_factory=Record)
    gone: bool = False
    observes: list[Body] = field(default_factory=list)
    run_at: float | None = None
    observe_at: float | None = None
    failures: int = 0
    repairs: int = 0
    last_run: float = 0.0
    alone: bool = False
    look_again: bool = False
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None


class Controller:
    def __init__(
        self,
        client: Client,
        kinds: list[Kind],
        membership: Membership,
        sharding: Sharding,
        batches: Batches,
        logic: str,
    ) -> None:
        self._client, self._membership, self._sharding, self._batches = client, membership, sharding, batches
        self._logic = logic
        self._kinds = {kind.type.kind: kind for kind in kinds}
        self._owned_types = owned_types(kinds)
        self._read_types = {each.kind: each for kind in kinds for each in kind.depends_on}
        self._resources: dict[Key, _Resource] = {}
        self._objects: dict[Key, tuple[str, str]] = {}  # The digests of content and of status.
        self._owners: dict[Key, _Resource] = {}
        self._dependents: defaultdict[Key, set[_Resource]] = defaultdict(set)
        self._observers: defaultdict[tuple[str, str], set[_Resource]] = defaultdict(set)
        self._versions: dict[Key, str] = {}  # Only of objects that some resource depends on.
        self._looking = asyncio.Semaphore(_LOOKS_AT_ONCE)
        metrics.RESOURCES.set_function(lambda: len(self._resources))
        metrics.OBJECTS.set_function(lambda: len(self._objects))

    def resource_seen(self, kind: Kind, body: Body, deleted: bool) -> None:
        key = Key.of(kind.type.kind, body)
        resource = self._resources.get(key)
        if resource is None:
            if deleted:
                return
            resource = self._resources[key] = _Resource(kind, key, body)
            self._take_up(resource, body)
        elif deleted:
            # Also what a watch says of a resource that only lost this shard's label.
            resource.gone = resource.gone or body["metadata"]["uid"] == resource.body["metadata"]["uid"]
        elif resource.gone or body["metadata"]["uid"] != resource.body["metadata"]["uid"]:
            self._take_up(resource, body)
        else:
            _keep_newer(resource, body)
        self._wake(resource)

    def object_seen(self, object_type: ObjectType, body: Body, deleted: bool) -> None:
        key = Key.of(object_type.kind, body)
        before = self._objects.pop(key, None)
        if not deleted:
            self._objects[key] = (object_digest(object_type, body), digest(body.get("status")))
        if (owner := self._owners.get(key)) and before != self._objects.get(key):
            if before and not deleted and before[1] != self._objects[key][1]:
                self._observe_soon(owner)
            self._wake(owner)

    def dependency_seen(self, kind: str, body: Body, deleted: bool) -> None:
        key = Key.of(kind, body)
        if key in self._dependents:
            self._versions[key] = "" if deleted else body["metadata"]["resourceVersion"]
            for resource in self._dependents[key]:
                self._wake(resource)

    def observed_seen(self, kind: str, body: Body, _deleted: bool) -> None:
        labels = (body["metadata"].get("labels") or {}).items()
        for resource in self._observers.get((kind, body["metadata"].get("namespace", "")), ()):
            if any(each["kind"] == kind and each.get("labels", {}).items() <= labels for each in resource.observes):
                self._observe_soon(resource)
                self._wake(resource)

    def doubt_dependencies(self, kind: str = "") -> None:
        """Have the next look ask the API server, since a watch may have missed a deletion."""
        for key in [key for key in self._versions if kind in ("", key.kind)]:
            del self._versions[key]
            for resource in self._dependents[key]:
                self._wake(resource)

    def held(self, kind: str) -> set[Key]:
        return {key for key in (*self._objects, *self._resources) if key.kind == kind}

    def vanished(self, key: Key) -> None:
        """Take note of a deletion that no event told of."""
        self._objects.pop(key, None)
        if owner := self._owners.get(key):
            self._wake(owner)
        if resource := self._resources.get(key):
            resource.gone = True
            self._wake(resource)

    def members_changed(self) -> None:
        self._batches.withdraw_unwanted()
        for resource in self._resources.values():
            if not self._is_rightful(resource):
                self._wake(resource)

    def _take_up(self, resource: _Resource, body: Body) -> None:
        resource.body, resource.gone, resource.failures = body, False, 0
        self._set_record(resource, Record.of(body))
        resource.run_at = None if resource.record.settled else 0
        self._observe_soon(resource)

    def _wake(self, resource: _Resource) -> None:
        resource.look_again = True
        if resource.task is None and self._resources.get(resource.key) is resource:
            resource.task = asyncio.create_task(self._attend(resource))

    async def _attend(self, resource: _Resource) -> None:
        while resource.look_again and not resource.gone:
            resource.look_again = False
            try:
                await self._step(resource)
            except Exception as error:
                conflict = isinstance(error, ApiError) and error.status in (404, 409, 422)
                level = logging.DEBUG if conflict else logging.WARNING
                unforeseen = not isinstance(error, ApiError)
                log.log(level, "will look again: %s", error, extra=_fields(resource), exc_info=unforeseen)
                resource.look_again = True
                await asyncio.sleep(0.2 if conflict else 5)
        if resource.gone:
            try:
                await self._collect_garbage(resource)
            except Exception as error:
                log.warning("cannot clean up in other namespaces: %r", error, extra=_fields(resource))
        resource.task = None
        if resource.timer:
            resource.timer.cancel()
        if resource.gone:
            self._forget(resource)
        elif resource.look_again:
            self._wake(resource)
        elif self._is_ours(resource) and (
            due := [at for at in (resource.run_at, resource.observe_at) if at is not None]
        ):
            delay = max(min(due) - time.monotonic(), 0.01)
            resource.timer = asyncio.get_running_loop().call_later(delay, self._wake, resource)

    async def _step(self, resource: _Resource) -> None:
        while not self._membership.holds_lease:
            await asyncio.sleep(0.2)
        if not self._is_ours(resource):
            return
        async with self._looking:
            if not self._is_rightful(resource):
                shard = self._sharding.rightful_shard(resource.key.kind, resource.body)
                _keep_newer(resource, await self._sharding.relabel(resource.kind.type, resource.body, shard))
                return
            drifted = await self._find_drift(resource)
            if drifted and not await self._still_wants_objects(resource):
                return
        now = time.monotonic()
        if inputs_digest(resource.body, self._logic) != resource.record.inputs:
            resource.failures = resource.repairs = 0
            await self._reconcile(resource, "the resource changed" if resource.record.inputs else "it is new")
        elif drifted:
            # Should another controller keep undoing the repair, the two must not spin.
            resource.repairs = resource.repairs + 1 if now - resource.last_run < _CALM_SECONDS else 0
            if resource.repairs > _FREE_REPAIRS:
                await asyncio.sleep(min(0.25 * (resource.repairs - _FREE_REPAIRS), 5))
            await self._reconcile(resource, f"{drifted} changed")
        elif resource.run_at is not None and resource.run_at <= now:
            await self._reconcile(resource, "the last run failed" if resource.failures else "a run was due")
        elif resource.observe_at is not None and resource.observe_at <= now:
            await self._observe(resource)
        elif Record.of(resource.body) != resource.record and resource.last_run:
            await self._store_record(resource)

    async def _find_drift(self, resource: _Resource) -> Key | None:
        """Name an object that differs from the record. Objects of the shard before are relabelled on the way."""
        drifted = None
        for key, recorded in resource.record.objects.items():
            object_type = self._owned_types.get(key.kind)
            if object_type is None or self._objects.get(key, ("", ""))[0] == recorded:
                continue
            live = await self._client.find(object_type.path(key.namespace, key.name))
            if live is None or object_digest(object_type, live) != recorded:
                drifted = key
            elif shard_of(live) != self._membership.shard and key.kind not in self._kinds:
                if not self._membership.holds_lease:
                    raise ApiError(409, "the lease has run out")
                live = await self._sharding.relabel(object_type, live, self._membership.shard)
                self._objects.setdefault(key, (recorded, digest(live.get("status"))))
        for key, recorded in resource.record.depends_on.items():
            if key.kind in self._read_types and self._versions.get(key) != recorded:
                before = self._versions.get(key)
                version = await self._version_of(key)
                if self._versions.get(key) == before:
                    self._versions[key] = version
                if version != recorded:
                    drifted = key
        return drifted

    async def _version_of(self, key: Key) -> str:
        try:
            live = await self._client.find(self._read_types[key.kind].path(key.namespace, key.name), metadata=True)
        except ApiError as error:
            # A resource may name an object in a namespace that this operator is not allowed in.
            if error.status != 403:
                raise
            live = None
        return live["metadata"]["resourceVersion"] if live else ""

    async def _still_wants_objects(self, resource: _Resource) -> bool:
        """The garbage collector's work can be seen before the deletion that caused it, and must not be undone."""
        asked_about = resource.body
        live = await self._client.find(resource.kind.type.path(resource.key.namespace, resource.key.name))
        if live is None or live["metadata"]["uid"] != resource.body["metadata"]["uid"]:
            resource.gone = resource.body is asked_about
            return False
        _keep_newer(resource, live)
        return self._is_ours(resource)

    async def _reconcile(self, resource: _Resource, reason: str) -> None:
        job = Job(Target(resource.kind.playbook), lambda: self._body_to_run(resource), resource.alone)
        # The playbook writes the status too.
        observe_at, resource.observe_at = resource.observe_at, None
        result = await self._batches.submit(job)
        resource.look_again = True
        if observe_at is not None and (result is None or result.error):
            self._observe_soon(resource)
        if result is None or job.uid != resource.body["metadata"]["uid"]:
            return
        now = resource.last_run = time.monotonic()
        failed = bool(result.error) and result.retry
        resource.failures = resource.failures + 1 if failed else 0
        resource.alone = not result.reported
        wait = min(2 ** (resource.failures - 1), _MAX_BACKOFF_SECONDS) if failed else result.run_after
        resource.run_at = None if wait is None else now + wait
        self._set_record(resource, self._record_of(job.resource, result, settled=wait is None))
        self._follow_up(resource, result)
        _account(resource, job, result, reason)
        if not result.reported:
            await self._post_failure(resource, result.error)
        if Record.of(resource.body) != resource.record:
            await self._store_record(resource)

    async def _observe(self, resource: _Resource) -> None:
        resource.observe_at = None
        target = Target(resource.kind.observer, is_observer=True)
        result = await self._batches.submit(Job(target, lambda: self._body_to_run(resource)))
        resource.look_again = True
        if result is None or result.error:
            resource.observe_at = time.monotonic() + (10 if result else 0)
            if result:
                log.warning("cannot refresh the status: %s", result.error, extra=_fields(resource))
            return
        self._follow_up(resource, result)
        if result.run_after is not None and not resource.failures:
            resource.run_at = _earlier(resource.run_at, max(time.monotonic() + result.run_after, resource.last_run + 1))

    def _record_of(self, body: Body, result: Result, settled: bool) -> Record:
        return Record(
            inputs_digest(body, self._logic),
            settled,
            {
                Key.of(each["kind"], each): object_digest(self._owned_types[each["kind"]], each)
                for each in result.objects
                if each["kind"] in self._owned_types and _is_owned(each, body)
            },
            {Key(each["kind"], each["namespace"], each["name"]): each["resourceVersion"] for each in result.depends_on},
        )

    async def _store_record(self, resource: _Resource) -> None:
        """The tests in the patch make it void once the resource is another replica's, or another resource."""
        path = resource.kind.type.path(resource.key.namespace, resource.key.name) + "/status"
        label = "/metadata/labels/" + SHARD_LABEL.replace("/", "~1")
        tests = [
            {"op": "test", "path": label, "value": self._membership.shard},
            {"op": "test", "path": "/metadata/uid", "value": resource.body["metadata"]["uid"]},
        ]
        stored = resource.record.as_status()
        for pointer, value in (("/status/operator", stored), ("/status", {"operator": stored})):
            try:
                patch = [*tests, {"op": "add", "path": pointer, "value": value}]
                _keep_newer(resource, await self._client.request("PATCH", path, patch, content_type=JSON_PATCH))
                return
            except ApiError as error:
                if error.status not in (404, 422):
                    raise
                if "status" in resource.body:
                    return

    async def _collect_garbage(self, resource: _Resource) -> None:
        """Do for a deleted resource's objects in other namespaces what the garbage collector does for the rest."""
        keys = [key for key in resource.record.objects if key.kind in self._owned_types]
        paths = {key: self._owned_types[key.kind].path(key.namespace, key.name) for key in keys}
        home = [key for key in keys if key.namespace == resource.key.namespace]
        own_path = resource.kind.type.path(resource.key.namespace, resource.key.name)
        if not home or home == keys or await self._client.find(own_path, metadata=True):
            return
        witness = await self._client.find(paths[home[0]], metadata=True)
        if witness and not _is_owned(witness, resource.body):
            return  # The deletion left its objects as orphans.
        for key in set(keys) - set(home):
            if (live := await self._client.find(paths[key], metadata=True)) and shard_of(
                live
            ) == self._membership.shard:
                options = {"preconditions": {"resourceVersion": live["metadata"]["resourceVersion"]}}
                await self._client.request("DELETE", paths[key], options)

    async def _post_failure(self, resource: _Resource, message: str) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        kind, namespace, name = resource.key
        subject = {"apiVersion": resource.kind.type.api_version, "kind": kind, "namespace": namespace, "name": name}
        event = {
            "metadata": {"generateName": f"{name}."},
            "involvedObject": {**subject, "uid": resource.body["metadata"]["uid"]},
            "type": "Warning",
            "reason": "RunFailed",
            "message": message,
            "source": {"component": "shellac-operator"},
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        with contextlib.suppress(ApiError):
            await self._client.request("POST", f"/api/v1/namespaces/{namespace or 'default'}/events", event)

    def _is_ours(self, resource: _Resource) -> bool:
        deleting = "deletionTimestamp" in resource.body["metadata"] and not resource.kind.run_while_deleting
        return not resource.gone and not deleting and shard_of(resource.body) == self._membership.shard

    def _is_rightful(self, resource: _Resource) -> bool:
        return self._sharding.rightful_shard(resource.key.kind, resource.body) == self._membership.shard

    def _body_to_run(self, resource: _Resource) -> Body | None:
        wanted = self._membership.holds_lease and self._is_ours(resource) and self._is_rightful(resource)
        return resource.body if wanted else None

    def _observe_soon(self, resource: _Resource) -> None:
        if resource.kind.observer:
            resource.observe_at = _earlier(resource.observe_at, time.monotonic() + _OBSERVE_DELAY_SECONDS)

    def _follow_up(self, resource: _Resource, result: Result) -> None:
        self._set_observes(resource, result.observes)
        if result.observe_after is not None and resource.kind.observer:
            resource.observe_at = _earlier(resource.observe_at, time.monotonic() + result.observe_after)

    def _set_observes(self, resource: _Resource, observes: list[Body]) -> None:
        for scope in {(each["kind"], each["namespace"]) for each in resource.observes}:
            self._observers[scope].discard(resource)
            if not self._observers[scope]:
                del self._observers[scope]
        resource.observes = observes
        for each in observes:
            self._observers[each["kind"], each["namespace"]].add(resource)

    def _set_record(self, resource: _Resource, record: Record) -> None:
        for key in resource.record.objects:
            if self._owners.get(key) is resource:
                del self._owners[key]
        for key in resource.record.depends_on.keys() - record.depends_on.keys():
            self._dependents[key].discard(resource)
            if not self._dependents[key]:
                del self._dependents[key]
                self._versions.pop(key, None)
        resource.record = record
        self._owners.update(dict.fromkeys(record.objects, resource))
        for key in record.depends_on:
            self._dependents[key].add(resource)

    def _forget(self, resource: _Resource) -> None:
        self._set_record(resource, Record())
        self._set_observes(resource, [])
        del self._resources[resource.key]
        metrics.forget(resource.key)


def _keep_newer(resource: _Resource, body: Body) -> None:
    """A watch can deliver a version that is older than the answer to one of our own writes."""
    if int(body["metadata"]["resourceVersion"]) >= int(resource.body["metadata"]["resourceVersion"]):
        body["metadata"].pop("managedFields", None)
        resource.body = body


def _is_owned(candidate: Body, resource: Body) -> bool:
    """An owner reference cannot cross namespaces, so out there the shard label has to do."""
    if candidate["metadata"].get("namespace") != resource["metadata"]["namespace"]:
        return bool(shard_of(candidate))
    return any(each["uid"] == resource["metadata"]["uid"] for each in candidate["metadata"].get("ownerReferences", []))


def _earlier(planned: float | None, at: float) -> float:
    return at if planned is None else min(planned, at)


def _fields(resource: _Resource) -> dict[str, str]:
    return {"kind": resource.key.kind, "namespace": resource.key.namespace, "resource": resource.key.name}


def _account(resource: _Resource, job: Job, result: Result, reason: str) -> None:
    waited, took = job.started - job.queued, time.monotonic() - job.started
    metrics.reconciled(resource.key, bool(result.error))
    metrics.QUEUE_SECONDS.observe(waited)
    metrics.RECONCILE_SECONDS.observe(took)
    details = {
        **_fields(resource),
        "generation": job.resource["metadata"].get("generation"),
        "reason": reason,
        "changed": result.changed,
        "queue_seconds": round(waited, 3),
        "run_seconds": round(took, 3),
    }
    if result.error:
        log.error("reconcile failed", extra={**details, "error": result.error})
    else:
        log.info("reconciled", extra=details)
