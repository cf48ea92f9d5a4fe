"""What the watches have shown of this shard's resources and their objects, and whom each event concerns.

An event decides nothing. It wakes the resources that it concerns, and the controller then looks at each of them.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from _shellac.contracts.run_result import ObjectSelector

from ...kube.client import Body
from .. import metrics
from ..kinds import Kind, ObjectKey, ObjectType
from ..schedule import NEVER, Schedule
from .records import RunRecord, digest, object_digest

# A kind, a namespace, and one label that a match must have, if any.
_Bucket = tuple[str, str, tuple[str, str] | None]


@dataclass(eq=False)
class Resource:
    kind: Kind
    key: ObjectKey
    body: Body
    schedule: Schedule
    record: RunRecord = field(default_factory=RunRecord)
    observes: Sequence[ObjectSelector] = ()
    gone: bool = False
    alone: bool = False
    look_again: bool = False
    task: asyncio.Task[None] | None = None
    timer: asyncio.TimerHandle | None = None

    @property
    def uid(self) -> str:
        return self.body["metadata"]["uid"]

    @property
    def path(self) -> str:
        return self.kind.type.path(self.key.namespace, self.key.name)

    @property
    def log_fields(self) -> dict[str, str]:
        return {"kind": self.key.kind, "namespace": self.key.namespace, "resource": self.key.name}

    def keep_newer(self, body: Body) -> None:
        """A watch can deliver a version that is older than the answer to one of our own writes."""
        if int(body["metadata"]["resourceVersion"]) >= int(self.body["metadata"]["resourceVersion"]):
            body["metadata"].pop("managedFields", None)
            self.body = body


class Index:
    def __init__(self, wake: Callable[[Resource], None]) -> None:
        self.resources: dict[ObjectKey, Resource] = {}
        self.digests: dict[ObjectKey, tuple[str, str]] = {}  # Of an owned object's content, and of its status.
        self.versions: dict[ObjectKey, str] = {}  # Only of objects that some resource depends on.
        self._wake = wake
        # A team may be able to edit a record, so a key can stand in several.
        self._owners: dict[ObjectKey, tuple[Resource, ...]] = {}
        self._dependents: defaultdict[ObjectKey, set[Resource]] = defaultdict(set)
        self._observers: defaultdict[_Bucket, set[Resource]] = defaultdict(set)
        metrics.RESOURCES.set_function(lambda: len(self.resources))
        metrics.OBJECTS.set_function(lambda: len(self.digests))

    def resource_seen(self, kind: Kind, body: Body, deleted: bool) -> None:
        key = ObjectKey.of(kind.type.kind, body)
        resource = self.resources.get(key)
        if resource is None:
            if deleted:
                return
            resource = self.resources[key] = Resource(kind, key, body, Schedule(bool(kind.observer)))
            self._take_up(resource, body)
        elif deleted:
            # Also what a watch says of a resource that only lost this shard's label.
            resource.gone = resource.gone or body["metadata"]["uid"] == resource.uid
        elif resource.gone or body["metadata"]["uid"] != resource.uid:
            self._take_up(resource, body)
        else:
            resource.keep_newer(body)
        self._wake(resource)

    def object_seen(self, object_type: ObjectType, body: Body, deleted: bool) -> None:
        key = ObjectKey.of(object_type.kind, body)
        before = self.digests.pop(key, None)
        if not deleted:
            self.digests[key] = (object_digest(object_type, body), digest(body.get("status")))
        for owner in self._owners.get(key, ()) if before != self.digests.get(key) else ():
            if before and not deleted and before[1] != self.digests[key][1]:
                owner.schedule.observe_soon(time.monotonic())
            self._wake(owner)

    def dependency_seen(self, kind: str, body: Body, deleted: bool) -> None:
        key = ObjectKey.of(kind, body)
        if key in self._dependents:
            self.versions[key] = "" if deleted else body["metadata"]["resourceVersion"]
            for resource in self._dependents[key]:
                self._wake(resource)

    def observed_seen(self, kind: str, body: Body, _deleted: bool) -> None:
        namespace, labels = body["metadata"].get("namespace", ""), (body["metadata"].get("labels") or {}).items()
        for label in (None, *labels):
            for resource in self._observers.get((kind, namespace, label), ()):
                if any(each["kind"] == kind and each["labels"].items() <= labels for each in resource.observes):
                    resource.schedule.observe_soon(time.monotonic())
                    self._wake(resource)

    def doubt_dependencies(self, kind: str = "") -> None:
        """Have the next look ask the API server, since a watch may have missed a deletion."""
        for key in [key for key in self.versions if kind in ("", key.kind)]:
            del self.versions[key]
            for resource in self._dependents[key]:
                self._wake(resource)

    def held(self, kind: str) -> set[ObjectKey]:
        return {key for key in (*self.digests, *self.resources) if key.kind == kind}

    def vanished(self, key: ObjectKey) -> None:
        """Take note of a deletion that no event told of."""
        self.digests.pop(key, None)
        for owner in self._owners.get(key, ()):
            self._wake(owner)
        if resource := self.resources.get(key):
            resource.gone = True
            self._wake(resource)

    def set_observes(self, resource: Resource, observes: Sequence[ObjectSelector]) -> None:
        for bucket in set(map(_bucket, resource.observes)):
            self._observers[bucket].discard(resource)
            if not self._observers[bucket]:
                del self._observers[bucket]
        resource.observes = observes
        for selector in observes:
            self._observers[_bucket(selector)].add(resource)

    def set_record(self, resource: Resource, record: RunRecord) -> None:
        for key in resource.record.objects:
            if others := tuple(each for each in self._owners.pop(key) if each is not resource):
                self._owners[key] = others
        for key in resource.record.depends_on.keys() - record.depends_on.keys():
            self._dependents[key].discard(resource)
            if not self._dependents[key]:
                del self._dependents[key]
                self.versions.pop(key, None)
        resource.record = record
        self._owners.update({key: (*self._owners.get(key, ()), resource) for key in record.objects})
        for key in record.depends_on:
            self._dependents[key].add(resource)

    def forget(self, resource: Resource) -> None:
        self.set_record(resource, RunRecord())
        self.set_observes(resource, ())
        del self.resources[resource.key]
        metrics.forget(resource.key)

    def _take_up(self, resource: Resource, body: Body) -> None:
        resource.body, resource.gone, resource.schedule.failures = body, False, 0
        self.set_record(resource, RunRecord.of(body))
        resource.schedule.run_at = NEVER if resource.record.settled else 0
        resource.schedule.observe_soon(time.monotonic())


def _bucket(selector: ObjectSelector) -> _Bucket:
    """Filing selectors under a label spares each event a pass over all the resources of its namespace."""
    return selector["kind"], selector["namespace"], min(selector["labels"].items(), default=None)
