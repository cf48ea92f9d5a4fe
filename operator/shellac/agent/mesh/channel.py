"""A connection between two agents: one JSON object on each line."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Callable

from _shellac.contracts.frames import Frame, read_frame

log = logging.getLogger(__name__)

LARGEST_FRAME = 16 << 20
_LARGEST_GREETING = 1024
_MOST_UNSENT = 24 << 20
_UNACKNOWLEDGED_MS = 4000


class Channel(asyncio.Protocol):
    def __init__(self, on_frame: Callable[[Channel, Frame, bytes], None], on_lost: Callable[[Channel], None]) -> None:
        self.peer = ""  # its key, once it has shown the token
        self._on_frame = on_frame
        self._on_lost = on_lost
        self._transport: asyncio.Transport | None = None
        self._received = b""

    def send(self, frame: bytes) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.write(frame)
            if self._transport.get_write_buffer_size() > _MOST_UNSENT:
                self.close()  # it catches up from the journal when it is back

    def close(self) -> None:
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport  # type: ignore[assignment]
        # After a partition, a new connection is back sooner than TCP's next retransmission.
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNACKNOWLEDGED_MS)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 10)
        asyncio.get_running_loop().call_later(10, self._close_if_unknown)

    def _close_if_unknown(self) -> None:
        if not self.peer:
            self.close()

    def data_received(self, data: bytes) -> None:
        *lines, self._received = (self._received + data).split(b"\n")
        try:
            for line in lines:
                if self._transport and not self._transport.is_closing():
                    self._on_frame(self, read_frame(line), line)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            log.debug("closing a mesh connection: %r", error)
            self.close()
        if len(self._received) > (LARGEST_FRAME if self.peer else _LARGEST_GREETING):
            self.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._on_lost(self)
