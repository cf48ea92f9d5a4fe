"""`shellac operator`: its options, and its exit."""

import argparse
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)

_DEFAULT_KINDS = ["vinylcache", "varnishcluster"]


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--kind",
        action="append",
        metavar="NAME_OR_FILE",
        help=f"a built-in kind or a registration file; may be repeated (default: {', '.join(_DEFAULT_KINDS)})",
    )
    add(
        "--namespace",
        default=os.environ.get("POD_NAMESPACE", "shellac-system"),
        help="where the Leases and the webhooks' Secret are (default: %(default)s)",
    )
    add("--watch-namespace", action="append", default=[], metavar="NAME", help="may be repeated (default: all)")
    add("--workers", type=_between(1, 64), default=2, help="playbooks that run at once (default: %(default)s)")
    add("--batch-size", type=_between(1, 1000), default=20, help="most resources in one run (default: %(default)s)")
    add(
        "--upgrades-at-once",
        type=_between(1, 1000),
        default=3,
        help="caches that get new pods at one time after an upgrade (default: %(default)s)",
    )
    seconds = _between(2, 86400)
    add("--run-timeout", type=seconds, default=120, help="seconds until a run is ended (default: %(default)s)")
    add("--lease-duration", type=seconds, default=15, help="seconds until a replica is given up (default: %(default)s)")
    add("--deploy-tasks", type=Path, metavar="FOLDER", help="run its pre.yml and post.yml around each deploy")
    add("--address", help="the address to listen on (default: all)")
    add("--metrics-port", type=_between(1, 65535), default=8080, help="metrics and probes (default: %(default)s)")
    add("--webhook-port", type=_between(1, 65535), help="serve the admission webhooks on this port")
    add(
        "--webhook-name",
        default="shellac-webhook",
        help="the name of their TLS Secret and of both webhook configurations (default: %(default)s)",
    )
    add("--webhook-self-signed", metavar="HOST", default="", help="keep a self-signed certificate for this host")
    add("--log-level", choices=["debug", "info", "warning", "error"], default="info")
    add("--log-format", choices=["json", "text"], default="json")


def run(args: argparse.Namespace) -> int:
    # Imported here, so that the other commands start quickly.
    import asyncio

    from _shellac.contracts.errors import ClusterError

    from .. import logs
    from ..kube.client import ApiError
    from . import replica
    from .kinds import load_kinds
    from .running.deploy_tasks import DeployTasks
    from .running.runner import WorkersError
    from .sharding.membership import LeaseLostError

    kinds = load_kinds(args.kind or _DEFAULT_KINDS)
    own_tasks = DeployTasks(args.deploy_tasks) if args.deploy_tasks else None
    # kopf and Ansible ask for the user's name, and a UID that the platform assigns has no entry in /etc/passwd.
    os.environ.setdefault("USER", "shellac")
    args.identity = os.environ.get("POD_UID") or f"{socket.gethostname()}-{secrets.token_hex(4)}"
    logs.configure(args.log_level, args.log_format == "json")
    failed = False
    try:
        with tempfile.TemporaryDirectory(prefix="shellac-", ignore_cleanup_errors=True) as folder:
            asyncio.run(replica.serve(args, kinds, own_tasks, Path(folder).resolve()))
    except* (ApiError, LeaseLostError, WorkersError, ClusterError, OSError) as errors:
        log.error("the operator cannot go on: %s", errors.exceptions[0])
        failed = True
    except* Exception as errors:
        log.exception("the operator cannot go on: %r", errors.exceptions[0])
        failed = True
    return int(failed)


def _between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return number
