"""The shim's own calls to the API server: single requests, and watches of metadata alone.

kopf does the watches of whole objects, but it has one fixed selector for each type and no public client. The
credentials come from kopf's login functions, so both use the same ones.
"""

from __future__ import annotations

import asyncio
import dataclasses
import json
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import kopf

log = logging.getLogger(__name__)

Body = dict[str, Any]
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_TOKEN_REREAD_SECONDS = 60
_WATCH_SECONDS = 300


class ApiError(Exception):
    """A refusal by the API server, or with status 0 a failure to reach it."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def login() -> kopf.ConnectionInfo:
    settings = kopf.OperatorSettings()
    if info := kopf.login_with_kubeconfig(settings=settings):
        return info
    if info := kopf.login_with_service_account(settings=settings):
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
        # By address, so that the operator works while the cluster's DNS does not.
        return dataclasses.replace(info, server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}")
    raise kopf.LoginError("no credentials: set KUBECONFIG, or run in a pod with a service account")


class Api:
    def __init__(self) -> None:
        self._info = login()
        self._logged_in = time.monotonic()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._info.as_ssl_context(), limit=0),
            headers={"User-Agent": "shellac-operator"},
            read_bufsize=2**20,
        )

    async def close(self) -> None:
        await self._session.close()

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        content_type: str = "application/json",
        accept: str = "application/json",
        params: dict[str, str] | None = None,
        timeout: float = 30,
    ) -> Body:
        try:
            async with self._session.request(
                method,
                self._info.server.rstrip("/") + path,
                data=None if body is None else json.dumps(body),
                params={**(params or {}), **({} if method in ("GET", "DELETE") else {"fieldManager": "shellac-shim"})},
                headers={**self._credentials(), "Content-Type": content_type, "Accept": accept},
                timeout=aiohttp.ClientTimeout(total=timeout),
            ) as response:
                await _raise_for_status(response)
                return await response.json()
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, f"{method} {path}: {error or 'no answer in time'}") from error

    async def find(self, path: str, *, metadata: bool = False) -> Body | None:
        try:
            return await self.request("GET", path, accept=_METADATA if metadata else "application/json")
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def list_metadata(self, path: str, selector: str) -> AsyncIterator[Body]:
        """Yield the pages of a list."""
        params = {"labelSelector": selector, "limit": "500"}
        while True:
            page = await self.request("GET", path, accept=_METADATA_LIST, params=params)
            page["items"] = page.get("items") or []
            yield page
            if not page["metadata"].get("continue"):
                return
            params["continue"] = page["metadata"]["continue"]

    async def follow_metadata(
        self,
        path: str,
        selector: str,
        on_change: Callable[[Body, bool], None],
        on_listed: Callable[[], None] = lambda: None,
    ) -> None:
        """Call `on_change(object, deleted)` for what exists and for every change, until cancelled.

        Changes can be missed between two lists, so `on_listed` is called after each.
        """
        delay = 1.0
        while True:
            try:
                async for page in self.list_metadata(path, selector):
                    for item in page["items"]:
                        on_change(item, False)
                on_listed()
                delay = 1.0
                await self._watch(path, selector, page["metadata"]["resourceVersion"], on_change)
            except (ApiError, aiohttp.ClientError, TimeoutError) as error:
                not_installed = isinstance(error, ApiError) and error.status == 404
                log.log(logging.DEBUG if not_installed else logging.WARNING, "cannot watch %s: %s", path, error)
                await asyncio.sleep(delay)
                delay = min(delay * 2, 10)

    async def _watch(self, path: str, selector: str, version: str, on_change: Callable[[Body, bool], None]) -> None:
        params = {"watch": "1", "labelSelector": selector, "allowWatchBookmarks": "1"}
        while True:
            async with self._session.get(
                self._info.server.rstrip("/") + path,
                params={**params, "resourceVersion": version, "timeoutSeconds": str(_WATCH_SECONDS)},
                headers={**self._credentials(), "Accept": _METADATA},
                timeout=aiohttp.ClientTimeout(total=_WATCH_SECONDS + 30, sock_connect=10),
            ) as response:
                await _raise_for_status(response)
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        return
                    version = event["object"]["metadata"]["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        on_change(event["object"], event["type"] == "DELETED")

    def _credentials(self) -> dict[str, str]:
        # kubelet replaces a service account's token about once an hour.
        if time.monotonic() - self._logged_in > _TOKEN_REREAD_SECONDS:
            self._info, self._logged_in = login(), time.monotonic()
        return self._info.as_http_headers()


async def _raise_for_status(response: aiohttp.ClientResponse) -> None:
    if response.status < 400:
        return
    text = await response.text()
    try:
        message = json.loads(text)["message"]
    except (ValueError, KeyError, TypeError):
        message = text.strip()[:200]
    raise ApiError(response.status, message)
