"""What the commands that need no cluster share: manifests, and the VCL as far as the files can tell."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, replace
from typing import Any

from _shellac_core.config import build_config
from _shellac_core.documents import Document, read_manifests
from _shellac_core.errors import InputError, Problem
from _shellac_core.resource import Checked, check_all
from _shellac_core.status import vcl_problem
from _shellac_core.topology import sample_topology
from _shellac_core.vcl import RenderedVCL, VCLError, render_vcl


@dataclass
class Manifest:
    document: Document
    cache: Checked
    vcl_source: Document | None = None  # the ConfigMap that `vcl.configMap` names, if it is among the files

    @property
    def title(self) -> str:
        return f"{self.document.source}: {self.cache.kind} {self.cache.name}"

    @property
    def files(self) -> dict[str, str] | None:
        data = self.vcl_source and self.vcl_source.data.get("data")
        return {name: str(text) for name, text in data.items()} if isinstance(data, dict) else None

    @property
    def missing_config_map(self) -> str:
        return str(self.cache.spec["vcl"].get("configMap", {}).get("name", "")) if self.files is None else ""

    def vcl(self) -> RenderedVCL:
        """With sample endpoints."""
        try:
            config = build_config(self.cache, self.files)
            return render_vcl(config, sample_topology(self.cache.name, config["spec"]["backends"]))
        except InputError as error:
            raise InputError(map(self.document.locate, error.problems)) from None
        except VCLError as error:
            raise InputError([self.locate(error)]) from None

    def locate(self, error: VCLError) -> Problem:
        problem = vcl_problem(vars(error))
        for name in self.files or {}:
            if self.vcl_source and error.field.endswith(f"[{name}]"):
                return self.vcl_source.locate(replace(problem, field=f"data.{name}"), error.line)
        return self.document.locate(self.cache.in_own_terms(problem), error.line)


def add_manifest_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE", help="YAML or JSON, a folder, or - for standard input")
    parser.add_argument("-n", "--namespace", default="default", help="for manifests that name none")


def read(args: argparse.Namespace, documents: list[Document] | None = None) -> list[Manifest]:
    documents = read_manifests(args.paths) if documents is None else documents
    config_maps: dict[tuple[str, str], Document] = {}
    for document in documents:
        data: Any = document.data
        if isinstance(data, dict) and data.get("kind") == "ConfigMap" and isinstance(data.get("metadata"), dict):
            metadata = data["metadata"]
            config_maps[str(metadata.get("namespace") or args.namespace), str(metadata.get("name"))] = document
    manifests = []
    for document, cache in check_all(documents, ", ".join(args.paths), args.namespace):
        name = cache.spec.get("vcl", {}).get("configMap", {}).get("name")
        manifests.append(Manifest(document, cache, config_maps.get((cache.namespace, name))))
    return manifests
