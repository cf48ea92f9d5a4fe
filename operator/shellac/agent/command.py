"""`shellac agent`: becomes the supervisor, which runs this same command again as the agent."""

import argparse
import errno
import importlib
import ipaddress
import os
import resource
import socket
import sys

from _shellac.contracts import ports
from _shellac.contracts.errors import InputError, Problem
from _shellac.contracts.version import RELEASE_OPTION, VERSION

from . import supervisor
from .settings import READY_FILE, Settings, bracketed

_ENVIRONMENT = ("POD_NAME", "POD_NAMESPACE", "POD_IP", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
# Otherwise glibc keeps what a rendering thread, or a large read of the log, has used once.
_ALLOCATOR = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "131072"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache", required=True, help="the name of the cache that this pod belongs to")
    parser.add_argument(
        RELEASE_OPTION, default=VERSION, metavar="VERSION", help="refuse to start unless this is the agent's version"
    )


def run(args: argparse.Namespace) -> int:
    if args.release != VERSION:
        cause = f"the pod needs the agent of Shellac {args.release}, and its image has {VERSION}"
        raise InputError([Problem(RELEASE_OPTION, cause)])
    if missing := [name for name in _ENVIRONMENT if not os.environ.get(name)]:
        raise InputError([Problem(name, "is not set; the agent runs in a cache pod") for name in missing])
    if supervisor.LINE_VARIABLE not in os.environ:
        _become_supervisor()
    _import_aiohttp()
    from .server import serve  # The supervisor has no use for what this imports.

    pod, namespace, address, host, port = (os.environ[name] for name in _ENVIRONMENT)
    serve(Settings(args.cache, namespace, pod, str(ipaddress.ip_address(address)), f"https://{bracketed(host)}:{port}"))
    return 0


def _import_aiohttp() -> None:
    """It would load the system's certificate authorities twice, which takes 2 MB. The agent names its own."""
    environment = os.environ.copy()
    os.environ["SSL_CERT_FILE"] = os.devnull
    importlib.import_module("aiohttp")
    os.environ.clear()
    os.environ.update(environment)


def _become_supervisor() -> None:
    """It holds the ports for invalidations and for the VCL's questions, so that they stay open between two agents."""
    try:
        listeners = {
            supervisor.INVALIDATION_VARIABLE: _listen(ports.INVALIDATION) + _listen(ports.VIA_TRAFFIC, ports.LOOPBACK),
            supervisor.API_VARIABLE: _listen(ports.API) + _listen(ports.PIPELINE),
            supervisor.CHECK_VARIABLE: _listen(ports.CHECK, ports.LOOPBACK),
        }
    except OSError as error:
        raise InputError([Problem("agent", f"cannot start: {error}")]) from None
    for variable, sockets in listeners.items():
        os.environ[variable] = " ".join(str(each.fileno()) for each in sockets)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, 2 * supervisor.MOST_HELD), hard), hard))
    own = [sys.executable, *sys.orig_argv[1:]]
    command = [sys.executable, "-I", "-S", supervisor.__file__, str(READY_FILE), *own]
    os.execve(sys.executable, command, _ALLOCATOR | os.environ)


def _listen(port: int, host: str | None = None) -> list[socket.socket]:
    listeners = []
    for family, *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE):
        try:
            listeners.append(listener := socket.create_server(address, family=family, backlog=supervisor.MOST_HELD))
        except OSError as error:
            if error.errno != errno.EAFNOSUPPORT:  # A node may have no IPv6.
                raise
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            listener.set_inheritable(True)
    return listeners
