"""What the commands that need no cluster share: manifests, and the VCL as far as the files can tell."""

from __future__ import annotations

import argparse

from _shellac.contracts.errors import InputError
from _shellac.contracts.topology import sample_topology
from _shellac.spec.config import build_config
from _shellac.spec.documents import Document, read_manifests
from _shellac.spec.manifests import Manifest, find_manifests
from _shellac.vcl import RenderedVCL, VCLError, render_vcl


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE", help="YAML or JSON, a folder, or - for standard input")
    parser.add_argument("-n", "--namespace", default="default", help="for manifests that name none")


def read(args: argparse.Namespace, documents: list[Document] | None = None) -> list[Manifest]:
    documents = read_manifests(args.paths) if documents is None else documents
    return find_manifests(documents, ", ".join(args.paths), args.namespace)


def sample_vcl(manifest: Manifest) -> RenderedVCL:
    """With sample endpoints."""
    try:
        config = build_config(manifest.cache, manifest.contents)
        return render_vcl(config, sample_topology(manifest.cache.name, config["spec"]["backends"]))
    except InputError as error:
        raise InputError(map(manifest.document.locate, error.problems)) from None
    except VCLError as error:
        raise InputError([manifest.locate(error.failure())]) from None
