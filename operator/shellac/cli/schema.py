"""`shellac schema`."""

import argparse
import sys

from _shellac.spec.generated import FORMATS
from _shellac.spec.resource import API_VERSIONS

EXAMPLES = """
shellac schema > vinylcache.schema.json
shellac schema --format crd | kubectl apply --server-side -f -
shellac schema VarnishCluster --format markdown
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", nargs="?", choices=list(API_VERSIONS), default="VinylCache")
    parser.add_argument("--format", choices=list(FORMATS), default="json-schema")


def run(args: argparse.Namespace) -> int:
    sys.stdout.write(FORMATS[args.format](args.kind))
    return 0
