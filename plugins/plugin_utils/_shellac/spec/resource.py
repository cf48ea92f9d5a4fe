"""The verdict on one resource, which the command line, the playbooks and the webhooks all ask for here.

The schema reads each field first. Rules between fields run only on a spec that passed it, so they can rely on types.
They change nothing. Only a spec that has passed them too is normalised.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..contracts import names
from ..contracts.errors import Problem, refusal
from . import varnishcluster
from .checks.access_log import check_access_log
from .checks.exposure import check_exposure
from .checks.memory import check_memory
from .checks.pod import check_pod
from .checks.routing import check_routing
from .checks.varnishd import VarnishdOptions, read_varnishd_options
from .checks.versions import check_versions
from .documents import Document
from .normalisation import normalised
from .schema import vinylcache
from .schema.types import Field, Findings, Object, Raw, Text, as_given, suggestion

API_VERSIONS = {"VinylCache": vinylcache.API_VERSION, "VarnishCluster": varnishcluster.API_VERSION}
STORED_API_VERSIONS = API_VERSIONS | {"VinylCache": vinylcache.STORED_API_VERSION}
MAX_SPEC_BYTES = 300 * 1024  # the running config and a candidate must fit in one ConfigMap

# A Service's name has 63 characters at most, and NAME-invalidation is one.
_NAME = Text(
    "The cache's name.",
    required=True,
    pattern="[a-z]([-a-z0-9]{0,48}[a-z0-9])?",
    hint="up to 50 lower-case letters, digits and -, starting with a letter",
)
_METADATA = Raw("As in any object.", required=True).of(name=_NAME, namespace=vinylcache.short_name())

_STRICT_TYPES: dict[Any, Any] = {("string",): str, ("boolean",): bool, ("integer",): int, ("number",): int | float}


@dataclass
class Checked:
    """`spec` is a VinylCache's, whatever the kind, with every default filled. It is empty if there are problems."""

    kind: str
    name: str = ""
    namespace: str = ""
    spec: dict[str, Any] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    format: int = 1  # the lowest config format that holds the fields that were given

    def in_own_terms(self, problem: Problem) -> Problem:
        """Turn a problem with a VinylCache's field into one with the field that the user wrote."""
        if self.kind != "VarnishCluster":
            return problem
        return replace(problem, field=varnishcluster.source_field(problem.field))


def with_spec(cache: Checked, spec: Mapping[str, Any]) -> dict[str, Any]:
    """A resource of this cache's kind and name."""
    metadata = {"name": cache.name, "namespace": cache.namespace}
    return {"apiVersion": API_VERSIONS[cache.kind], "kind": cache.kind, "metadata": metadata, "spec": spec}


def _services(cache: Checked) -> list[str]:
    """No other names of two caches' objects can be the same."""
    selecting = (backend for backend in cache.spec.get("backends", ()) if "podSelector" in backend)
    for_backends = [names.backend_service(cache.name, backend["name"]) for backend in selecting]
    return [cache.name + suffix for suffix in names.SUFFIXES["Service"]] + for_backends


def spec_schema(kind: str) -> Object:
    return varnishcluster.SPEC if kind == "VarnishCluster" else vinylcache.SPEC


def served_versions(kind: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((API_VERSIONS[kind], STORED_API_VERSIONS[kind])))


def document_schema(kind: str, spec: Field) -> Object:
    return Object().of(
        apiVersion=Text(choices=served_versions(kind), required=True),
        kind=Text(choices=(kind,), required=True),
        metadata=_METADATA,
        spec=spec,
        status=Raw("Written by the operator."),
    )


def is_cache(data: Any) -> bool:
    """Whether an object is meant as a cache, however badly: a misspelt kind must not pass as someone else's."""
    if not isinstance(data, Mapping):
        return False
    groups = [version.partition("/")[0] for version in API_VERSIONS.values()]
    kinds = [kind.lower() for kind in API_VERSIONS]
    return str(data.get("kind")).lower() in kinds or str(data.get("apiVersion")).partition("/")[0] in groups


def check_all(documents: Iterable[Document], given: str, namespace: str = "default") -> list[tuple[Document, Checked]]:
    """Check the caches among the documents that came from `given`. Problems and warnings have their file and line."""
    results = []
    first: dict[tuple[str, str], tuple[Document, str]] = {}
    for document in (document for document in documents if is_cache(document.data)):
        checked = check(document.data, namespace)
        for service in _services(checked) if checked.name else ():
            earlier, name = first.setdefault((checked.namespace, service), (document, checked.name))
            if earlier is not document:
                where = earlier.locate(Problem("metadata.name", ""))
                place = f" in {where.file}:{where.line}" if where.line else ""
                clash = f"needs the Service {service}, and so does the cache {name}"
                cause = "is already defined" if name == checked.name else clash
                checked.problems.append(Problem("metadata.name", f"{checked.name} {cause}{place}"))
                break
        checked.problems = [document.locate(problem) for problem in checked.problems]
        checked.warnings = [document.locate(warning) for warning in checked.warnings]
        results.append((document, checked))
    if not results:
        raise refusal("holds no VinylCache or VarnishCluster", file=given)
    return results


