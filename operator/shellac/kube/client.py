"""As much of the Kubernetes API as the agent and the shim need. The official client would take 18 MB in each pod.

A load balancer or a proxy may stand in front of the API server and answer in its place, with any status and any body.
Only the API server's own refusals keep their status, because callers act on them: a 404 means that an object is gone,
and a 403 that a permission was withdrawn. Every other failure is an ApiError with the status 0.
"""

import asyncio
import contextlib
import json
import random
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import aiohttp
from _shellac.cluster.access.trust import like_kubectl

Body = dict[str, Any]
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
_JSON = "application/json"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_FIRST_PAUSE = 0.1
_LONGEST_RETRY_AFTER = 300


class ApiError(Exception):
    """A refusal by the API server or, with the status 0, a failure to get its answer."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class Page(NamedTuple):
    """A part of a list."""

    items: list[Body]
    version: str
    is_first: bool
    is_last: bool


class WatchEvent(NamedTuple):
    body: Body
    deleted: bool


class Client:
    def __init__(
        self,
        server: str,
        context: ssl.SSLContext,
        credentials: Callable[[], Iterable[tuple[str, str]]],
        name: str,
        proxy: str | None = None,
        server_name: str | None = None,
    ) -> None:
        """`credentials` gives the headers for each request, since tokens are renewed. `name` is the field manager."""
        self.server, self._credentials, self._name = server.rstrip("/"), credentials, name
        self._context, self._proxy, self._server_name = like_kubectl(context), proxy, server_name
        self._session = self.new_session()

    def new_session(self, **options: Any) -> aiohttp.ClientSession:
        """One that reaches the same server, as the same user."""

        async def log_in(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
            request.headers.extend(list(self._credentials()))
            request.server_hostname = self._server_name
            return await send(request)

        connector = aiohttp.TCPConnector(ssl=self._context, limit=0)
        return aiohttp.ClientSession(connector=connector, proxy=self._proxy, middlewares=[log_in], **options)

    async def close(self) -> None:
        await self._session.close()

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        content_type: str = _JSON,
        accept: str = _JSON,
        params: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Body:
        if method not in ("GET", "DELETE"):
            params = {**(params or {}), "fieldManager": self._name}
        data = None if body is None else json.dumps(body)
        headers, deadline = {"Content-Type": content_type, "Accept": accept}, time.monotonic() + timeout
        while True:
            try:
                with _as_api_errors():
                    async with self._send(method, path, params, headers, timeout, data) as response:
                        answer = json.loads(await response.read())
                    if method != "DELETE":
                        _version(answer)
                    return dict(answer)
            except ApiError as error:
                timeout = deadline - time.monotonic() - error.retry_after
                if not error.retry_after or timeout <= 0:
                    raise
                await asyncio.sleep(error.retry_after)

    async def find(self, path: str, *, metadata: bool = False) -> Body | None:
        """The object, or only its metadata, or None if there is no such object."""
        try:
            return await self.request("GET", path, accept=_METADATA if metadata else _JSON)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def pages(
        self, path: str, params: Mapping[str, str], *, metadata: bool = False, timeout: float = 30
    ) -> AsyncIterator[Page]:
        accept, position = _METADATA_LIST if metadata else _JSON, ""
        while True:
            paging = {"limit": "500", "continue": position}
            listing = await self.request("GET", path, accept=accept, params={**params, **paging}, timeout=timeout)
            with _as_api_errors():
                items = [_named(item) for item in listing["items"] or []]
            is_first, position = not position, listing["metadata"].get("continue", "")
            yield Page(items, _version(listing), is_first, is_last=not position)
            if not position:
                return

    async def items(self, path: str, params: Mapping[str, str], timeout: float = 30) -> list[Body]:
        return [item async for page in self.pages(path, params, timeout=timeout) for item in page.items]

    async def follow(
        self, path: str, params: Mapping[str, str], *, metadata: bool = False, seconds: int, longest_pause: float
    ) -> AsyncIterator[Page | WatchEvent | ApiError]:
        """Yield a list's pages and then every change, without end. After a failure, yield that and list again.

        A server that asks for a pause gets it, and then no list: an empty last page says that the watch has resumed.

        One watch lasts for `seconds`, so a connection that died in silence is noticed that late at most.
        """
        pause, version, is_paused = _FIRST_PAUSE, "", False
        while True:
            started = time.monotonic()
            try:
                if not version:
                    async for page in self.pages(path, params, metadata=metadata, timeout=min(seconds / 5, 30)):
                        version, is_paused = page.version if page.is_last else "", False
                        yield page
                async for kind, body in self._events(path, {**params, "resourceVersion": version}, metadata, seconds):
                    version = _version(body)
                    if is_paused:
                        is_paused = False
                        yield Page([], version, is_first=False, is_last=True)
                    if kind != "BOOKMARK":
                        yield WatchEvent(body, kind == "DELETED")
            except ApiError as error:
                is_paused = bool(error.retry_after)
                version = version if is_paused else ""
                if error.status != 410:  # An expired watch only needs a new list.
                    yield error
                await asyncio.sleep(error.retry_after)
            if version and time.monotonic() - started > longest_pause:
                pause = _FIRST_PAUSE
            else:
                # A watch that ended early counts as a failure here, so that no answer makes this loop spin.
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(pause * 2, longest_pause)

    async def _events(
        self, path: str, params: Mapping[str, str], metadata: bool, seconds: int
    ) -> AsyncIterator[tuple[str, Body]]:
        params = {**params, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        with _as_api_errors():
            headers = {"Accept": _METADATA if metadata else _JSON}
            async with self._send("GET", path, params, headers, seconds + 5) as response:
                rest, opened = b"", time.monotonic()
                if response.content_type == _JSON:
                    yield "BOOKMARK", {"metadata": {"resourceVersion": params["resourceVersion"]}}
                async for data in response.content.iter_any():
                    *lines, rest = (rest + data).split(b"\n")
                    for event in map(json.loads, filter(bytes.strip, lines)):
                        kind, body = event["type"], event["object"]
                        if kind == "ERROR":
                            raise ApiError(int(body.get("code", 0)), str(body.get("message", "the watch failed")))
                        _version(body if kind == "BOOKMARK" else _named(body))
                        yield kind, body
                if rest.strip():
                    raise ValueError("the watch ended in the middle of an event")
                if not response.content.total_bytes and time.monotonic() - opened < 1:
                    raise ValueError("the watch ended at once, with no event")

    @contextlib.asynccontextmanager
    async def _send(
        self,
        method: str,
        path: str,
        params: Mapping[str, str] | None,
        headers: Mapping[str, str],
        seconds: float,
        data: str | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        async with self._session.request(
            method,
            self.server + path,
            params=params,
            data=data,
            headers={"User-Agent": self._name, **headers},
            timeout=aiohttp.ClientTimeout(total=seconds, sock_connect=3),
            allow_redirects=False,
        ) as response:
            if response.status >= 300:
                raise await refusal(response)
            yield response


async def refusal(response: aiohttp.ClientResponse) -> ApiError:
    text, pause = await response.text(errors="replace"), response.headers.get("Retry-After", "")
    retry_after = min(int(pause), _LONGEST_RETRY_AFTER) if pause.isdecimal() and response.status in (429, 503) else 0
    with contextlib.suppress(ValueError, LookupError, TypeError):
        if (answer := json.loads(text))["kind"] == "Status":
            return ApiError(response.status, str(answer["message"]), retry_after)
    words = f"{response.status} {' '.join(text.split())[:200] or response.reason}"
    # The API server refuses a path that it does not know in plain text. It sets this header on every answer.
    if "Audit-Id" in response.headers:
        return ApiError(response.status, words, retry_after)
    return ApiError(0, f"something other than the API server answered: {words}", retry_after)


@contextlib.contextmanager
def _as_api_errors() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        raise ApiError(0, f"the API server does not answer: {str(error) or type(error).__name__}") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ApiError(0, f"the answer is not one of the Kubernetes API: {type(error).__name__}: {error}") from None


def _version(body: Body) -> str:
    return str(body["metadata"]["resourceVersion"])


def _named(body: Body) -> Body:
    if not body["metadata"]["name"]:
        raise ValueError("an object has no name")
    return body
