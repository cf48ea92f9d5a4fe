"""`shellac restart`."""

import argparse

from _shellac.cluster.operations.restart import restart

from . import online

EXAMPLES = """
shellac restart -n shop
shellac restart -n shop web-2
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pods", nargs="*", metavar="POD", help="default: all")
    parser.add_argument("--force", action="store_true", help="also the only pod, or while others are not ready")
    parser.add_argument("--timeout", type=online.duration, default="5m", help="for each pod (default: 5m)")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        outcome = restart(
            cache, args.pods, force=args.force, timeout=args.timeout, check_mode=args.check, progress=online.progress
        )
    return online.report(args, outcome)
