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
from .processes import children, serving_child
from .waiting import wait_until


def varnish_child(pod):
    return serving_child(container_pid(pod, "varnish"))


def agent_process(pod):
    """The container's first process is the agent's supervisor."""
    (pid,) = wait_until(lambda: children(container_pid(pod, "agent")), "an agent", interval=0.02)
    return pid


def kill(pod, victim):
    """A whole container by its name, or only the "child" of varnishd or the "agent process"."""
    processes = {"child": varnish_child, "agent process": agent_process}
    os.kill(processes[victim](pod) if victim in processes else container_pid(pod, victim), signal.SIGKILL)


def paused(pod, *containers):
    """By default the whole pod."""
    firsts = [container_pid(pod, container) for container in containers or ("agent", "varnish")]
    return _stopped([pid for first in firsts for pid in (first, *children(first))])


@contextlib.contextmanager
def _stopped(pids):
    _signal(pids, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal(pids, signal.SIGCONT)


def _signal(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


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
