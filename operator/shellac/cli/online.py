"""What the commands for a running cache share: the way to the cluster, and the way to print."""

import argparse
import contextlib
import difflib
import json
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from _shellac.cluster.connection import Cluster, connect
from _shellac.cluster.operations.running import Outcome, RunningCache, find_cache
from _shellac.spec.schema import units

from . import EXIT_REFUSED

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_cache_arguments(parser: argparse.ArgumentParser, *, changes: bool = False) -> None:
    group = parser.add_argument_group("the cache")
    group.add_argument("-c", "--cache", metavar="NAME", help="needed where the namespace has several")
    group.add_argument("-n", "--namespace", help="default: the context's")
    group.add_argument("--context", help="default: $K8S_AUTH_CONTEXT, then the current one")
    group.add_argument(
        "--kubeconfig", metavar="FILE", help="default: $K8S_AUTH_KUBECONFIG, $KUBECONFIG, ~/.kube/config"
    )
    parser.add_argument("-o", "--output", choices=("text", "json"), default="text", help="json is for scripts")
    if changes:
        parser.add_argument("--check", "--dry-run", action="store_true", help="say what would happen; change nothing")


def add_source_argument(parser: argparse.ArgumentParser) -> None:
    what = "a list of URLs or a sitemap: a file, an http URL, or - for standard input"
    parser.add_argument("--from", dest="sources", action="append", default=[], metavar="SOURCE", help=what)


def duration(text: str) -> float:
    try:
        return units.seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


@contextlib.contextmanager
def cluster(args: argparse.Namespace) -> Iterator[Cluster]:
    with connect(kubeconfig=args.kubeconfig, context=args.context) as api:
        api.namespace = args.namespace or api.namespace
        yield api


@contextlib.contextmanager
def cache(args: argparse.Namespace) -> Iterator[RunningCache]:
    with cluster(args) as api:
        yield find_cache(api, args.cache)


def say(text: str) -> None:
    """Headers and tags come from the network, and must not drive the terminal."""
    print(_UNPRINTABLE.sub(lambda match: f"\\x{ord(match[0]):02x}", text), flush=True)


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, map(str, row), widths)).rstrip() for row in rows)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def report(args: argparse.Namespace, outcome: Outcome, details: str = "") -> int:
    """Print an outcome, and give the exit status for it."""
    if args.output == "json":
        print_json(outcome.result())
    else:
        for change in outcome.diff if args.check else ():
            before, after, title = change["before"].splitlines(), change["after"].splitlines(), change["after_header"]
            say("\n".join(difflib.unified_diff(before, after, title, title, lineterm="")))
        say("\n".join(filter(None, [details, outcome.message, outcome.persistence * outcome.changed])))
    return EXIT_REFUSED if outcome.failed else 0


def add_header_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-H", "--header", action="append", default=[], type=_header, metavar="'NAME: VALUE'", help="of the request"
    )


def headers(args: argparse.Namespace) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in args.header:
        found[name] = found[name] + ("; " if name == "Cookie" else ", ") + value if name in found else value
    return found


def _header(line: str) -> tuple[str, str]:
    name, colon, value = line.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"write {line!r} as 'Name: value'")
    return name.strip().title(), value.strip()
