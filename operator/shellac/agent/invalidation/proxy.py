"""The server on the invalidation port. A client that is slow, or gone, holds up nobody and cancels nothing.

The connections come from the supervisor, which keeps them open for the next agent.
"""

import asyncio
import contextlib
import json
import socket
import time
from functools import partial
from http import HTTPStatus

from _shellac.contracts import ports
from _shellac.invalidation.model import Refusal
from _shellac.spec.parameters import CLIENT_IDLE_SECONDS

from ..mesh.delivery import DeliveryReport
from ..supervisor import ORDERLY_CLOSE, RESET_ON_CLOSE
from ..tasks import readable, until
from .http import MAX_BODY_BYTES, MAX_HEAD_BYTES, RequestParser
from .intake import Intake

MOST_CONNECTIONS = 1000
_MOST_BUFFERED = 16 << 20
_REQUEST_SECONDS = 10
_SPARED_SECONDS = 1  # A connection that is newer may have a request that has not been read.
_EXTRA_HEADERS = {401: b"WWW-Authenticate: Bearer\r\n", 429: b"Retry-After: 1\r\n"}
_HEADS = {
    status.value: b"HTTP/1.1 %d %s\r\nContent-Type: application/json\r\n%s"
    % (status, status.phrase.encode(), _EXTRA_HEADERS.get(status, b""))
    for status in HTTPStatus
}


class Proxy:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self.draining = False
        self.connections: set[Connection] = set()

    async def serve(self, line: socket.socket) -> None:
        """Returns when the supervisor is gone."""
        await self.intake.opened.wait()
        while await until(self._make_room, float("inf")):
            try:
                client, descriptors, *_ = socket.recv_fds(line, 256, 1)
            except BlockingIOError:
                await readable(line.fileno())
                continue
            if not client:
                return
            for descriptor in descriptors:
                lent = socket.socket(fileno=descriptor)
                factory = partial(Connection, self, lent, client.decode())
                await asyncio.get_running_loop().connect_accepted_socket(factory, lent)

    def _make_room(self) -> bool:
        if len(self.connections) >= MOST_CONNECTIONS:
            oldest = min(self.connections, key=lambda connection: (connection.busy, connection.since))
            if not oldest.busy and oldest.since < time.monotonic() - _SPARED_SECONDS:
                oldest.abort()
        return len(self.connections) < MOST_CONNECTIONS

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(0.5)
            now, buffered = time.monotonic(), 0
            for connection in sorted(self.connections, key=lambda connection: connection.parser.held):
                buffered += connection.parser.held
                allowed = _REQUEST_SECONDS if connection.parser.midway or connection.finished else CLIENT_IDLE_SECONDS
                if not connection.busy and (connection.since < now - allowed or buffered > _MOST_BUFFERED):
                    connection.abort()


class Connection(asyncio.Protocol):
    def __init__(self, proxy: Proxy, lent: socket.socket, source: str) -> None:
        self.parser = RequestParser()
        self.since = time.monotonic()
        self.busy = False
        self.finished = False
        self._proxy = proxy
        self._socket = lent
        self._via_traffic = lent.getsockname()[1] == ports.VIA_TRAFFIC
        self._owes_reply = False
        self._source = source
        self._reading = self._client_done = self._blocked = self._paused = self._bodiless = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.Transport = transport  # type: ignore[assignment]
        self._proxy.connections.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._proxy.connections.discard(self)
        with contextlib.suppress(OSError):  # This tells the supervisor to close its copy.
            self._socket.shutdown(socket.SHUT_RDWR)

    def abort(self) -> None:
        self._proxy.connections.discard(self)
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if self.finished:
            return
        self._note_debt(True)
        if not self.parser.midway:
            self.since = time.monotonic()
        self.parser.buffer += data
        self._read_on()
        if len(self.parser.buffer) > MAX_BODY_BYTES + MAX_HEAD_BYTES and not self._transport.is_closing():
            self._paused = True
            self._transport.pause_reading()

    def eof_received(self) -> bool:
        self._client_done = True
        return self.busy

    def pause_writing(self) -> None:
        self._blocked = True

    def resume_writing(self) -> None:
        self._blocked = False
        self._read_on()

    def _read_on(self) -> None:
        if self._reading:
            return
        self._reading = True
        try:
            while not (self.busy or self.finished or self._blocked) and self.parser.midway and self._take_request():
                pass
        finally:
            self._reading = False
        if not self.busy and not self._transport.is_closing():
            self._note_debt(self.parser.midway)
            if self._client_done:
                self._transport.close()
            elif self._paused and not self._blocked:
                self._paused = False
                self._transport.resume_reading()

    def _take_request(self) -> bool:
        try:
            request = self.parser.next_request()
        except Refusal as refusal:
            self.parser.keep_alive = self._bodiless = False
            self._proxy.intake.record(refusal)
            self._reply(refusal)
            return False
        if not request:
            if self.parser.wants_continue:
                self.parser.wants_continue = False
                self._write(b"HTTP/1.1 100 Continue\r\n\r\n")
            return False
        self.busy, self._bodiless = True, request.method == "HEAD"
        # Only this pod's VCL reaches the listener for traffic, and it sets the header itself.
        source = request.headers.get("shellac-client", "") if self._via_traffic else self._source
        self._proxy.intake.handle(request, source, self._reply, via_traffic=self._via_traffic)
        return True

    def _reply(self, outcome: DeliveryReport | Refusal) -> None:
        if isinstance(outcome, Refusal):
            reply = {"status": "failed", "total": 0, "succeeded": 0, "results": [], "error": outcome.reason}
            body = json.dumps(reply).encode() + b"\n"
        else:
            body = outcome.body
        self.busy, self.since = False, time.monotonic()
        has_more = self.parser.midway
        self.finished = not self.parser.keep_alive or (self._proxy.draining and not has_more)
        close = b"Connection: close\r\n" if self.finished else b""
        head = b"%s%sContent-Length: %d\r\n\r\n" % (_HEADS[outcome.status], close, len(body))
        # Before the reply, since its client may send the next request at once.
        self._note_debt(has_more and not self.finished)
        self._write(head if self._bodiless else head + body)
        if self.finished and not self._transport.is_closing():
            # Closing with unread input would reset the connection and lose the reply.
            self.parser = RequestParser()
            self._transport.write_eof()
        if has_more or self._client_done or self._paused:
            self._read_on()

    def _note_debt(self, owes_reply: bool) -> None:
        """If the agent ends while it owes a reply, the supervisor resets the connection."""
        if owes_reply != self._owes_reply and not self._transport.is_closing():
            self._owes_reply = owes_reply
            self._socket.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE if owes_reply else ORDERLY_CLOSE
            )

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
