"""varnishlog across a cache's pods: a thread reads each, and whole requests come out in the order of their arrival."""

import contextlib
import math
import queue
import re
import threading
import time
from collections.abc import Generator, Sequence

from ...contracts.errors import ClusterError, InputError, refusal
from .. import pods
from ..agents import AgentError
from .execution import run_tool
from .running import Progress, RunningCache

_NOT_THE_AGENT = 'ReqStart and not ReqStart[3] eq "control"'
_HOP_KEY = re.compile(r"(?i)(shellac-hop: *)[^\s\"]+")
_CREDENTIAL = re.compile(r"(?i)((?:authorization|cookie|x-api-key): *)(.*)")
_COOKIE_VALUE = re.compile(r"=[^;]*")
_NEW_PODS_SECONDS = 3
_BACKLOG = 1000


def masked(text: str, credentials: bool = False) -> str:
    """Never with the key that lets pods fetch from each other. Of cookies the names stay."""

    def hide(header: re.Match[str]) -> str:
        is_cookie = "cookie" in header[1].lower() and "=" in header[2]
        return header[1] + (_COOKIE_VALUE.sub("=***", header[2]) if is_cookie else "***")

    text = _HOP_KEY.sub(r"\1***", text)
    return text if credentials else _CREDENTIAL.sub(hide, text)


def follow(
    cache: RunningCache,
    *,
    query: str | None = None,
    tags: Sequence[str] = (),
    recent: bool = False,
    seconds: float | None = None,
    limit: int | None = None,
    credentials: bool = False,
    progress: Progress = lambda line: None,
) -> Generator[dict[str, str], None, None]:
    """Each request with its `pod` and its `log`. With `recent`, what the pods' logs still hold, and then it ends."""
    if query and "\n" in query.strip():
        raise refusal("must be one line", "query")
    arguments = ["-g", "request", "-q", f"({query.strip()}) and {_NOT_THE_AGENT}" if query else _NOT_THE_AGENT]
    if recent:
        arguments.append("-d")
    if tags:
        arguments += ["-i", ",".join(tags)]
    arrivals: queue.Queue[dict[str, str] | Exception] = queue.Queue(_BACKLOG)
    stop, readers = threading.Event(), dict[str, threading.Thread]()

    def read(pod: pods.Pod) -> None:
        rest = ""
        try:
            for piece in run_tool(cache, pod, "varnishlog", arguments, stop):
                *requests, rest = _split(rest + piece)
                for text in requests:
                    arrivals.put({"pod": pod.name, "log": masked(text, credentials)})
            if rest.strip() and not stop.is_set():
                arrivals.put({"pod": pod.name, "log": masked(rest.strip("\n"), credentials)})
        except (InputError, ClusterError) as error:
            arrivals.put(error)

    def start(found: Sequence[pods.Pod]) -> None:
        for pod in found:
            if pod.ready and not (pod.name in readers and readers[pod.name].is_alive()):
                readers[pod.name] = threading.Thread(target=read, args=(pod,), daemon=True)
                readers[pod.name].start()

    start(cache.serving())
    looked, count = time.monotonic(), 0
    deadline = looked + (seconds or math.inf)
    try:
        while time.monotonic() < deadline and count < (limit or math.inf):
            if not recent and time.monotonic() - looked > _NEW_PODS_SECONDS:
                start(cache.pods())
                looked = time.monotonic()
            if recent and not any(reader.is_alive() for reader in readers.values()) and arrivals.empty():
                break
            with contextlib.suppress(queue.Empty):
                if isinstance(arrival := arrivals.get(timeout=0.1), AgentError):
                    progress(str(arrival))
                elif isinstance(arrival, Exception):
                    raise arrival
                else:
                    count += 1
                    yield arrival
    finally:
        stop.set()
        while any(reader.is_alive() for reader in readers.values()):  # one may be waiting for room
            with contextlib.suppress(queue.Empty):
                arrivals.get(timeout=0.05)


def _split(text: str) -> list[str]:
    """Whole requests, and last what is left. A blank line ends a request."""
    *whole, rest = text.split("\n\n")
    return [*(each.strip("\n") for each in whole if each.strip()), rest]
