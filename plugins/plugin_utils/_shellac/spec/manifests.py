"""A cache as its author wrote it: the resource, and those of its ConfigMaps that came in the same files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..contracts.agent_status import VCLFailure, vcl_problem
from ..contracts.errors import InputError, Problem
from ..contracts.names import config_map_fields
from ..contracts.topology import sample_topology
from ..vcl import RenderedVCL, VCLError, render_vcl
from .config import build_config
from .documents import Document
from .resource import Checked, check_all
from .schema.types import Findings, Map, Object, Raw, Scalar

_TEXT = Scalar(multiline=True, max_length=2**20)
_METADATA = {"labels": Map(optional=True), "annotations": Map(value=_TEXT, optional=True)}
_CONFIG_MAP = Object(fields={"metadata": Raw(fields=_METADATA), "data": Map(value=_TEXT)})


@dataclass
class Manifest:
    document: Document
    cache: Checked
    config_maps: dict[str, Document] = field(default_factory=dict)  # by name

    @property
    def title(self) -> str:
        return f"{self.document.source}: {self.cache.kind} {self.cache.name}"

    @property
    def contents(self) -> dict[str, dict[str, str]]:
        return {name: document.data["data"] for name, document in self.config_maps.items()}

    def missing_vcl(self) -> Problem | None:
        """For a command that has no cluster to read `vcl.configMap` from."""
        source = self.cache.spec["vcl"].get("configMap")
        if not source or source["name"] in self.config_maps:
            return None
        problem = Problem("spec.vcl.configMap.name", f"the ConfigMap {source['name']} is not among the files")
        return self.document.locate(self.cache.in_own_terms(problem))

    def sample_vcl(self) -> RenderedVCL:
        """With sample endpoints."""
        try:
            config = build_config(self.cache, self.contents)
            return render_vcl(config, sample_topology(self.cache.name, config["spec"]["backends"]))
        except InputError as error:
            raise InputError(map(self.document.locate, error.problems)) from None
        except VCLError as error:
            raise InputError([self.locate(error.failure())]) from None

    def locate(self, error: VCLFailure) -> Problem:
        """The file and the line of what is wrong with the VCL."""
        problem, line = vcl_problem(error), error.get("line") or 0
        if source := self.config_maps.get(self.cache.spec["vcl"].get("configMap", {}).get("name")):
            for name in source.data["data"]:
                if problem.field.endswith(f"[{name}]"):
                    return source.locate(replace(problem, field=f"data.{name}"), line)
        return self.document.locate(self.cache.in_own_terms(problem), line)


def find_manifests(documents: Sequence[Document], given: str, namespace: str) -> list[Manifest]:
    """`given` names the input in errors, and `namespace` is for documents that name none."""
    config_maps: dict[tuple[str, str], list[Document]] = {}
    for document in documents:
        data = document.data
        if isinstance(data, Mapping) and data.get("kind") == "ConfigMap" and isinstance(data.get("metadata"), Mapping):
            key = str(data["metadata"].get("namespace") or namespace), str(data["metadata"].get("name"))
            config_maps.setdefault(key, []).append(document)
    manifests = [Manifest(*checked) for checked in check_all(documents, given, namespace)]
    for manifest in manifests:
        cache = manifest.cache
        for name in config_map_fields(cache.spec["vcl"]) if cache.spec else ():
            if found := config_maps.get((cache.namespace, name)):
                manifest.config_maps[name] = _checked_config_map(found, name, cache)
    return manifests


def _checked_config_map(found: Sequence[Document], name: str, cache: Checked) -> Document:
    """Its problems become the cache's."""
    document, findings = found[0], Findings()
    read = _CONFIG_MAP.convert({key: document.data.get(key) for key in _CONFIG_MAP.fields}, "", findings)
    cache.problems += [document.locate(replace(each, field=each.field.lstrip("."))) for each in findings.problems]
    for other in found[1:]:
        if other.data.get("data") != document.data.get("data"):
            cause = f"the ConfigMap {name} is already defined, with other data, in {document.source}"
            cache.problems.append(other.locate(Problem("metadata.name", cause)))
    metadata = {key: value for key, value in read["metadata"].items() if key in _METADATA}
    metadata |= {"name": name, "namespace": cache.namespace}
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": read.get("data", {})}
    return replace(document, data=body)
