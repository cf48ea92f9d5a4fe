"""`shellac convert`: the manifests go to standard output, and what was not carried over to standard error."""

import argparse
import sys

from _shellac.contracts.errors import refusal
from _shellac.convert import redirects
from _shellac.convert.convert import convert
from _shellac.spec.documents import dump_yaml, read_manifests, read_text

from . import EXIT_REFUSED

EXAMPLES = """
shellac convert varnishcluster.yaml vcl-configmap.yaml > cache.yaml
helm get values my-cache -o yaml | shellac convert - --name shop --namespace web
shellac convert k8s-httpcache/ > cache.yaml
shellac convert redirects.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a VarnishCluster, kube-httpcache's Helm values, or a k8s-httpcache Deployment with its ConfigMap; "
        "a folder, or - for standard input; or one CSV file of redirects",
    )
    parser.add_argument("--name", default="", help="the cache's name (default: the old name and -shellac)")
    parser.add_argument("-n", "--namespace", default="", help="the cache's namespace (default: the input's)")


def _convert_redirects(paths: list[str]) -> int:
    if paths[1:]:
        raise refusal("give one CSV file, and no other, so that all of its rows are checked together", file=paths[1])
    table = redirects.read_redirects(read_text(paths[0]), paths[0])
    sys.stdout.buffer.write(dump_yaml([{"rules": table.rules}]).encode())
    for note in table.notes:
        print(note, file=sys.stderr)
    return 0


def run(args: argparse.Namespace) -> int:
    if any(path.lower().endswith(redirects.SUFFIXES) for path in args.files):
        return _convert_redirects(args.files)
    conversions = convert(read_manifests(args.files), ", ".join(args.files), args.name, args.namespace)
    manifests = dump_yaml([item for conversion in conversions for item in conversion.objects])
    sys.stdout.buffer.write(manifests.encode())  # YAML is UTF-8, whatever the locale
    for conversion in conversions:
        name = conversion.objects[-1]["metadata"]["name"]
        lists = (("not carried over as it was", conversion.notes), ("change these by hand", conversion.problems))
        for title, entries in lists:
            if entries:
                print(f"{name}: {title}:", *(f"  {entry}" for entry in entries), sep="\n", file=sys.stderr)
    return EXIT_REFUSED if any(conversion.problems for conversion in conversions) else 0
