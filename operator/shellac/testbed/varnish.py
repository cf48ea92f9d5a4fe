"""A varnishd on free loopback ports, as the current user, with the little that an agent would do for it."""

import contextlib
import http.client
import itertools
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from _shellac.contracts.ports import LOOPBACK
from _shellac.diagnostics.cache_tests import DEFAULT_ORIGIN, Observed
from _shellac.invalidation.bans import EVERYTHING
from _shellac.invalidation.dialects import split_url
from _shellac.invalidation.keys import as_plain_bans, url_key
from _shellac.invalidation.model import Refusal, bare_host, tag_keys, wire_text
from _shellac.objects import varnishd_args
from _shellac.spec.parameters import COMMON_FLAGS, OWN_PARAMETERS
from _shellac.vcl import RenderedVCL, VCLError, explain_compile_error, supports_invalidation
from _shellac.vcl.pools import has_rate_limits

from ..varnishd import find_program, for_local_varnishd, has_parameter
from .log import Trace, trace
from .origins import Origins, header_values
from .vcl import local_vcl, stand_in_login

_PORT_NAMES = ("CONTROL", "RELAY", "VIA_TRAFFIC", "CHECK", "TRAFFIC", "PEER", "PROXY")  # the VCL relies on this order
_SECONDS = 120
_PRINTABLE = "".join(map(chr, range(0x21, 0x7F)))


def _host_and_path(url: str, default_host: str) -> tuple[str, str]:
    host, path = split_url(quote(url.partition("#")[0], _PRINTABLE))
    return host or default_host, path


class TestbedError(Exception):
    """varnishd did not do what it should, whatever the tests say."""


