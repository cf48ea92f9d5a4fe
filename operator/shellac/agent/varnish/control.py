"""Instructions to the VCL, as pipelined HEAD requests. Unlike admin commands they do not wait behind a compile."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from _shellac.contracts import ports

from ..tasks import keep_running, settle
from .admin import VarnishUnreachable

REFUSED = -1  # nothing listens: varnishd has no child, and so no cache
BROKEN = 0
_MOST_WAITING = 10_000


class Answer(NamedTuple):
    status: int
    head: str = ""

    def header(self, name: str) -> str:
        return self.head.partition(f"\r\n{name}: ")[2].partition("\r\n")[0].strip()


Callback = Callable[[Answer], None]


def instruction(action: str, headers: Mapping[str, str], url: str = "/", method: str = "HEAD") -> bytes:
    lines = "".join([f"{name}: {value}\r\n" for name, value in {"Host": "shellac", **headers}.items()])
    return f"{method} {url} HTTP/1.1\r\nshellac-do: {action}\r\n{lines}\r\n".encode("latin-1")


class Control(asyncio.Protocol):
    def __init__(self, *, timeout: float = 10, on_lost: Callable[[], None] = lambda: None) -> None:
        """With no answer for `timeout` seconds, or for a moment while very many wait, all instructions fail."""
        self._timeout = timeout
        self._on_lost = on_lost
        self._transport: asyncio.Transport | None = None
        self._connecting = False
        self._waiting: deque[tuple[bytes, Callback]] = deque()
        self._received = ""
        self._progress = 0.0
        self._announced_close = False

    @property
    def unanswered_for(self) -> float:
        return time.monotonic() - self._progress if self._waiting else 0

    def send(self, request: bytes, callback: Callback) -> None:
        if not self._waiting:
            self._progress = time.monotonic()
        self._waiting.append((request, callback))
        if self._transport:
            if not self._transport.is_closing():
                self._transport.write(request)
        elif not self._connecting:
            self._connecting = True
            keep_running(self._connect)

    async def ask(self, action: str, headers: Mapping[str, str], url: str = "/", method: str = "HEAD") -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self.send(instruction(action, headers, url, method), partial(settle, future))
        answer = await future
        if answer.status <= BROKEN:
            raise VarnishUnreachable("varnishd does not answer on its control port")
        return answer

    def close(self) -> None:
        if self._transport:
            self._transport.abort()

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await asyncio.get_running_loop().create_connection(lambda: self, ports.LOOPBACK, ports.CONTROL)
        except OSError as error:
            self._connecting = False
            self._fail(REFUSED if isinstance(error, ConnectionRefusedError) else BROKEN)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport, self._connecting, self._received = transport, False, ""  # type: ignore[assignment]
        assert self._transport
        self._transport.write(b"".join(request for request, _ in self._waiting))
        self._watch(self._transport)

    def _watch(self, transport: asyncio.Transport) -> None:
        patience = self._timeout if len(self._waiting) < _MOST_WAITING else 2
        if transport is self._transport and self.unanswered_for > patience:
            transport.abort()
        elif transport is self._transport:
            asyncio.get_running_loop().call_later(1, self._watch, transport)

    def data_received(self, data: bytes) -> None:
        *heads, self._received = (self._received + data.decode("latin-1")).split("\r\n\r\n")
        self._progress = time.monotonic()
        for head in heads:
            if not head.startswith("HTTP/1.1 ") or not self._waiting:
                self.close()
                return
            self._announced_close = "\r\nConnection: close" in head or head.startswith("HTTP/1.1 400 Bad Request")
            self._waiting.popleft()[1](Answer(int(head[9:12]), head))

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        if self._announced_close and self._waiting:  # varnishd has not read the requests behind that answer
            self._connecting = True
            keep_running(self._connect)
        else:
            self._fail(BROKEN)
        self._announced_close = False
        self._on_lost()

    def _fail(self, status: int) -> None:
        waiting, self._waiting = self._waiting, deque()
        for _, callback in waiting:
            callback(Answer(status))
