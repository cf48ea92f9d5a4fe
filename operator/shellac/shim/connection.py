"""The shim's connection to the API server. It logs in as the playbooks do, and kopf gets a session of it."""

import asyncio
import logging
from collections.abc import Callable

import aiohttp
import kopf
from _shellac.cluster.access.server import Access
from _shellac.contracts.errors import ClusterError

from ..kube.client import ApiError, Body, Client, Page, WatchEvent, refusal

log = logging.getLogger(__name__)


def connect() -> Client:
    access = Access(say=log.info)
    if access.proxy and not access.proxy.startswith("http"):
        raise ClusterError("the operator cannot use a SOCKS proxy")
    return Client(access.host, access.tls, access.headers, "shellac-shim", access.proxy, access.server_name)


def kopf_session(client: Client) -> kopf.AiohttpSession:
    session = client.new_session(raise_for_status=_reject_foreign_answer)
    return kopf.AiohttpSession(server=client.server, aiohttp_session=session)


async def follow_metadata(
    client: Client,
    path: str,
    selector: str,
    on_change: Callable[[Body, bool], None],
    on_listed: Callable[[], None] = lambda: None,
) -> None:
    """Call `on_change(object, deleted)` for what exists and for every change, until cancelled.

    Changes can be missed between two lists, so `on_listed` is called after each.
    """
    async for event in client.follow(path, {"labelSelector": selector}, metadata=True, seconds=300, longest_pause=10):
        match event:
            case Page(items, is_last=is_last):
                for item in items:
                    on_change(item, False)
                if is_last:
                    on_listed()
            case WatchEvent(body, deleted):
                on_change(body, deleted)
            case ApiError(status=status):
                # A 404 is for a type whose CRD is not installed.
                log.log(logging.DEBUG if status == 404 else logging.WARNING, "cannot watch %s: %s", path, event)


async def _reject_foreign_answer(response: aiohttp.ClientResponse) -> None:
    """kopf retries after a broken connection. It would take a proxy's 404 at its word, and stop at a page of HTML."""
    if response.status >= 300:
        if (error := await refusal(response)).retry_after or not error.status:
            await asyncio.sleep(error.retry_after)
            raise aiohttp.ClientConnectionError(str(error))
    elif response.content_type != "application/json":
        response.close()
        raise aiohttp.ClientConnectionError(f"the answer is {response.content_type}, not JSON")
