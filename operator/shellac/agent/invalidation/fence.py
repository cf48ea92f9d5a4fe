"""The record, in a ConfigMap, of invalidations that some pod missed.

A pod that reaches no majority of its peers may go on caching while the API server shows that it has missed none.
"""

from __future__ import annotations

import asyncio
import time

from ...kube.client import MERGE_PATCH, Body, Client
from ..kube.discovery import cache_pods
from ..kube.endpoints import SERVICE_LABEL
from ..kube.watch import collection_path
from ..settings import Settings
from . import timing
from .journal import SEQ, Vector

_TIMEOUT = 2.0


class Fence:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._path = f"{collection_path('configmaps', settings.namespace)}/{settings.cache}-fence"
        self._expired: list[str] = []

    async def raise_to(self, origin: str, seq: int) -> None:
        """Raises ApiError. The number is in the key, so a write that was given up and lands late lowers nothing."""
        data = dict.fromkeys(self._expired) | {f"{origin}_{seq}": f"{time.time():.0f}"}
        record = await self._client.request(
            "PATCH", self._path, {"data": data}, content_type=MERGE_PATCH, timeout=_TIMEOUT
        )
        current = {f"{name}_{position[SEQ]}" for name, position in _vector(record).items()}
        self._expired = [key for key in record["data"] if key not in current]

    async def read(self) -> Vector | None:
        """None if this pod is not Ready in the list, for then its peers may have stopped waiting for it."""
        slices = collection_path("endpointslices", self._settings.namespace)
        selector = {"labelSelector": f"{SERVICE_LABEL}={self._settings.cache}"}
        record, listing = await asyncio.gather(
            self._client.request("GET", self._path, timeout=_TIMEOUT), self._client.items(slices, selector, _TIMEOUT)
        )
        pods = cache_pods(listing, self._settings)
        listed = any(pod.serving and pod.endpoint.address == self._settings.address for pod in pods)
        return _vector(record) if listed else None


def _vector(record: Body) -> Vector:
    vector: Vector = {}
    for key, written in (record.get("data") or {}).items():
        origin, _, seq = key.rpartition("_")
        if seq.isdecimal() and written.isdecimal() and int(written) > time.time() - timing.ADVERTISED:
            vector[origin] = max(vector.get(origin, []), [int(seq), int(written), 0])
    return vector
