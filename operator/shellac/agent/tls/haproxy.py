"""Writes HAProxy's configuration, and has it reload. It keeps its listeners over a reload, so no connection is lost."""

import asyncio
import contextlib
import logging
import re
import socket
import ssl
from pathlib import Path

from _shellac.contracts import ports, tls
from _shellac.contracts.config import digest
from _shellac.spec.parameters import CLIENT_IDLE_SECONDS, LONGEST_RESPONSE_SECONDS
from _shellac.vcl import VCLError

from ..settings import replace_file
from .certificates import Certificates

log = logging.getLogger(__name__)

_CONFIG = Path(tls.CONFIG_FILE)
_STARTING_SECONDS = 5
_CLOSING_SECONDS = 2
_FIRST_START_SECONDS = 30

# Varnish's own timeouts decide how long an origin may take, so these are only there to end what has died.
_COMMON = f"""\
global
    fd-hard-limit 20000
    hard-stop-after {LONGEST_RESPONSE_SECONDS}s
    tune.bufsize 65536
    tune.http.maxhdr 128
    ssl-default-bind-options ssl-min-ver TLSv1.2

defaults
    timeout connect 3s
    timeout client 1h
    timeout server 1h
    timeout tunnel 1h
    timeout client-fin 30s
    retries 0

frontend to_origins
    bind {ports.LOOPBACK}:{tls.TO_ORIGINS_PORT} accept-proxy
    use_backend %[fc_pp_unique_id]
"""
# The address 0.0.0.0 stands for the one in varnishd's preamble. A resumed session would skip the check of the name.
_ORIGINS = """
backend {name}
    server origin 0.0.0.0 ssl verify required ca-file {file} sni fc_pp_authority no-ssl-reuse
"""
_CLIENTS = f"""
listen from_clients
    mode http
    bind {{address}}:{tls.HTTPS_PORT} {{options}}ssl crt {{file}} alpn h2,http/1.1
    timeout client {CLIENT_IDLE_SECONDS}s
    timeout http-request 20s
    timeout http-keep-alive {CLIENT_IDLE_SECONDS}s
    # After a reload an idle connection is closed with its next response, and not under a request that is on its way.
    option idle-close-on-response
    retries 2
    retry-on conn-failure empty-response
    http-request disable-l7-retry unless METH_GET
    http-request set-header X-Forwarded-Proto https
    server varnishd {ports.LOOPBACK}:{tls.FROM_CLIENTS_PORT} send-proxy-v2
"""


class HAProxy:
    def __init__(self) -> None:
        # A pod with two addresses is told only its first.
        has_ipv6 = socket.has_dualstack_ipv6()
        self._bind = {"address": "::", "options": "v4v6 "} if has_ipv6 else {"address": "*", "options": ""}
        self._last = Certificates()

    async def configure(self, wanted: Certificates) -> None:
        """Raises VCLError if HAProxy refuses, and then it goes on as it was."""
        if not _CONFIG.parent.is_dir():
            return
        # The VCL that is about to be replaced still uses the earlier ones.
        authorities = {**self._last.authorities, **wanted.authorities}
        text = _COMMON + "".join(
            _ORIGINS.format(name=name, file=_stored(pem)) for name, pem in sorted(authorities.items())
        )
        if wanted.own:
            text += _CLIENTS.format(file=_stored(wanted.own), **self._bind)
        before = _CONFIG.read_text() if _CONFIG.exists() else ""
        if text != before:
            replace_file(_CONFIG, text)
            if before and (complaint := await self.reload()):
                replace_file(_CONFIG, before)
                raise VCLError("spec.tls", 0, f"HAProxy refuses the certificates: {complaint}")
            if not before:
                await _await_start()
            log.info("HAProxy has a new configuration")
            for file in _CONFIG.parent.glob("*.pem"):
                if file.name not in text:
                    file.unlink()
        self._last = wanted

    async def certificate_end(self) -> int | None:
        """When the certificate that clients get ends, as a Unix time."""
        if self._last.own:
            with contextlib.suppress(TimeoutError):
                shown = await asyncio.wait_for(_ask_master(f"@1 show ssl cert {_file_of(self._last.own)}"), 1)
                if end := re.search(r"^notAfter: (.*)", shown, re.MULTILINE):
                    return int(ssl.cert_time_to_seconds(end[1]))
        return None

    async def close_connections(self) -> None:
        """At the end of a drain. Once varnishd has gone, a request on one of them would get 503."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(_ask_master("hard-reload"), _CLOSING_SECONDS)

    async def reload(self) -> str:
        """What HAProxy objects to. Its clients move to new connections, each between two requests."""
        # If it does not answer, its container is restarting, and will read the file then.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_STARTING_SECONDS):
                while _CONFIG.exists():
                    if answer := await _ask_master("reload"):
                        alerts = " ".join(re.findall(r"\[ALERT\][^:]*: (.*)", answer))
                        return "" if answer.startswith("Success=1") else alerts[:500] or "see its log"
                    await asyncio.sleep(0.1)
        return ""


async def _await_start() -> None:
    """Varnish's first probes and fetches would fail. While the container does not run, the pod is not Ready anyway."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_FIRST_START_SECONDS):
            while True:
                with contextlib.suppress(OSError):
                    _, writer = await asyncio.open_connection(ports.LOOPBACK, tls.TO_ORIGINS_PORT)
                    return writer.close()
                await asyncio.sleep(0.05)


async def _ask_master(command: str) -> str:
    try:
        reader, writer = await asyncio.open_unix_connection(tls.MASTER_SOCKET)
        with contextlib.closing(writer):
            writer.write(f"{command}\n".encode())
            writer.write_eof()
            return (await reader.read()).decode(errors="replace")
    except OSError:
        return ""


def _file_of(pem: str) -> Path:
    """The name follows the content, so the configuration changes exactly when a certificate does."""
    return _CONFIG.with_name(f"{digest(pem)}.pem")


def _stored(pem: str) -> Path:
    if not (file := _file_of(pem)).exists():
        replace_file(file, pem)
    return file
