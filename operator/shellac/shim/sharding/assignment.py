"""Which replica serves a resource, and how a resource gets to it.

The shard label says who serves a resource now, and a consistent hash (highest random weight) who should. There is no
leader. A replica gives away its own resources, between runs, so a living owner is never robbed. And each watches the
metadata of resources that carry no living shard's label, which at rest is none, and claims those that hash to it.
"""

import asyncio
import functools
import hashlib
import logging
from collections.abc import Collection, Iterable

from ...kube.client import MERGE_PATCH, ApiError, Body, Client
from ..connection import follow_metadata
from ..kinds import ObjectKey, ObjectType
from .membership import Membership

log = logging.getLogger(__name__)

SHARD_LABEL = "shellac.varnish/shard"
_CLAIMS_AT_ONCE = 4


def shard_of(body: Body) -> str:
    return (body["metadata"].get("labels") or {}).get(SHARD_LABEL, "")


def choose_shard(key: ObjectKey, members: Iterable[str]) -> str:
    return max(members, key=lambda member: hashlib.sha256(f"{member} {key}".encode()).digest())


class Sharding:
    def __init__(
        self, client: Client, membership: Membership, types: Collection[ObjectType], namespaces: list[str]
    ) -> None:
        self._client, self._membership, self._namespaces = client, membership, namespaces
        self._types = {each.kind: each for each in types}
        self._unclaimed: asyncio.Queue[tuple[ObjectType, Body]] = asyncio.Queue()
        self._members_changed = asyncio.Event()
        self._dead: set[str] = {""}

    def rightful_shard(self, kind: str, body: Body) -> str:
        key = ObjectKey.of(kind, body)
        for owner in body["metadata"].get("ownerReferences") or []:
            # A resource that another resource owns stays with it, where its owner's replica can see it drift.
            if owner.get("controller") and owner["kind"] in self._types:
                key = ObjectKey(owner["kind"], key.namespace, owner["name"])
        return choose_shard(key, self._membership.members)

    async def relabel(self, object_type: ObjectType, body: Body, shard: str) -> Body:
        """Move an object to a shard, unless it has changed since `body` was read."""
        metadata = body["metadata"]
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"], "labels": {SHARD_LABEL: shard}}}
        path = object_type.path(metadata.get("namespace", ""), metadata["name"])
        return await self._client.request("PATCH", path, patch, content_type=MERGE_PATCH)

    def members_changed(self) -> None:
        self._members_changed.set()

    async def claim_forever(self) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(_CLAIMS_AT_ONCE):
                group.create_task(self._claim_from_queue())
            while True:
                self._members_changed.clear()
                selector = f"{SHARD_LABEL} notin ({','.join(sorted(self._membership.members))})"
                watches = [
                    group.create_task(
                        follow_metadata(
                            self._client, each.path(namespace), selector, functools.partial(self._seen, each)
                        )
                    )
                    for each in self._types.values()
                    for namespace in self._namespaces or [""]
                ]
                await self._members_changed.wait()
                for watch in watches:
                    watch.cancel()

    def _seen(self, object_type: ObjectType, body: Body, deleted: bool = False) -> None:
        if not deleted:
            self._unclaimed.put_nowait((object_type, body))

    async def _claim_from_queue(self) -> None:
        while True:
            object_type, body = await self._unclaimed.get()
            try:
                await self._claim(object_type, body)
            except ApiError as error:
                # After a conflict the watch brings the newer version, if that is still unclaimed.
                if error.status not in (404, 409):
                    log.warning("cannot claim %s: %s", ObjectKey.of(object_type.kind, body), error)
                    asyncio.get_running_loop().call_later(max(5, error.retry_after), self._seen, object_type, body)

    async def _claim(self, object_type: ObjectType, body: Body) -> None:
        membership, previous = self._membership, shard_of(body)
        if previous not in self._dead:
            # The label may name a replica that joined a moment ago.
            await membership.refresh()
            if previous in membership.members:
                return
            self._dead.add(previous)
        if self.rightful_shard(object_type.kind, body) == membership.shard:
            await self.relabel(object_type, body, membership.shard)
