"""`shellac agent`: becomes the supervisor, which runs this same command again as the agent."""

from __future__ import annotations

import argparse
import ipaddress
import os
import sys

from _shellac.contracts.errors import InputError, Problem
from _shellac.contracts.version import RELEASE_OPTION, VERSION

from . import supervisor
from .settings import READY_FILE, Settings, bracketed

_ENVIRONMENT = ("POD_NAME", "POD_NAMESPACE", "POD_IP", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")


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
    if supervisor.HEARTBEAT_VARIABLE not in os.environ:
        own = [sys.executable, *sys.orig_argv[1:]]
        os.execv(sys.executable, [sys.executable, "-I", "-S", supervisor.__file__, str(READY_FILE), *own])
    from .server import serve  # The supervisor has no use for what this imports.

    pod, namespace, address, host, port = (os.environ[name] for name in _ENVIRONMENT)
    serve(Settings(args.cache, namespace, pod, str(ipaddress.ip_address(address)), f"https://{bracketed(host)}:{port}"))
    return 0
