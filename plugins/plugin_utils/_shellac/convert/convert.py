"""Finds the peers' configurations among documents, and makes a checked VinylCache of each."""

import re
from dataclasses import dataclass
from typing import Any

from ..contracts.errors import InputError, Problem, refusal
from ..spec import resource, varnishcluster
from ..spec.documents import Document
from ..spec.paths import get, put
from ..spec.schema import vinylcache
from . import k8s_httpcache, kube_httpcache
from .draft import Draft, plain

_ARGUMENT = re.compile(r"spec\.varnishArgs\[(\d+)\]")
_AROUND_A_WORKLOAD = {
    "HorizontalPodAutoscaler": "set spec.autoscaling",
    "PodDisruptionBudget": "Shellac makes one; see spec.podDisruptionBudget",
    "NetworkPolicy": "Shellac makes its own; see spec.networkPolicy",
    **dict.fromkeys(("ServiceMonitor", "PodMonitor", "PrometheusRule"), "set spec.monitoring"),
    **dict.fromkeys(("Ingress", "HTTPRoute"), "point it at NAME-traffic to switch"),
}


@dataclass(frozen=True)
class Conversion:
    objects: list[dict[str, Any]]  # the VinylCache comes last
    notes: list[Problem]  # what was not carried over, or not as it was
    problems: list[Problem]  # what has to be changed by hand before the VinylCache is accepted


def convert(documents: list[Document], given: str, name: str = "", namespace: str = "") -> list[Conversion]:
    """`given` names the input in errors."""
    drafts = []
    for document in documents:
        if get(document.data, "kind") == varnishcluster.KIND:
            drafts.append(_from_varnishcluster(document, documents, namespace))
        elif k8s_httpcache.is_workload(document.data):
            drafts.append(k8s_httpcache.convert(document, documents))
            drafts[-1].notes += _surroundings(documents)
        elif kube_httpcache.is_values(document.data):
            drafts.append(kube_httpcache.convert(document))
    if not drafts:
        cause = "holds no VarnishCluster, no Helm values of kube-httpcache, and no Deployment of k8s-httpcache"
        if any(get(document.data, "kind") == "VinylCache" for document in documents):
            cause = "already holds a VinylCache, which Shellac takes as it is"
        elif values := [each.data for each in documents if isinstance(each.data, dict) and "kind" not in each.data]:
            cause = kube_httpcache.why_not_values(values[0])
        raise refusal(cause, file=given)
    if name and len(drafts) > 1:
        raise refusal(f"holds {len(drafts)} caches, which cannot share one name", file=given)
    return [_finish(draft, name, namespace) for draft in drafts]


def _surroundings(documents: list[Document]) -> list[Problem]:
    return [
        document.locate(Problem("kind", f"the {kind} is not converted: {_AROUND_A_WORKLOAD[kind]}"))
        for document in documents
        if (kind := str(get(document.data, "kind"))) in _AROUND_A_WORKLOAD
    ]


def _from_varnishcluster(document: Document, documents: list[Document], namespace: str) -> Draft:
    data = plain(document.data)
    draft = Draft(str(get(data, "metadata.name") or ""), str(get(data, "metadata.namespace") or namespace))
    listed = get(data, "spec.backend.namespaces")
    if isinstance(listed, list):
        del data["spec"]["backend"]["namespaces"]
        for other in (other for other in listed if other != draft.namespace):
            cause = f"pods in {other} are left out; add a backend with serviceRef.namespace, whose Service consents"
            draft.notes.append(document.locate(Problem("spec.backend.namespaces", cause)))
    draft.spec, findings = varnishcluster.to_spec(data)
    if findings.problems:
        raise InputError(map(document.locate, findings.problems))
    draft.notes += map(document.locate, findings.warnings)
    strategy = draft.spec["updateStrategy"]
    for kind, settings in (("RollingUpdate", "rollingUpdate"), ("DelayedRollingUpdate", "delayedRollingUpdate")):
        if strategy["type"] != kind or not strategy[settings]:
            del strategy[settings]
    if draft.spec["zoneRouting"]["type"] == "disabled":
        del draft.spec["zoneRouting"]
    for port in ("nodePort", "metricsNodePort"):
        if draft.spec["service"].pop(port, None):
            cause = "the old Service holds this node port; set it again once that is gone"
            draft.notes.append(document.locate(Problem(f"spec.service.{port}", cause)))
    # IBM's operator owns the ConfigMap, which therefore goes with the VarnishCluster. So the cache gets a copy.
    reference = draft.spec["vcl"]["configMap"]
    for other in documents:
        if get(other.data, "kind") == "ConfigMap" and get(other.data, "metadata.name") == reference["name"]:
            reference["name"] = f"{draft.name}-templates"
            copy = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": reference["name"]}}
            draft.companions.append(copy | {"data": get(other.data, "data")})
            break
    else:
        cause = "the ConfigMap is not in the input, so it is shared; deleting the VarnishCluster may delete it"
        draft.notes.append(document.locate(Problem("spec.vcl.configMapName", cause)))
    return draft


def _finish(draft: Draft, name: str, namespace: str) -> Conversion:
    # A name of its own lets the new cache run beside the old one, whose Service has the old name.
    metadata = {"name": name or f"{draft.name[:42].rstrip('-')}-shellac"}
    put(metadata, "namespace", namespace or draft.namespace)
    spec = plain({key: draft.spec[key] for key in vinylcache.SPEC.fields if key in draft.spec})
    if str(spec.get("replicas")).isdecimal():
        spec["replicas"] = int(spec["replicas"])
    cache = {"apiVersion": vinylcache.API_VERSION, "kind": "VinylCache", "metadata": metadata, "spec": spec}
    notes = draft.notes + _drop_refused_arguments(cache, spec)
    for index, backend in enumerate(spec["backends"]):
        if get(backend, "serviceRef.namespace") not in (None, metadata.get("namespace")):
            cause = "that Service must list the cache's namespace in its annotation shellac.varnish/allowed-namespaces"
            notes.append(Problem(f"spec.backends[{index}].serviceRef.namespace", cause))
    checked = resource.check(cache)
    for companion in draft.companions:
        put(companion, "metadata.namespace", metadata.get("namespace"))
    notes = [
        Problem(note.field, note.cause.replace("NAME-", f"{metadata['name']}-"), note.file, note.line) for note in notes
    ]
    return Conversion([*plain(draft.companions), cache], notes + checked.warnings, checked.problems)


def _drop_refused_arguments(cache: dict[str, Any], spec: dict[str, Any]) -> list[Problem]:
    notes = []
    dropped: set[int] = set()
    words = spec.get("varnishArgs", [])
    for problem in resource.check(cache).problems:
        if match := _ARGUMENT.fullmatch(problem.field):
            start = int(match[1])
            has_value = len(words[start]) == 2 and not "".join(words[start + 1 : start + 2] or "-").startswith("-")
            span = range(start, start + 1 + has_value)
            dropped.update(span)
            notes.append(Problem(" ".join(words[index] for index in span), problem.cause))
    if dropped:
        spec["varnishArgs"] = [word for index, word in enumerate(words) if index not in dropped]
    return notes
