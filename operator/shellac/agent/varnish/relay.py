"""Requests that the agent sends to its own Varnish as an ordinary client."""

import asyncio
from collections.abc import Mapping

import aiohttp
from _shellac.contracts import ports
from yarl import URL

_LONGEST_HEADER = 1 << 20
_FETCH_SECONDS = 30


async def relay(request: str, timeout: float) -> int:
    """Repeats a client's request byte for byte, which has to say `Connection: close`. Gives the status, or 0."""
    try:
        async with asyncio.timeout(timeout):
            # aiohttp would send the target and the headers as UTF-8.
            reader, writer = await asyncio.open_connection(ports.LOOPBACK, ports.RELAY)
            try:
                writer.write(request.encode("latin-1"))
                status = int((await reader.readline())[9:12])
                while await reader.read(1 << 16):
                    pass
                return status
            finally:
                writer.close()
    except (OSError, ValueError):
        return 0


async def fetch(host: str, url: str, more_headers: Mapping[str, str] | None = None) -> tuple[int, str]:
    """The status of a GET once its body has been read, or 0, and its Vary. `url` has a character for each byte."""
    path = url.encode("latin-1").decode(errors="replace")
    target = URL.build(scheme="http", host=ports.LOOPBACK, port=ports.RELAY, path=path, encoded=True)
    headers = {"Host": host, "Accept-Encoding": "gzip"}
    headers |= {name: value.encode("latin-1").decode(errors="replace") for name, value in (more_headers or {}).items()}
    session = aiohttp.ClientSession(
        skip_auto_headers=("Accept", "User-Agent"),
        auto_decompress=False,
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
    )
    try:
        async with (
            session,
            asyncio.timeout(_FETCH_SECONDS),
            session.get(target, headers=headers, allow_redirects=False) as reply,
        ):
            async for _ in reply.content.iter_any():
                pass
            return reply.status, ", ".join(reply.headers.getall("Vary", ()))
    except (aiohttp.ClientError, OSError, ValueError):
        return 0, ""
