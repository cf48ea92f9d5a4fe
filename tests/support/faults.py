"""Ways to harm the pods of a cache on the local cluster."""

import contextlib
import functools
import os
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from providers.control_plane import API_SERVICE_ADDRESS

from .cluster import container_pid, in_pod_network
from .kube import ApiError
from .pods import partition
from .waiting import wait_until


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]


def varnish_child(pod):
    own = children(container_pid(pod, "varnish"))
    return next(pid for pid in own if Path(f"/proc/{pid}/comm").read_text().startswith("cache-main"))


def kill(pod, container):
    os.kill(varnish_child(pod) if container == "child" else container_pid(pod, container), signal.SIGKILL)


@contextlib.contextmanager
def paused(pod):
    pids = [container_pid(pod, "agent"), container_pid(pod, "varnish"), varnish_child(pod)]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def forget_connections(pod):
    """The node remembers unanswered connections to a dead pod, and sends a new one from the same port there too."""
    subprocess.run(["conntrack", "--delete", "--reply-src", pod["status"]["podIP"]], capture_output=True, check=False)


def cut_off(pod, others):
    return partition(functools.partial(in_pod_network, pod), [other["status"]["podIP"] for other in others])


@contextlib.contextmanager
def api_server_away(kube):
    """The local cluster's hangs, and is then killed. The node starts another, which knows none of the watches."""
    pid = next(filter(_is_the_clusters_api_server, Path("/proc").glob("[0-9]*"))).name
    os.kill(int(pid), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: kube.request("GET", "/readyz") == "ok", "the API server", ignore=(OSError, ApiError))


def _is_the_clusters_api_server(process):
    with contextlib.suppress(OSError):
        is_inside = os.readlink(process / "ns/net") == os.environ["SHELLAC_NETWORK"]
        return is_inside and (process / "comm").read_text() == "kube-apiserver\n"
    return False


def without_api(kube, pod):
    server = urlsplit(kube.server)
    addresses, ports = [API_SERVICE_ADDRESS, server.hostname], [443, server.port]
    return partition(functools.partial(in_pod_network, pod), addresses, ports)
