"""What the operator's benchmarks share: a private API server, caches with no pods, and the means to measure."""

import contextlib
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from providers.host import CHECKOUT, VENV_BIN

from tests.support.api_server import api_server
from tests.support.operator import installation, watch_in_background, zero_pod_cache
from tests.support.waiting import wait_until

NAMESPACE = "fleet"
# For each new Role and RoleBinding, the API server reads all RoleBindings of the namespace.
_IN_EACH_NAMESPACE = int(os.environ.get("SHELLAC_FLEET_NAMESPACE", "100"))


class Fleet:
    """Times each change from the request that makes it to the watch event whose status acknowledges it."""

    def __init__(self, operator: Any) -> None:
        self.operator, self.kube = operator, operator.kube
        self.names: list[str] = []
        self._latencies: list[tuple[float, float]] = []
        self._pending: dict[str, list[tuple[int, float]]] = {}
        self._generations: dict[str, int] = {}
        self._namespaces: dict[str, str] = {}
        self._random = random.Random(1)
        self._lock = threading.Lock()
        watch_in_background(self.kube, "VinylCache", None, self._seen)

    def grow(self, count: int) -> None:
        while len(self.names) < count:
            number, place = divmod(len(self.names), _IN_EACH_NAMESPACE)
            namespace = f"{NAMESPACE}-{number}" if number else NAMESPACE
            if not place:
                self.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
            self.names.append(f"cache-{len(self.names)}")
            self._namespaces[self.names[-1]] = namespace
            self.change(self.names[-1])

    def change(self, name: str) -> None:
        """A new rule: the VCL is rendered again and its ConfigMap is written."""
        generation = self._generations[name] = self._generations.get(name, 0) + 1
        with self._lock:
            self._pending.setdefault(name, []).append((generation, time.monotonic()))
        self.kube.apply(changed_cache(name, generation), self._namespaces[name])

    def change_steadily(self, each_second: float, seconds: float) -> None:
        start = time.monotonic()
        for number in range(int(each_second * seconds)):
            time.sleep(max(0, start + number / each_second - time.monotonic()))
            self.change(self._random.choice(self.names))

    def converge(self) -> list[tuple[float, float]]:
        """Wait for every change, and return when each since the last call was made and how long it took."""
        wait_until(lambda: not self._pending, "the fleet to converge", timeout=600 + len(self.names), interval=0.02)
        latencies, self._latencies = self._latencies, []
        return sorted(latencies)

    def come_to_rest(self) -> None:
        """Wait until the operator has also written its records and had its look at each status."""
        before = -1.0
        while (now := self.requests()) - before > 8:
            before = now
            time.sleep(1.2)

    def requests(self) -> float:
        """All that the operator has asked of the API server: nothing else here is a service account."""
        return self._server_metric("apiserver_flowcontrol_dispatched_requests_total", "service-accounts")

    def server_cpu_seconds(self) -> float:
        return self._server_metric("process_cpu_seconds_total")

    def _server_metric(self, name: str, label: str = "") -> float:
        lines = self.kube.request("GET", "/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name) and label in line)

    def _seen(self, body: dict[str, Any]) -> None:
        seen, name = body.get("status", {}).get("observedGeneration", 0), body["metadata"]["name"]
        with self._lock:
            waiting = self._pending.get(name, [])
            self._latencies += [(at, time.monotonic() - at) for generation, at in waiting if generation <= seen]
            if left := [each for each in waiting if each[0] > seen]:
                self._pending[name] = left
            else:
                self._pending.pop(name, None)


def changed_cache(name: str, edition: int) -> dict[str, Any]:
    return dict(zero_pod_cache(name, rules=[{"match": {"pathPrefix": "/news"}, "ttl": f"{edition}s"}]))


@contextlib.contextmanager
def private_operator(**values: Any) -> Iterator[Any]:
    """An installation with no replica yet."""
    os.environ["PATH"] = os.pathsep.join([str(VENV_BIN), os.environ["PATH"], "/usr/sbin"])
    with tempfile.TemporaryDirectory() as folder, api_server(folder) as kube:
        kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        with installation(kube, NAMESPACE, watchNamespaces=[], **values) as operator:
            yield operator


def cpu_seconds(replica: Any) -> float:
    """Of the operator and of all that it has started, living or dead."""
    ticks = 0
    for pid in replica.pids():
        with contextlib.suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def megabytes(replica: Any) -> float:
    """The resident memory of a replica at rest: the shim and the fork server."""
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in replica.pids()[:2])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def percentile(values: Sequence[float], part: float) -> float:
    return sorted(values)[math.ceil(len(values) * part) - 1]


def side_package(requirement: str, *options: str) -> Path:
    """Install a package that only a benchmark needs beside the project's environment, and return its folder."""
    folder = CHECKOUT / ".cache/bench" / requirement.partition("=")[0]
    if not folder.exists():
        print(f"installing {requirement} in {folder}", flush=True)
        draft = folder.with_suffix(".draft")
        command = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", f"--target={draft}", *options]
        subprocess.run([*command, "--no-compile", "--disable-pip-version-check", requirement], check=True)
        draft.rename(folder)
    return folder


@contextlib.contextmanager
def plot(name: str, panels: int) -> Iterator[Any]:
    """Yield a row of axes, and save them in the folder SHELLAC_PLOTS."""
    sys.path.append(str(side_package("matplotlib")))
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": name, "font.size": 9}
    matplotlib.rcParams |= {"axes.spines.top": False, "axes.spines.right": False}
    figure = Figure(figsize=(10, 2.8), layout="constrained")
    yield figure.subplots(1, panels, squeeze=False)[0]
    path = CHECKOUT / os.environ.get("SHELLAC_PLOTS", ".cache/plots") / f"{name}.svg"
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, metadata={"Date": None})
    print(f"plot: {path.relative_to(CHECKOUT) if path.is_relative_to(CHECKOUT) else path}")
