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
from .pods import partition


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


def without_api(kube, pod):
    server = urlsplit(kube.server)
    addresses, ports = [API_SERVICE_ADDRESS, server.hostname], [443, server.port]
    return partition(functools.partial(in_pod_network, pod), addresses, ports)