def check(document: Any, namespace: str = "default", granted_memory: int = 0) -> Checked:
    """Never raises on bad input. `namespace` is for a document that names none.

    With `granted_memory`, sizes are planned for that limit. The container still asks for what the spec says.
    """
    kind = str(document["kind"]) if isinstance(document, Mapping) and isinstance(document.get("kind"), str) else ""
    if kind not in API_VERSIONS:
        cause = f"must be VinylCache or VarnishCluster{suggestion(kind, API_VERSIONS)}"
        return Checked(kind, problems=[Problem("kind", cause)])
    findings = Findings()
    outline = {**document, "spec": {} if isinstance(document.get("spec"), Mapping) else document.get("spec")}
    outline["status"] = None
    if isinstance(metadata := document.get("metadata"), Mapping):
        outline["metadata"] = {key: metadata.get(key) for key in _METADATA.fields}
    metadata = document_schema(kind, Raw(required=True)).convert(outline, "", findings).get("metadata", {})
    checked = Checked(kind, metadata.get("name", ""), metadata.get("namespace", namespace))
    checked.problems = [replace(problem, field=problem.field.lstrip(".")) for problem in findings.problems]
    if outline["spec"] != {}:
        return checked

    given = document["spec"]
    if kind == "VarnishCluster":
        named = {"name": checked.name, "namespace": checked.namespace}
        given, findings = varnishcluster.to_spec({**document, "metadata": named})
        checked.problems += findings.problems
        checked.warnings += findings.warnings
        if checked.problems:
            return checked
    findings = Findings()
    spec = vinylcache.SPEC.read(given, "spec", findings)
    if not findings.problems and len(json.dumps(given, default=str)) > MAX_SPEC_BYTES:
        findings.refuse("spec", f"is larger than the limit of {MAX_SPEC_BYTES // 1024} KiB")
    if not findings.problems:
        if granted_memory:
            asked = spec["askedResources"] = spec.get("resources", {})
            spec["resources"] = asked | {"limits": asked.get("limits", {}) | {"memory": str(granted_memory)}}
        options = _check_together(checked, spec, findings)
        if not (findings.problems or checked.problems):
            checked.spec = normalised(spec, checked.namespace, options)
    checked.problems += map(checked.in_own_terms, findings.problems)
    checked.warnings += map(checked.in_own_terms, findings.warnings)
    checked.format = findings.format
    return checked


def _check_together(cache: Checked, spec: dict[str, Any], findings: Findings) -> VarnishdOptions:
    options = read_varnishd_options(spec, findings)
    check_versions(spec | {"varnishParameters": options.parameters}, findings)
    check_pod(spec, options.storages, findings)
    check_routing(cache.name, cache.namespace, spec, findings)
    check_exposure(spec, findings)
    check_access_log(spec, findings)
    check_memory(spec, options, findings)
    return options


def with_defaults(document: Mapping[str, Any]) -> dict[str, Any]:
    """A valid document with its defaults written out, for a mutating webhook.

    Only objects that the author wrote are filled, and nothing inside a list: GitOps tools compare lists whole, and
    would show drift. Numbers and booleans in quotes lose them, since the API server is strict about types.
    """
    return {**document, "spec": _written_out(spec_schema(document["kind"]), document["spec"], fill=True)}


def _written_out(schema: Any, value: Any, fill: bool) -> Any:
    schema = as_given(schema, value)
    if isinstance(schema, Object) and isinstance(value, Mapping):
        # A newer field would count as the author's, and so change the config's format and hash.
        filled = {key: kind for key, kind in schema.fields.items() if fill and kind.since == 1}
        defaults = {key: kind.default for key, kind in filled.items() if kind.default is not None}
        given = {key: item for key, item in value.items() if item is not None}
        return defaults | {key: _written_out(schema.fields.get(key), item, fill) for key, item in given.items()}
    if isinstance(value, list) and hasattr(schema, "item"):
        return [_written_out(schema.item, item, fill=False) for item in value]
    if schema and not isinstance(value, _STRICT_TYPES.get(schema.json_types, object)):
        return schema.read(value, "", Findings())
    return value
