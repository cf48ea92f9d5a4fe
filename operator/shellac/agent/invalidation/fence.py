"""The record, in a ConfigMap, of invalidations that some pod missed.

A pod that reaches no majority of its peers may go on caching while the API server shows that it has missed none.
"""

from __future__ import annotations

import asyncio
import time

from ..kube.client import Client, Object, collection_path
from ..kube.discovery import cache_pods
from ..kube.endpoints import SERVICE_LABEL
from ..settings import Settings
from . import timing
from .journal import Vector

_TIMEOUT = 2.0


class Fence:
    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._path = f"{collection_path('configmaps', settings.namespace)}/{settings.cache}-fence"
        self._expired: list[str] = []

    async def raise_to(self, origin: str, seq: int) -> None:
        """Raises ApiError."""
        data = dict.fromkeys(self._expired) | {origin: f"{seq} {time.time():.0f}"}
        record = await self._client.patch(self._path, {"data": data}, _TIMEOUT)
        self._expired = [key for key in record["data"] if key not in _vector(record)]

    async def read(self) -> Vector | None:
        """None if this pod is not Ready in the list, for then its peers may have stopped waiting for it."""
        slices = collection_path("endpointslices", self._settings.namespace)
        selector = {"labelSelector": f"{SERVICE_LABEL}={self._settings.cache}"}
        record, listing = await asyncio.gather(
            self._client.get(self._path, timeout=_TIMEOUT), self._client.get(slices, selector, _TIMEOUT)
        )
        pods = cache_pods(listing["items"], self._settings)
        listed = any(pod.serving and pod.endpoint.address == self._settings.address for pod in pods)
        return _vector(record) if listed else None


def _vector(record: Object) -> Vector:
    entries = ((origin, text.split()) for origin, text in (record.get("data") or {}).items())
    return {
        origin: [int(words[0]), int(words[1]), 0]
        for origin, words in entries
        if len(words) == 2 and "".join(words).isdecimal() and int(words[1]) > time.time() - timing.ADVERTISED
    }
