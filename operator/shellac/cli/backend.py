"""`shellac backend`."""

import argparse

from _shellac.cluster.operations.backends import set_backend

from . import online

EXAMPLES = """
shellac backend out app/storefront-7d9c-x2v4q -n shop
shellac backend in app -n shop
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("state", choices=("out", "in"))
    parser.add_argument("target", metavar="BACKEND[/POD]", help="a name from spec.backends, or one of its endpoints")
    parser.add_argument("--force", action="store_true", help="also when nothing would take its requests")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        outcome = set_backend(cache, args.target, out=args.state == "out", force=args.force, check_mode=args.check)
    return online.report(args, outcome)