class LocalCache(contextlib.ExitStack):
    def __init__(self, spec: dict[str, Any], config: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        super().__init__()
        self._spec, self._config, self._values = spec, config, values
        self._environment = {each["name"]: each["value"] for each in spec["pod"]["env"] if "value" in each}
        self._stored: dict[int, Trace] = {}  # by the fetch's number
        self._client_ports: set[int] = set()
        self._was_used = False

    def start(self) -> None:
        """Raises VCLError, TestbedError, and FileNotFoundError with no varnishd."""
        varnishd = find_program("varnishd")
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="shellac-")))
        self._instance = str(folder / "work")
        probes = {each["name"]: each["probe"]["expectedResponse"] for each in self._spec["backends"] if "probe" in each}
        self._origins = self.enter_context(Origins(probes))
        with contextlib.ExitStack() as reserved:  # until the stand-ins have their ports
            sockets = [reserved.enter_context(socket.create_server((LOOPBACK, 0))) for _ in _PORT_NAMES]
            numbers = sorted(each.getsockname()[1] for each in sockets)
            self._ports = SimpleNamespace(LOOPBACK=LOOPBACK, **dict(zip(_PORT_NAMES, numbers, strict=True)))
            rendered = local_vcl(self._config, self._values, self._environment, self._ports, self._origins.port_of)
        (folder / "cache.vcl").write_text(for_local_varnishd(rendered.text), encoding="utf-8")
        command = [varnishd, "-F", "-j", "none", "-n", self._instance, "-f", str(folder / "cache.vcl")]
        # The machine's own PATH finds the C compiler.
        environment = {**self._environment, "PATH": os.environ.get("PATH", os.defpath)}
        with open(folder / "output", "wb") as output:
            process = subprocess.Popen(
                command + self._arguments(rendered),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
            )
        self.callback(process.wait)
        self.callback(process.terminate)
        self._await_start(process, folder / "output", rendered)
        self._stand_in_for_agent()

    def _stand_in_for_agent(self) -> None:
        if supports_invalidation(self._config["spec"]):
            self._instruct("apply", {"shellac-stamp": "#1", "shellac-stable": "#1"})
            self._instruct("lease", {"shellac-state": "test", "shellac-until": f"{time.time() + 86400:.0f}"})
        self._await_probes()

    def empty(self) -> None:
        if has_rate_limits(self._spec) and self._was_used:  # Only a restart forgets the clients' counts.
            self._tool("varnishadm", "stop")
            self._tool("varnishadm", "start")
            self._stand_in_for_agent()
        self._tool("varnishadm", "ban", *EVERYTHING.split())
        self._origins.response, self._origins.pages = DEFAULT_ORIGIN, {}

    def prepare(self, step: Mapping[str, Any], default_host: str) -> None:
        """Does what a step has to say ahead of its request."""
        self._origins.response = step.get("origin", self._origins.response)
        if purge := step.get("purge"):
            given = self._spec["invalidation"]
            urls = [key for url in purge["urls"] for key in self._url_keys(url, default_host)]
            try:
                tags = tag_keys(map(wire_text, purge["tags"])) if purge["tags"] else []
            except Refusal as refusal:
                raise TestbedError(refusal.reason) from None
            for keys, by_default in ((urls, given["purge"]["soft"]), (tags, given["xkey"]["softPurge"])):
                self._purge(keys, purge.get("soft", by_default) and not given["forward"])
        time.sleep(step.get("wait", 0))

    def _url_keys(self, url: str, default_host: str) -> list[str]:
        """As it was asked for, and as the rules and the user's VCL store it."""
        host, path = _host_and_path(url, default_host)
        keys = [url_key(bare_host(host), path)]
        if supports_invalidation(self._config["spec"]):
            stored = self._request(self._ports.CONTROL, "HEAD", path, {"shellac-do": "resolve", "Host": host})[
                0
            ].headers
            keys.append(url_key(bare_host(stored.get("shellac-host", host)), stored.get("shellac-url", path)))
        return keys

    def _purge(self, keys: list[str], soft: bool) -> None:
        if not supports_invalidation(self._config["spec"]):
            for ban in as_plain_bans(keys):
                self._tool("varnishadm", "ban", *ban.replace("\\", "\\\\").split())
        elif keys:
            self._instruct("apply", {f"shellac-{'soft' if soft else 'hard'}-0": " ".join(keys)})

    def perform(self, step: Mapping[str, Any], default_host: str) -> Observed:
        host, path = _host_and_path(step["url"], default_host)
        headers = {"Host": host}
        headers |= {"X-Forwarded-Proto": "https"} if step["url"].lower().startswith("https:") else {}
        headers |= {"Authorization": f"Basic {stand_in_login(step['basicAuth'])}"} if "basicAuth" in step else {}
        headers |= {name.title(): value for name, value in step["headers"].items()}
        origins, self._was_used = self._origins, True
        origins.pages[path] = origins.response
        origins.fetches.clear()
        client = step.get("clientAddress", "").partition("/")[0]
        port = self._ports.PROXY if client else self._ports.TRAFFIC
        response, body, client_port = self._request(port, step["method"], path, headers, client)
        traced = self._trace(client_port)
        if traced.outcome == "miss":
            self._stored[traced.source] = traced
        source = self._stored.get(traced.source, traced) if traced.outcome in ("hit", "stale") else traced
        seen = Observed(
            traced.outcome, response.status, header_values(response.headers), body, source.ttl, source.grace
        )
        seen.backend = origins.names.get(source.port)
        if traced.port and origins.fetches:
            seen.origin_url, seen.origin_headers = origins.fetches[0].url, origins.fetches[0].headers
        return seen

    def _arguments(self, rendered: RenderedVCL) -> list[str]:
        """The spec's parameters, but small stores in memory."""
        given = varnishd_args(self._spec)
        options = [("-p", flag) for flag in COMMON_FLAGS]
        options += [(flag, value) for flag, value in itertools.pairwise(given) if flag == "-p"]
        if not has_parameter("transit_buffer"):
            options = [option for option in options if not option[1].startswith("transit_buffer=")]
        options += [("-p", f"{name}={value}") for name, value in OWN_PARAMETERS.items()]
        options += [("-s", f"{store}=malloc,64M") for store in sorted({*rendered.stores, "Transient"})]
        options += [
            ("-a", f"http={LOOPBACK}:{self._ports.TRAFFIC}"),
            ("-a", f"proxy={LOOPBACK}:{self._ports.PROXY},PROXY"),
            ("-a", f"control={LOOPBACK}:{self._ports.CONTROL}"),
        ]
        options += [("-T", f"{LOOPBACK}:0"), ("-i", f"{self._config['name']}-0")]
        return [word for option in options for word in option]

    def _await_start(self, process: subprocess.Popen[bytes], output: Path, rendered: RenderedVCL) -> None:
        deadline = time.monotonic() + _SECONDS
        while "Child starts" not in (said := output.read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                if "VCC-compiler" in (said := output.read_text(errors="replace")):
                    raise explain_compile_error(rendered, said)
                raise TestbedError(f"varnishd does not start: {' '.join(said.split())[-500:]}")
            time.sleep(0.02)
        if "running" not in self._tool("varnishadm", "status"):  # it answers once vcl_init has run
            raise VCLError("spec.vcl", 0, f"varnishd does not start with it: {' '.join(said.split())[-500:]}")

    def _await_probes(self) -> None:
        """The user's own probes start sick. One that expects more than a 200 stays so, and its tests say so."""
        deadline = time.monotonic() + 5
        while " sick " in self._tool("varnishadm", "backend.list") and time.monotonic() < deadline:
            time.sleep(0.05)

    def _instruct(self, action: str, headers: dict[str, str]) -> None:
        response, _, _ = self._request(self._ports.CONTROL, "HEAD", "/", {"shellac-do": action, **headers})
        if response.status != 200:
            raise TestbedError(f"the VCL answers the agent's instruction {action} with {response.status}")

    def _request(
        self, port: int, method: str, path: str, headers: Mapping[str, str], client: str = ""
    ) -> tuple[http.client.HTTPResponse, str, int]:
        """The response, its body, and the port that it was asked from, which no other request has had."""
        try:
            with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=_SECONDS)) as connection:
                while not connection.sock or connection.sock.getsockname()[1] in self._client_ports:
                    connection.close()
                    connection.connect()
                self._client_ports.add(client_port := connection.sock.getsockname()[1])
                if client:
                    family, server = ("TCP6", "::1") if ":" in client else ("TCP4", LOOPBACK)
                    connection.send(f"PROXY {family} {client} {server} {client_port} {port}\r\n".encode())
                connection.request(method, path, headers={name: wire_text(value) for name, value in headers.items()})
                response = connection.getresponse()
                return response, response.read().decode(errors="replace"), client_port
        except (OSError, http.client.HTTPException) as error:
            raise TestbedError(f"varnishd gives no answer to {method} {path[:200]}: {error!r}") from None

    def _trace(self, client_port: int) -> Trace:
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline:
            group = self._tool("varnishlog", "-d", "-g", "request", "-q", f"ReqStart[2] == {client_port}")
            if group.strip() and "synth flush" not in group:  # which ends a transaction that is still under way
                return trace(group)
            time.sleep(0.01)
        raise TestbedError("the request is not in varnishd's log; varnishd may have refused it as malformed")

    def _tool(self, name: str, *arguments: str) -> str:
        command = [find_program(name), "-n", self._instance, "-t", "30", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_SECONDS, check=False)
        if done.returncode:
            raise TestbedError(f"{name} fails: {' '.join((done.stdout + done.stderr).split())[-500:]}")
        return done.stdout
