"""`shellac render`."""

import argparse
import os
import sys

from _shellac.contracts.errors import InputError
from _shellac.objects import NO_AGENT_IMAGE, PodSettings, render_objects
from _shellac.spec.documents import dump_yaml

from . import offline

EXAMPLES = """
shellac render cache.yaml
shellac render --vcl cache.yaml vcl-files.yaml
"""


def configure(parser: argparse.ArgumentParser) -> None:
    offline.add_manifest_arguments(parser)
    parser.add_argument("--vcl", action="store_true", help="print the VCL, with sample endpoints")
    parser.add_argument(
        "--agent-image",
        default=os.environ.get("SHELLAC_AGENT_IMAGE") or os.environ.get("SHELLAC_IMAGE") or NO_AGENT_IMAGE,
        metavar="IMAGE",
        help="for specs that name none (default: $SHELLAC_AGENT_IMAGE or $SHELLAC_IMAGE)",
    )


def run(args: argparse.Namespace) -> int:
    manifests = offline.read(args)
    if problems := [problem for manifest in manifests for problem in manifest.cache.problems]:
        raise InputError(problems)
    settings = PodSettings(args.agent_image, os.environ.get("SHELLAC_VARNISH_IMAGE", ""))
    parts = []
    for manifest in manifests:
        for warning in manifest.cache.warnings:
            print(f"warning: {warning}", file=sys.stderr)
        if problem := manifest.missing_vcl():
            if args.vcl:
                raise InputError([problem])
            print(f"warning: {problem}", file=sys.stderr)
        if args.vcl:
            heading = f"# {manifest.title}\n" if len(manifests) > 1 else ""
            parts.append(heading + manifest.sample_vcl().text)
        else:
            parts.append("---\n" + dump_yaml(render_objects(manifest.cache, settings, manifest.contents)))
    sys.stdout.write("".join(parts))
    return 0
