"""Feeds the index.

kopf watches this shard's resources and owned objects, filtered by the API server. Only `on.event` handlers are
used, so kopf writes nothing: no annotation, no finalizer. Its indexes would make a start quadratic in the objects.
Objects that resources merely read belong to no shard, so every replica follows their metadata, and keeps none of it.
"""

import asyncio
import contextlib
import functools
import itertools
import logging
import time
from collections.abc import Collection, Coroutine
from typing import Any

import kopf

from ...kube.client import ApiError, Client
from ..connection import follow_metadata, kopf_session
from ..kinds import Kind, ObjectKey, ObjectType, owned_types
from ..sharding.assignment import SHARD_LABEL, shard_of
from .index import Index

log = logging.getLogger(__name__)

_AUDIT_SECONDS = 300
_RETRY_SECONDS = 2
_LISTING_PAUSE_SECONDS = 0.5  # with no listed object for this long, kopf's lists are taken to be over


class _NoDiffs(kopf.AnnotationsDiffBaseStorage):
    """kopf would copy the object of each event to compare it, which no handler here asks for."""

    def build(self, **_: Any) -> kopf.BodyEssence:
        return {}


class Watches:
    def __init__(self, client: Client, index: Index, kinds: list[Kind], namespaces: list[str], shard: str) -> None:
        self._client, self._index, self._kinds, self._namespaces = client, index, kinds, namespaces
        self._own = f"{SHARD_LABEL}={shard}"
        self._registered = {kind.type.kind: kind for kind in kinds}
        self._owned = owned_types(kinds)
        self._types = {**{kind.type.kind: kind.type for kind in kinds}, **self._owned}
        self._listed = asyncio.Event()
        self._listing_until = 0.0
        self._waiting_for_lists = asyncio.Lock()

    async def follow_forever(self) -> None:
        followers: list[Coroutine[Any, Any, None]] = [self._audit_forever()]
        for each in {each for kind in self._kinds for each in kind.depends_on}:
            seen = functools.partial(self._index.dependency_seen, each.kind)
            listed = functools.partial(self._index.doubt_dependencies, each.kind)
            followers += [
                follow_metadata(self._client, at, f"!{SHARD_LABEL}", seen, listed) for at in self._paths(each)
            ]
        for each in {each for kind in self._kinds for each in kind.observes}:
            seen = functools.partial(self._index.observed_seen, each.kind)
            # An EndpointSlice takes its Service's labels, the shard's among them.
            for selector in (f"!{SHARD_LABEL}", self._own):
                followers += [follow_metadata(self._client, at, selector, seen) for at in self._paths(each)]
        async with asyncio.TaskGroup() as group:
            for follower in followers:
                group.create_task(follower)

    def _paths(self, object_type: ObjectType) -> set[str]:
        return {object_type.path(namespace) for namespace in self._namespaces or [""]}

    async def start_kopf(self) -> Collection[asyncio.Task[Any]]:
        """Return kopf's tasks, none of which should end."""
        registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.persistence.diffbase_storage = _NoDiffs()
        settings.queueing.idle_timeout = 0.5
        settings.queueing.exit_timeout = 0.1
        settings.watching.server_timeout = 600
        # A list of namespaces comes with no right to watch CRDs or namespaces.
        settings.scanning.disabled = bool(self._namespaces)
        settings.networking.error_backoffs = itertools.repeat(_RETRY_SECONDS)
        login_pauses = itertools.chain([0], itertools.repeat(_RETRY_SECONDS))

        @kopf.on.login(registry=registry)
        async def credentials(**_: Any) -> kopf.AiohttpSession:
            # kopf logs in again after each 401, and would do so without a pause.
            await asyncio.sleep(next(login_pauses))
            return kopf_session(self._client)

        for each in self._types.values():
            settings.watching.label_selectors[_selector(each)] = self._own
            self._register(each, registry)
        return await kopf.spawn_tasks(
            registry=registry,
            settings=settings,
            standalone=True,
            clusterwide=not self._namespaces,
            namespaces=self._namespaces,
        )

    def _register(self, object_type: ObjectType, registry: kopf.OperatorRegistry) -> None:
        index, name = self._index, object_type.kind

        @kopf.on.event(*_selector(object_type), id=f"{name}-event", registry=registry)
        async def changed(event: kopf.RawEvent, **_: Any) -> None:
            body: Any = event["object"]
            deleted = event["type"] == "DELETED"
            if event["type"] is None:
                self._listed.set()
                self._listing_until = time.monotonic() + _LISTING_PAUSE_SECONDS
            if name in self._owned:
                index.object_seen(object_type, body, deleted)
            if name in self._registered:
                # A resource whose objects are not listed yet would cost a request for each of them.
                if event["type"] is None:
                    await self._lists_are_over()
                body["metadata"].pop("managedFields", None)
                index.resource_seen(self._registered[name], body, deleted)

    async def _lists_are_over(self) -> None:
        async with self._waiting_for_lists:  # One resource keeps the time, however many wait.
            while (left := self._listing_until - time.monotonic()) > 0:
                await asyncio.sleep(left)

    async def _audit_forever(self) -> None:
        """kopf lists again after a long break in a watch, but does not tell what was deleted meanwhile."""
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._listed.wait(), _AUDIT_SECONDS)
            await asyncio.sleep(5)
            self._listed.clear()
            for each in self._types.values():
                try:
                    await self._audit(each)
                except ApiError as error:
                    log.warning("cannot list %s: %s", each.plural, error)
            self._index.doubt_dependencies()

    async def _audit(self, object_type: ObjectType) -> None:
        missing = self._index.held(object_type.kind)
        for path in self._paths(object_type) if missing else ():
            async for page in self._client.pages(path, {"labelSelector": self._own}, metadata=True):
                missing -= {ObjectKey.of(object_type.kind, item) for item in page.items}
        for key in missing:
            live = await self._client.find(object_type.path(key.namespace, key.name), metadata=True)
            if live is None or f"{SHARD_LABEL}={shard_of(live)}" != self._own:
                self._index.vanished(key)


def _selector(object_type: ObjectType) -> tuple[str, str, str]:
    group, _, version = object_type.api_version.rpartition("/")
    return group, version, object_type.plural
