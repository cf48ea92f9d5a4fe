"""The record, in a ConfigMap, of invalidations that some pod missed.

A pod that reaches no majority of its peers may go on caching while the API server shows that it has missed none. An
empty record proves that only if nobody has emptied it, so each pod compares it with a version that it knows.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

from _shellac.contracts.frames import SEQ, Vector

from ...kube.client import MERGE_PATCH, ApiError, Body, Client
from ..kube.discovery import cache_pods
from ..kube.endpoints import SERVICE_LABEL, Listed
from ..kube.watch import collection_path
from ..settings import Settings
from . import timing

_TIMEOUT = 2.0


@dataclass(frozen=True)
class _Version:
    uid: str
    number: str
    vector: Vector
    seen: float

    @classmethod
    def of(cls, record: Body) -> _Version:
        return cls(record["metadata"]["uid"], record["metadata"]["resourceVersion"], _vector(record), time.time())


class Fence:
    def __init__(self, client: Client, settings: Settings, origin: str) -> None:
        self._client = client
        self._settings = settings
        self._origin = origin
        self._path = f"{collection_path('configmaps', settings.namespace)}/{settings.cache}-fence"
        self._expired: list[str] = []
        self._latest: _Version | None = None
        self._known: _Version | None = None  # from before a majority last answered

    async def raise_to(self, seq: int) -> None:
        """Raises ApiError. The number is in the key, so a write that was given up and lands late lowers nothing."""
        change = {"data": dict.fromkeys(self._expired) | {f"{self._origin}_{seq}": f"{time.time():.0f}"}}
        record = await self._patch_if_unchanged(change) or await self._patch(change)
        current = {f"{name}_{position[SEQ]}" for name, position in _vector(record).items()}
        self._expired = [key for key in record["data"] if key not in current]

    async def look(self) -> _Version:
        """Raises ApiError."""
        self._latest = _Version.of(await self._client.request("GET", self._path, timeout=_TIMEOUT))
        return self._latest

    def caught_up(self, since: float) -> None:
        """A majority has answered a question from this time, so no entry from before it matters any more."""
        if self._latest and self._latest.seen < since:
            self._known = self._latest

    async def read(self) -> tuple[Vector, bool]:
        """The record, and whether it is all that there is to know. Raises ApiError."""
        version, pods = await asyncio.gather(self.look(), self.list_pods())
        # The peers of a pod that is not Ready in the list may have stopped waiting for it.
        listed = any(pod.serving and pod.endpoint.address == self._settings.address for pod in pods)
        return version.vector, listed and self._is_intact(version)

    async def list_pods(self) -> list[Listed]:
        """As they are now, unlike a watch that may have died in silence. Raises ApiError."""
        slices = collection_path("endpointslices", self._settings.namespace)
        selector = {"labelSelector": f"{SERVICE_LABEL}={self._settings.cache}"}
        return cache_pods(await self._client.items(slices, selector, _TIMEOUT), self._settings)

    def _is_intact(self, version: _Version) -> bool:
        """A change that no other pod's entry explains may have removed one."""
        if not (known := self._known) or known.uid != version.uid:
            return False
        others = (origin for origin in version.vector if origin != self._origin)
        grown = any(version.vector[origin][SEQ] > known.vector.get(origin, [0])[SEQ] for origin in others)
        return known.number == version.number or grown

    async def _patch_if_unchanged(self, change: Body) -> Body | None:
        """So this pod's own entries do not make it doubt the record."""
        if not self._known:
            return None
        try:
            record = await self._patch(change | {"metadata": {"resourceVersion": self._known.number}})
        except ApiError as error:
            if error.status != 409:
                raise
            return None
        self._known = self._latest = _Version.of(record)
        return record

    async def _patch(self, change: Body) -> Body:
        record = await self._client.request("PATCH", self._path, change, content_type=MERGE_PATCH, timeout=_TIMEOUT)
        self._latest = _Version.of(record)
        return dict(record)


def _vector(record: Body) -> Vector:
    vector: Vector = {}
    for key, written in (record.get("data") or {}).items():
        origin, _, seq = key.rpartition("_")
        if seq.isdecimal() and written.isdecimal() and int(written) > time.time() - timing.ADVERTISED:
            vector[origin] = max(vector.get(origin, []), [int(seq), int(written), 0])
    return vector
