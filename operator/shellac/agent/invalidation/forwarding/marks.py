"""The agents that owe a target something, in NAME-owed. It tells new pods what was lost with all the old ones."""

import time
from collections.abc import Collection

from _shellac.contracts.names import OWED_MAP

from ....kube.client import MERGE_PATCH, Client
from ...kube.watch import collection_path
from ...settings import Settings

_TIMEOUT = 2.0
_READ_EVERY = 5.0

Mark = tuple[str, str]  # the target's name and the agent's


class Marks:
    def __init__(self, client: Client, settings: Settings) -> None:
        self.stored: set[Mark] = set()
        self._client, self._read_at = client, float("-inf")
        self._path = f"{collection_path('configmaps', settings.namespace)}/{settings.cache}{OWED_MAP}"

    async def update(self, add: Collection[Mark], remove: Collection[Mark]) -> None:
        """Raises ApiError."""
        change = dict.fromkeys(map("_".join, remove)) | dict.fromkeys(map("_".join, add), f"{time.time():.0f}")
        if change:
            found = await self._client.request(
                "PATCH", self._path, {"data": change}, content_type=MERGE_PATCH, timeout=_TIMEOUT
            )
        elif time.monotonic() > self._read_at + _READ_EVERY:
            found = await self._client.request("GET", self._path, timeout=_TIMEOUT)
        else:
            return
        self._read_at = time.monotonic()
        self.stored = {
            (target, origin) for target, _, origin in (key.partition("_") for key in found.get("data") or ())
        }
