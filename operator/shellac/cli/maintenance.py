"""`shellac maintenance`."""

import argparse

from _shellac.cluster.operations.maintenance import set_maintenance

from . import online

EXAMPLES = """
shellac maintenance on -n shop
shellac maintenance off -n shop
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("state", choices=("on", "off"))
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        outcome = set_maintenance(cache, on=args.state == "on", check_mode=args.check)
    return online.report(args, outcome)
