"""Makes the handshake that HAProxy makes with each HTTPS endpoint, to tell in the status why one gets no request."""

import asyncio
import contextlib
import functools
import logging
import ssl
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from _shellac.contracts import tls

from .configs import Choice
from .view import View

log = logging.getLogger(__name__)

_AT_A_TIME = 8
_AGAIN_AFTER = {True: 5.0, False: 60.0}  # seconds, by whether it failed


class _Target(NamedTuple):
    backend: str
    address: str
    port: int
    name: str
    authorities: str


class Verification:
    def __init__(self, view: View, running: Callable[[], Choice | None]) -> None:
        self._view, self._running = view, running
        self._failures: dict[_Target, str] = {}
        self._due: dict[_Target, float] = {}

    def failures(self, backend: str) -> dict[str, str]:
        """By the endpoint's address."""
        return {target.address: cause for target, cause in self._failures.items() if target.backend == backend}

    async def run(self) -> None:
        while True:
            self._due = {target: self._due.get(target, 0) for target in self._targets()}
            self._failures = {target: cause for target, cause in self._failures.items() if target in self._due}
            due = sorted(
                (target for target, at in self._due.items() if at <= time.monotonic()), key=self._due.__getitem__
            )
            await asyncio.gather(*map(self._verify, due[:_AT_A_TIME]))
            await asyncio.sleep(0.5)

    def _targets(self) -> Iterator[_Target]:
        if not (choice := self._running()) or not choice.certificates.authorities:
            return
        backends = {each["name"]: each for each in choice.spec["backends"] if tls.is_tls_backend(each)}
        for group in self._view.groups(choice):
            if backend := backends.get(group.backend):
                trust = (
                    tls.server_name(backend, group.dns_name),
                    choice.certificates.authorities[tls.authorities(backend)],
                )
                yield from (
                    _Target(group.backend, each.address, each.port, *trust) for each in group.endpoints if each.ready
                )

    async def _verify(self, target: _Target) -> None:
        cause = await _handshake(target)
        if cause and cause != self._failures.get(target):
            log.error("the backend %s, at %s: %s", target.backend, target.address, cause)
        self._failures.pop(target, None)
        self._failures |= {target: cause} if cause else {}
        self._due[target] = time.monotonic() + _AGAIN_AFTER[bool(cause)]


async def _handshake(target: _Target) -> str:
    """An endpoint that does not answer at all is the business of its probes."""
    with contextlib.suppress(OSError):
        try:
            async with asyncio.timeout(3):
                context = _context(target.authorities)
                _, writer = await asyncio.open_connection(
                    target.address, target.port, ssl=context, server_hostname=target.name
                )
                writer.close()
        except ssl.SSLCertVerificationError as error:
            return f"the certificate for {target.name} fails verification: {error.verify_message.rstrip('.')}"
        except ssl.SSLError as error:
            return f"the TLS handshake for {target.name} on port {target.port} fails: {error.reason}"
    return ""


@functools.lru_cache(maxsize=4)
def _context(authorities: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # The default context is stricter than HAProxy.
    context.load_verify_locations(cadata=authorities.encode("ascii", "ignore").decode())
    return context
