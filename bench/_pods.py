"""What the benchmarks of the cache pods share: the lab, bare varnishd beside it, wrk, and readings from /proc."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.lab import lab
from tests.support.pods import Pod, PodCache
from tests.support.sites import Site

# The test pods are small; these are the defaults of a real one.
FULL_SIZE = {"varnishParameters": {"thread_pool_min": "50", "vsl_space": "32M"}}


class Run(NamedTuple):
    requests: int
    rate: float
    p99_ms: float


@contextlib.contextmanager
def stage(endpoints: int = 1) -> Iterator[tuple[Any, str, Site]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        lab(folder) as kube,
        kube.fresh_namespace() as namespace,
        Site(kube, namespace, endpoints=endpoints) as site,
    ):
        yield kube, namespace, site


@contextlib.contextmanager
def empty_pods(cache: PodCache, count: int) -> Iterator[list[Pod]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Pod(cache, f"bare{index}"))) for index in range(count)]


def backend(name: str, address: str, port: int) -> str:
    return f'backend {name} {{ .host = "{address}"; .port = "{port}"; }}\n'


def wrk(url: str, connections: int, seconds: int, script: str = "") -> Run:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as file:
        file.write('wrk.headers["Host"] = "www.example.com"\n' + script)
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--latency", "-s", file.name, url]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    found = re.search(r"99% +([\d.]+)(\w+).*?(\d+) requests in.*Requests/sec: +([\d.]+)", output, re.DOTALL)
    assert found, output
    return Run(int(found[3]), float(found[4]), float(found[1]) * {"us": 0.001, "ms": 1, "s": 1000}[found[2]])


def _processes(pods: list[Pod], container: str | None) -> Iterator[list[str]]:
    groups = {str(each.pid) for pod in pods for name, each in pod.processes.items() if container in (None, name)}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if (fields := path.read_text().rpartition(")")[2].split())[2] in groups:
                yield fields


def cpu_seconds(pods: list[Pod], container: str | None = None) -> float:
    return sum(int(fields[11]) + int(fields[12]) for fields in _processes(pods, container)) / os.sysconf("SC_CLK_TCK")


def resident_mb(pod: Pod, container: str) -> float:
    return sum(int(fields[21]) for fields in _processes([pod], container)) * os.sysconf("SC_PAGESIZE") / 1e6
