"""Which replicas are alive: each holds one Lease, whose name is the name of its shard.

No clock is compared between machines. A replica deletes a Lease that it has seen unchanged for the whole duration,
and trusts its own for two thirds of that, counted from before the request that confirmed it. The name of a deleted
Lease is never used again, so whoever takes over has to relabel, and that fences the old holder.

A replica that is alone confirms its Lease by reading it: a newcomer's count cannot start before that read. So a lone
operator at rest writes nothing. A Lease that was released by a clean stop passes to the next replica that starts, if
no other was there to divide its share, and then nothing needs a new label.
"""

import asyncio
import contextlib
import logging
import os
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ...kube.client import ApiError, Body, Client
from ..connection import follow_metadata
from ..kinds import ObjectType

log = logging.getLogger(__name__)

_LEASES = ObjectType("coordination.k8s.io/v1", "Lease", "leases")
_RING_LABEL = "shellac.varnish/ring"
_TRUSTED_PART = 2 / 3
_CHECKS_PER_DURATION = 5


class LeaseLostError(Exception):
    """Another replica took this one for dead."""


class Membership:
    def __init__(self, client: Client, namespace: str, identity: str, duration: int, trusted_until: Path) -> None:
        """The file `trusted_until` tells playbooks for how long this replica may write."""
        self.shard = ""
        self.members: frozenset[str] = frozenset()
        self.listeners: list[Callable[[], None]] = []
        self._client, self._namespace, self._identity = client, namespace, identity
        self._duration, self._trust_file = duration, trusted_until
        self._trusted_until = 0.0
        self._renewed = 0.0
        self._expiries: dict[str, tuple[str, float]] = {}
        self._refreshing = asyncio.Lock()

    @property
    def holds_lease(self) -> bool:
        return time.monotonic() < self._trusted_until

    async def join(self) -> None:
        for lease in await self._list():
            # The same identity is the same pod, whose earlier container has ended.
            if lease["spec"].get("holderIdentity", "") in ("", self._identity):
                with contextlib.suppress(ApiError):
                    await self._write(lease, self._identity)
                    self.shard = lease["metadata"]["name"]
                    break
        else:
            self.shard = f"shard-{secrets.token_hex(5)}"
            metadata = {"name": self.shard, "labels": {_RING_LABEL: "operator"}}
            await self._client.request(
                "POST", _LEASES.path(self._namespace), {"metadata": metadata, "spec": self._spec(self._identity)}
            )
        await self.refresh()

    async def keep(self) -> None:
        """Keep this replica's Lease and follow the others', until cancelled or LeaseLostError."""
        changed = asyncio.Event()
        path = _LEASES.path(self._namespace)
        async with asyncio.TaskGroup() as group:
            group.create_task(follow_metadata(self._client, path, _RING_LABEL, lambda *_: changed.set()))
            while True:
                changed.clear()
                pause = self._duration / _CHECKS_PER_DURATION
                try:
                    await self.refresh()
                    pause = min([pause, *(expiry - time.monotonic() for _, expiry in self._expiries.values())])
                except ApiError as error:
                    log.warning("cannot confirm the lease: %s", error)
                    pause = min(pause, max(1, error.retry_after))
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), max(pause, 0.05))

    async def refresh(self) -> None:
        async with self._refreshing:
            asked = time.monotonic()
            others = {lease["metadata"]["name"]: lease for lease in await self._list()}
            own = others.pop(self.shard, None)
            if own is None or own["spec"].get("holderIdentity") != self._identity:
                self._trust(0)
                raise LeaseLostError(f"the Lease {self._namespace}/{self.shard} is gone")
            if not self.holds_lease:
                # The API server may have been unreachable for everyone: give the others a whole duration again.
                self._expiries.clear()
            if not others:
                self._trust(asked + self._duration * _TRUSTED_PART)
            elif asked - self._renewed >= self._duration / _CHECKS_PER_DURATION * 0.9:
                await self._write(own, self._identity)
                self._renewed = asked
                self._trust(asked + self._duration * _TRUSTED_PART)
            alive = {name for name, lease in others.items() if await self._is_alive(lease)}
            self._expiries = {name: seen for name, seen in self._expiries.items() if name in alive}
            if (members := frozenset({self.shard, *alive})) != self.members:
                self.members = members
                log.info("the shards are %s", ", ".join(sorted(members)), extra={"shards": len(members)})
                for listener in self.listeners:
                    listener()

    async def leave(self) -> None:
        """Release the Lease. Every run must have ended."""
        self._trust(0)
        lease = await self._client.find(_LEASES.path(self._namespace, self.shard)) if self.shard else None
        if lease and lease["spec"].get("holderIdentity") == self._identity:
            await self._write(lease, "")

    async def _is_alive(self, lease: Body) -> bool:
        """Say whether another replica counts, and delete its Lease when it does not."""
        name, version = lease["metadata"]["name"], lease["metadata"]["resourceVersion"]
        if self._expiries.get(name, ("", 0))[0] != version:
            duration = lease["spec"].get("leaseDurationSeconds", self._duration)
            self._expiries[name] = (version, time.monotonic() + duration)
        if lease["spec"].get("holderIdentity") and time.monotonic() < self._expiries[name][1]:
            return True
        try:
            options = {"preconditions": {"resourceVersion": version}}
            await self._client.request("DELETE", _LEASES.path(self._namespace, name), options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            return error.status == 409
        return False

    async def _list(self) -> list[Body]:
        path, params = _LEASES.path(self._namespace), {"labelSelector": _RING_LABEL}
        return await self._client.items(path, params, self._duration / 3)

    async def _write(self, lease: Body, holder: str) -> None:
        path = _LEASES.path(self._namespace, lease["metadata"]["name"])
        await self._client.request("PUT", path, {**lease, "spec": self._spec(holder)}, timeout=self._duration / 3)

    def _spec(self, holder: str) -> Body:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"holderIdentity": holder, "leaseDurationSeconds": self._duration, "renewTime": now}

    def _trust(self, until: float) -> None:
        self._trusted_until = until
        draft = self._trust_file.with_suffix(".draft")
        draft.write_text(repr(until))
        os.replace(draft, self._trust_file)
