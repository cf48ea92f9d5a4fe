"""The shim's two connections to the API server: kopf's, and its own for single requests and watches of metadata.

kopf watches whole objects, but it has one fixed selector for each type and no public client. Both connections get
their credentials from kopf's login functions.
"""

import dataclasses
import logging
import os
import time
from collections.abc import Callable

import aiohttp
import kopf
from _shellac.cluster.trust import like_kubectl

from ..kube.client import ApiError, Body, Client, Page, WatchEvent, refusal

log = logging.getLogger(__name__)

_TOKEN_REREAD_SECONDS = 60


def connect() -> Client:
    info, read_at = _login(), time.monotonic()

    def credentials() -> dict[str, str]:
        nonlocal info, read_at
        # kubelet replaces a service account's token about once an hour.
        if time.monotonic() - read_at > _TOKEN_REREAD_SECONDS:
            info, read_at = _login(), time.monotonic()
        return info.as_http_headers()

    return Client(info.server, info.as_ssl_context(), credentials, "shellac-shim")


def kopf_session() -> kopf.AiohttpSession:
    info = _login()
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=like_kubectl(info.as_ssl_context()), limit=0),
        headers=info.as_http_headers(),
        proxy=info.proxy_url,
        raise_for_status=_reject_foreign_answer,
    )
    return kopf.AiohttpSession(server=info.server, aiohttp_session=session)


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


def _login() -> kopf.ConnectionInfo:
    settings = kopf.OperatorSettings()
    if info := kopf.login_with_kubeconfig(settings=settings):
        return info
    if info := kopf.login_with_service_account(settings=settings):
        host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
        # By address, so that the operator works while the cluster's DNS does not.
        return dataclasses.replace(info, server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}")
    raise kopf.LoginError("no credentials: set KUBECONFIG, or run in a pod with a service account")


async def _reject_foreign_answer(response: aiohttp.ClientResponse) -> None:
    """kopf retries after a broken connection. It would take a proxy's 404 at its word, and stop at a page of HTML."""
    if response.status >= 300:
        if not (error := await refusal(response)).status:
            raise aiohttp.ClientConnectionError(str(error))
    elif response.content_type != "application/json":
        response.close()
        raise aiohttp.ClientConnectionError(f"the answer is {response.content_type}, not JSON")
