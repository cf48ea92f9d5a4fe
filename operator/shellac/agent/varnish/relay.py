"""Requests that the agent sends to its own Varnish as an ordinary client."""

from __future__ import annotations

import asyncio

from _shellac.contracts import ports


async def relay(request: str, timeout: float) -> int:
    """The response's status once it has been read to its end, or 0. The request has to say `Connection: close`."""
    try:
        async with asyncio.timeout(timeout):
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


async def fetch(host: str, url: str, timeout: float = 30, scheme: str = "") -> int:
    forwarded = f"X-Forwarded-Proto: {scheme}\r\n" if scheme == "https" else ""
    request = f"GET {url} HTTP/1.1\r\nHost: {host}\r\n{forwarded}Accept-Encoding: gzip\r\nConnection: close\r\n\r\n"
    return await relay(request, timeout)
