"""A network of our own with a real API server on it, for pods that are plain processes.

EndpointSlices may not hold loopback addresses, so the calling thread, and all that it starts, moves into a new network
namespace with no uplink.
"""

import contextlib
import ctypes
import itertools
import os
import subprocess

from .api_server import api_server

GATEWAY = "10.99.0.1"
BRIDGE = "lab"
_CLONE_NEWNET = 0x40000000
_numbers = itertools.count(1)


def ip(*commands, enter=()):
    subprocess.run([*enter, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def new_address(kind):
    """For a "pod", a "site" or a "site6". The lab's own namespace answers at every site's."""
    number = next(_numbers)
    if kind == "site6":
        return f"fd99:1::{number:x}"
    return f"10.{99 if kind == 'pod' else 98}.{1 + number // 250}.{1 + number % 250}"


@contextlib.contextmanager
def lab(folder):
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(_CLONE_NEWNET) == 0, f"a network namespace needs root: {os.strerror(ctypes.get_errno())}"
        try:
            ip(
                "link set lo up",
                f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge",
                f"address add {GATEWAY}/16 dev {BRIDGE}",
                f"address add fd99::1/64 dev {BRIDGE} nodad",
                f"link set {BRIDGE} up",
                "route add local 10.98.0.0/16 dev lo",
            )
            with api_server(folder, GATEWAY) as kube:
                yield kube
        finally:
            libc.setns(home.fileno(), _CLONE_NEWNET)
