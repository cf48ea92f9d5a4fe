"""A client for the agents of one cache.

Inside the cluster it connects to the pod. From outside it goes through a port-forward, because the API server's proxy
removes the Authorization header. SHELLAC_AGENT_ACCESS=direct or port-forward overrides that choice.
"""

from __future__ import annotations

import base64
import contextlib
import http.client
import io
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from socket import create_connection
from typing import Any

from websocket import WebSocketException

from ..contracts import errors, names, ports
from ..contracts.agent_status import AgentStatus, VCLFailure, read_status
from ..contracts.config import Config
from ..spec.config_format import stored
from . import pods
from .connection import Body, Cluster, path_of

Pod = pods.Pod  # for modules in which `pods` is a variable

COMPILE_SECONDS = 60.0
_STATUS_SECONDS = 5.0
LARGEST_ANSWER = 8 << 20  # The largest VCL has half of that.


class AgentError(errors.ClusterError):
    """One agent cannot be reached, or cannot do its work at the moment."""


class _Bounded(io.RawIOBase):
    """As much of a socket as http.client needs. An agent's image is its team's, so an answer has limits."""

    def __init__(self, socket: Any, seconds: float) -> None:
        self._socket, self._pending = socket, b""
        self._deadline, self._room = time.monotonic() + seconds, LARGEST_ANSWER

    def sendall(self, data: bytes) -> None:
        self._socket.sendall(data)

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        """http.client closes a socket while its response is still being read."""

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            self._pending = self._receive()
            self._room -= len(self._pending)
            if self._room < 0:
                raise AgentError(f"an agent's answer is larger than the limit of {LARGEST_ANSWER >> 20} MiB")
        chunk, self._pending = self._pending[: len(buffer)], self._pending[len(buffer) :]
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def _receive(self) -> bytes:
        self._limit_time()
        return bytes(self._socket.recv(65536))

    def _limit_time(self) -> None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)


class _Forwarded(_Bounded):
    """Over a port-forward. That of the `kubernetes` package runs a thread that prints a traceback when a pod goes.

    A frame starts with its channel, 0 for data and 1 for errors, and the first frame of each holds only the port.
    """

    _opened: frozenset[int] = frozenset()

    def sendall(self, data: bytes) -> None:
        self._socket.send_binary(b"\0" + data)

    def _receive(self) -> bytes:
        while True:
            self._limit_time()
            if not (frame := self._socket.recv()):
                return b""
            if frame[0] not in self._opened:
                self._opened |= {frame[0]}
            elif frame[0]:
                raise ConnectionError(frame[1:].decode(errors="replace"))
            elif frame[1:]:
                return bytes(frame[1:])


def list_pods(api: Cluster, namespace: str, name: str) -> list[pods.Pod]:
    return pods.cache_pods(name, api.list("v1", "Pod", namespace, names.pod_selector(name)))


class Agents:
    def __init__(self, api: Cluster, namespace: str, secret: Body | None) -> None:
        """`secret` is the cache's NAME-token."""
        self.api, self.namespace = api, namespace
        self.token = base64.b64decode(((secret or {}).get("data") or {}).get("token", "")).strip()

    @classmethod
    def of(cls, api: Cluster, namespace: str, name: str) -> Agents:
        return cls(api, namespace, api.get("v1", "Secret", namespace, f"{name}-token"))

    def request(
        self, pod: pods.Pod, method: str, target: str, body: Any = None, timeout: float = _STATUS_SECONDS
    ) -> tuple[int, Any]:
        """The status and the decoded answer. Raises AgentError for no answer, a refused token and 503."""
        headers = {"Authorization": b"Bearer " + self.token, "Content-Type": b"application/json"}
        try:
            with self._connection(pod, timeout) as connection:
                connection.request(method, target, None if body is None else json.dumps(body), headers)
                response = connection.getresponse()
                text = response.read(LARGEST_ANSWER).decode(errors="replace")
            answer = json.loads(text) if "json" in response.getheader("Content-Type", "") else text
        except (OSError, ValueError, RecursionError, http.client.HTTPException, WebSocketException) as error:
            raise AgentError(f"the agent of {pod.name} does not answer: {type(error).__name__}") from None
        if response.status in (401, 503):
            raise AgentError(f"the agent of {pod.name} answers {response.status}: {text[:200]}", response.status)
        return response.status, answer

    def on_each(self, asked: Sequence[pods.Pod], call: Callable[[pods.Pod], Any]) -> dict[str, Any]:
        """What `call` returns for each pod whose agent answers, by name. All are asked at once."""

        def attempt(pod: pods.Pod) -> Any:
            try:
                return call(pod)
            except AgentError:
                return None

        if not (running := [pod for pod in asked if pod.has_agent]):
            return {}
        with ThreadPoolExecutor(min(16, len(running))) as pool:
            answers = zip(running, pool.map(attempt, running), strict=True)
            return {pod.name: answer for pod, answer in answers if answer is not None}

    def statuses(self, asked: Sequence[pods.Pod], counters: bool = False) -> dict[str, AgentStatus]:
        def status(pod: pods.Pod) -> AgentStatus | None:
            code, answer = self.request(pod, "GET", "/v1/status?counters=true" if counters else "/v1/status")
            return read_status(answer) if code == 200 and isinstance(answer, dict) else None

        return self.on_each(asked, status)

    def load(self, pod: pods.Pod, config: Config, query: str = "") -> VCLFailure | None:
        """Push a config. Returns the agent's reason if it refuses: field, line and cause."""
        code, answer = self.request(pod, "PUT", f"/v1/config?{query}".rstrip("?"), stored(config), COMPILE_SECONDS)
        if code not in (200, 422):
            raise AgentError(f"the agent of {pod.name} answers {code}: {str(answer)[:200]}", code)
        return answer if code == 422 else None

    @contextlib.contextmanager
    def _connection(self, pod: pods.Pod, timeout: float) -> Iterator[http.client.HTTPConnection]:
        access = os.environ.get("SHELLAC_AGENT_ACCESS") or ("direct" if self.api.in_cluster else "port-forward")
        address = pod.body["status"].get("podIP", "") if access == "direct" else pod.name
        connection = http.client.HTTPConnection(address, ports.API)
        with contextlib.ExitStack() as stack:
            if access == "direct":
                connection.sock = _Bounded(
                    stack.enter_context(create_connection((address, ports.API), timeout)), timeout
                )
            else:
                stack.callback((socket := self._forward(pod)).close, timeout=0)
                connection.sock = _Forwarded(socket, timeout)
            yield connection

    def _forward(self, pod: pods.Pod) -> Any:
        path = path_of("v1", "Pod", self.namespace, pod.name) + "/portforward"
        try:
            return self.api.stream(path, [("ports", ports.API)])
        except WebSocketException as error:
            if getattr(error, "status_code", 0) == 403:
                cause = (
                    f"no permission to get and create pods/portforward in {self.namespace}, which reaches the agents"
                )
                raise errors.ClusterError(cause, 403) from None
            raise
