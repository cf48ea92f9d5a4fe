"""What the commands that need no cluster share: the manifests that they are given."""

import argparse

from _shellac.spec.documents import Document, read_manifests
from _shellac.spec.manifests import Manifest, find_manifests


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE", help="YAML or JSON, a folder, or - for standard input")
    parser.add_argument("-n", "--namespace", default="default", help="for manifests that name none")


def read(args: argparse.Namespace, documents: list[Document] | None = None) -> list[Manifest]:
    documents = read_manifests(args.paths) if documents is None else documents
    return find_manifests(documents, ", ".join(args.paths), args.namespace)
