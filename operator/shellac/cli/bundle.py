"""`shellac bundle`."""

import argparse

from _shellac.cluster.operations.bundle import collect_bundle

from . import online

EXAMPLES = """
shellac bundle -n shop
shellac bundle -n shop incident.tar.gz
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="a file or a folder (default: this folder)")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        return online.report(args, collect_bundle(cache, args.path, args.check))
