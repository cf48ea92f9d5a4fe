"""As much of the Kubernetes API as the agent needs. The official client would take most of its memory."""

from __future__ import annotations

import asyncio
import json
import logging
import random
import ssl
import time
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp

from ..settings import SERVICE_ACCOUNT, Settings
from ..tasks import spawn

log = logging.getLogger(__name__)

Object = dict[str, Any]
_WATCH_SECONDS = 50  # a connection that died in silence is noticed this late at most
_LONGEST_PAUSE = 2.0


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status  # 0: no answer


class Client:
    def __init__(self, settings: Settings) -> None:
        self._token_file = SERVICE_ACCOUNT / "token"
        context = ssl.create_default_context(cafile=SERVICE_ACCOUNT / "ca.crt")
        self._session = aiohttp.ClientSession(settings.api_server, connector=aiohttp.TCPConnector(ssl=context))

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str, params: Mapping[str, str] | None = None, timeout: float = 10) -> Object:
        return await self._call("GET", path, timeout, params=params, headers=self._headers())

    async def patch(self, path: str, patch: Object, timeout: float) -> Object:
        headers = self._headers() | {"Content-Type": "application/merge-patch+json"}
        params = {"fieldManager": "shellac-agent"}
        return await self._call("PATCH", path, timeout, data=json.dumps(patch), headers=headers, params=params)

    async def watch(self, path: str, params: Mapping[str, str], on_event: Callable[[Object], None]) -> None:
        """Returns when the server ends the watch."""
        params = {**params, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        timeout = aiohttp.ClientTimeout(total=_WATCH_SECONDS + 5, sock_connect=3)
        try:
            async with self._session.get(path, params=params, headers=self._headers(), timeout=timeout) as response:
                await _check(response)
                rest = b""
                async for data in response.content.iter_any():
                    *lines, rest = (rest + data).split(b"\n")
                    for line in lines:
                        on_event(json.loads(line))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _unanswered(error) from None

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._token_file.read_text().strip()}"}  # kubelet renews the file

    async def _call(self, method: str, path: str, seconds: float, **options: Any) -> Object:
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=3)
        try:
            async with self._session.request(method, path, timeout=timeout, **options) as response:
                await _check(response)
                return dict(await response.json())
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _unanswered(error) from None


def _unanswered(error: Exception) -> ApiError:
    return ApiError(0, f"the API server does not answer: {str(error) or type(error).__name__}")


async def _check(response: aiohttp.ClientResponse) -> None:
    if response.status >= 400:
        raise ApiError(response.status, str((await response.json(content_type=None)).get("message", response.reason)))


def collection_path(resource: str, namespace: str) -> str:
    group = "/apis/discovery.k8s.io/v1" if resource == "endpointslices" else "/api/v1"
    return f"{group}/namespaces/{namespace}/{resource}"


class Watch:
    """A live copy of a namespace's objects of one kind, or of the one with a given name."""

    def __init__(self, client: Client, path: str, name: str, on_change: Callable[[], None]) -> None:
        self.items: dict[str, Object] = {}
        self.listed = False
        self.error: ApiError | None = None
        self._client = client
        self._path = path
        self._params = {"fieldSelector": f"metadata.name={name}"} if name else {}
        self._on_change = on_change
        self._version = ""
        self._granted_by = time.monotonic() + 3
        self._task = spawn(self._follow())

    @property
    def answered(self) -> bool:
        """A refusal counts only after a moment: the permission may have been granted just now."""
        return self.listed or bool(self.error and (self.error.status != 403 or time.monotonic() > self._granted_by))

    def stop(self) -> None:
        self._task.cancel()

    async def _follow(self) -> None:
        pause = 0.1
        while True:
            try:
                if not self._version:
                    await self._list()
                await self._client.watch(self._path, self._params | {"resourceVersion": self._version}, self._on_event)
                pause = 0.1
            except ApiError as error:
                self._version = ""
                if error.status != 410:  # an expired watch only needs a new list
                    self._failed(error)
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(pause * 2, _LONGEST_PAUSE)

    def _failed(self, error: ApiError) -> None:
        known, self.error = self.error and self.error.status == error.status, error
        if not known:
            log.warning("cannot watch %s: %s", self._path, error)
            self._on_change()

    async def _list(self) -> None:
        listing = await self._client.get(self._path, self._params)
        self.items = {item["metadata"]["name"]: _trimmed(item) for item in listing["items"]}
        self._version, self.listed, self.error = listing["metadata"]["resourceVersion"], True, None
        self._on_change()

    def _on_event(self, event: Object) -> None:
        item = event["object"]
        if event["type"] == "ERROR":
            raise ApiError(item.get("code", 0), item.get("message", ""))
        self._version = item["metadata"]["resourceVersion"]
        if event["type"] == "BOOKMARK":
            return
        if event["type"] == "DELETED":
            self.items.pop(item["metadata"]["name"], None)
        else:
            self.items[item["metadata"]["name"]] = _trimmed(item)
        self._on_change()


def _trimmed(item: Object) -> Object:
    item["metadata"].pop("managedFields", None)
    item["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return item
