"""`invalidation.onWrite`: purge what a write has changed before its client sees the response (RFC 9111, 4.4).

The VCL passes each write here. It goes straight back to varnishd under the client's own address, so that the user's VCL
treats it as any other. The agent reads the two heads, and only copies the bodies. aiohttp could not send the
PROXY header that carries the address.
"""

import asyncio
import contextlib
import logging
import re
from urllib.parse import urljoin, urlsplit

from _shellac.contracts import ports
from _shellac.invalidation.model import Invalidation, bare_host

from ..tasks import spawn
from .dispatcher import Dispatcher

log = logging.getLogger(__name__)

LARGEST_HEAD = 1 << 20
_ADDRESSES = re.compile(r"\r\nshellac-addresses: ([^\r]*)")
_BROKEN = (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError)


def changed_urls(request: str, response: str) -> list[tuple[str, str]]:
    """The host and path of each URL that a write has made stale, from the heads of its request and its response."""
    if response[9:10] not in ("2", "3"):
        return []
    host, target = bare_host(_header(request, "host")), request.split(" ")[1]
    urls = [target] if target.startswith("/") else []
    for reference in filter(None, (_header(response, name) for name in ("location", "content-location"))):
        with contextlib.suppress(ValueError):  # it is no URL
            url = urlsplit(urljoin(f"http://{host}{target}", reference))
            if url.scheme in ("http", "https") and bare_host(url.netloc) == host:
                urls.append((url.path or "/") + (f"?{url.query}" if url.query else ""))
    return [(host, url) for url in dict.fromkeys(urls)] if host else []


def _header(head: str, name: str) -> str:
    found = re.search(rf"\r\n{name}:[ \t]*([^\r]*)", head, re.IGNORECASE)
    return found[1].rstrip(" \t") if found else ""


class Writes:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One connection from varnishd, with one request."""
        with contextlib.closing(writer), contextlib.suppress(*_BROKEN):
            request = await _head(reader)
            if not (addresses := _ADDRESSES.search(request)):  # the backend's probe
                return writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            greeting = f"PROXY TCP{6 if ':' in addresses[1] else 4} {addresses[1]}\r\n"
            answers, varnish = await asyncio.open_connection(ports.LOOPBACK, ports.WRITE_FROM_AGENT, limit=LARGEST_HEAD)
            varnish.write((greeting + _ADDRESSES.sub("", request)).encode("latin-1"))
            upload = spawn(_upload(reader, varnish))
            try:
                response = await _head(answers)
                if urls := changed_urls(request, response):
                    await self._purge(urls)
                writer.write(response.encode("latin-1"))
                await _copy(answers, writer)
            finally:
                upload.cancel()
                varnish.close()

    async def _purge(self, urls: list[tuple[str, str]]) -> None:
        """The write has happened, so its client gets the response whatever comes of this."""
        outcome = await self._dispatcher.outcome_of(Invalidation("purge", urls=urls))
        if outcome.status != 200:
            log.warning(
                "the purge after a write to %s got %d, so a pod may serve the old page", urls[0][1], outcome.status
            )


async def _head(reader: asyncio.StreamReader) -> str:
    return (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(1 << 16):
        writer.write(data)
        await writer.drain()


async def _upload(reader: asyncio.StreamReader, varnish: asyncio.StreamWriter) -> None:
    """The end of the input means that the client has gone."""
    with contextlib.suppress(*_BROKEN, RuntimeError):  # uvloop's error for a connection that is closed
        await _copy(reader, varnish)
        varnish.write_eof()
