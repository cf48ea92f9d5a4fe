"""Converts the values of kube-httpcache's Helm chart. Where they are silent, the chart's defaults hold."""

import re
from typing import Any

from ..contracts.errors import InputError
from ..spec.documents import Document, parse_yaml
from ..spec.paths import get, put
from . import draft as shared
from .draft import Draft, Source

# Most keys of a chart are those that `helm create` writes, and say nothing about which chart it is.
_OWN_KEYS = {"vclTemplate", "cacheExtraArgs", "useStatefulset"}
_OWN_CACHE_KEYS = ("backendService", "backendPortName", "backendWatch", "frontend", "varnishStorage", "storageSize")
_OTHER_KEYS = """
cache configmap global replicaCount nameOverride fullnameOverride extraVolumes initContainers extraContainers
autoscaling podDisruptionBudget exporter serviceMonitor ingress
"""
_MOVES = {
    **shared.POD_FIELDS,
    "resources": "resources",
    "image.pullPolicy": "imagePullPolicy",
    "podAnnotations": "pod.annotations",
    "podLabels": "pod.labels",
    "service.type": "service.type",
    "service.annotations": "service.annotations",
    "extraEnvVars": "pod.env",
    "extraEnvFromConfig": "pod.envFrom",
    "extraMounts": "pod.volumeMounts",
}
_ADMIN_SECRET = "each pod makes its own admin secret, and listens for it on loopback only"
_DROPPED = {
    "image": shared.OWN_IMAGE,
    **dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), shared.OWN_PROBES),
    **dict.fromkeys(("securityContext", "podSecurityContext", "podSecurityPolicy"), shared.OWN_SECURITY),
    **dict.fromkeys(("serviceAccount", "rbac"), shared.OWN_ACCOUNT),
    **dict.fromkeys(("lifecycle", "terminationGracePeriodSeconds"), shared.OWN_DRAIN),
    **dict.fromkeys(("cache.secret", "cache.existingSecret"), _ADMIN_SECRET),
}
_HELM_ACTION = "holds a Helm action, which only Helm can fill in"


def is_values(data: Any) -> bool:
    """Values that name no backend count only if nothing in them belongs to another chart."""
    if not isinstance(data, dict) or "kind" in data:
        return False
    cache = data["cache"] if isinstance(data.get("cache"), dict) else {}
    if "backendService" in cache or "-backend-service" in str(data.get("cacheExtraArgs")):
        return True
    if "kube-httpcache" in str(get(data, "image.repository")):
        return True
    has_own = _OWN_KEYS & data.keys() or any(str(key).startswith(_OWN_CACHE_KEYS) for key in cache)
    return bool(has_own) and not _foreign_keys(data)


def why_not_values(data: dict[str, Any]) -> str:
    """For Helm values that `is_values` does not accept."""
    supported = "Only kube-httpcache's values can be converted"
    if any(get(data, f"server.{key}") is not None for key in ("vclConfig", "vclConfigs", "vclConfigPath")):
        return f"holds values of Varnish Software's chart. {supported}; put this VCL into spec.vcl.fullOverride"
    if foreign := _foreign_keys(data):
        return f"holds values of another chart: kube-httpcache has no {', '.join(foreign[:5])}. {supported}"
    return f"holds values that any chart could have. {supported}; if these are, use `helm get values --all`"


def _foreign_keys(data: dict[str, Any]) -> list[str]:
    known = {*_OWN_KEYS, *_OTHER_KEYS.split(), *(path.partition(".")[0] for path in (*_MOVES, *_DROPPED))}
    return [str(key) for key in data if key not in known]


def convert(document: Document) -> Draft:
    draft = Draft()
    values = Source(document, draft)
    short_name = values.take("nameOverride", str)
    draft.name = values.take("fullnameOverride", str) or short_name or "kube-httpcache"
    replicas, port = values.take("replicaCount"), values.take("service.port")
    draft.spec["replicas"] = 1 if replicas is None else replicas
    flags = _flags(values)
    _backend(values, flags, draft.spec)
    _arguments(values, flags, draft.spec)
    put(draft.spec, "service.port", port or 80)
    values.move(_MOVES)
    for path, target in (("extraVolumes", "pod.volumes"), ("initContainers", "pod.initContainers")):
        put(draft.spec, target, _list(values, path))
    _vcl(values, draft.spec)
    _surroundings(values, draft.spec)
    for flag in flags:
        values.note("cacheExtraArgs", f"-{flag} has no counterpart in a VinylCache")
    for implied in ("useStatefulset", "configmap", "service.target", "cache.backendWatch", "cache.frontendWatch"):
        values.take(implied)
    values.drop(_DROPPED)
    values.finish()
    return draft


def _list(values: Source, path: str) -> list[Any]:
    """The chart takes some lists as text, so that they can hold Helm actions."""
    given = values.take(path)
    if isinstance(given, str):
        if "{{" in given:
            values.note(path, _HELM_ACTION)
            return []
        try:
            given = next(iter(parse_yaml(given, "")), None)
        except InputError as error:
            raise values.refusal(path, error.problems[0].cause) from None
    if given and not isinstance(given, list):
        raise values.refusal(path, "must be a list")
    return given or []


def _flags(values: Source) -> dict[str, str]:
    flags: dict[str, str] = {}
    name = ""
    for word in map(str, _list(values, "cacheExtraArgs")):
        if word.startswith("-"):
            name, _, flags[name] = word.lstrip("-").partition("=")
        else:
            flags[name] = word
    return flags


def _backend(values: Source, flags: dict[str, str], spec: dict[str, Any]) -> None:
    def setting(flag: str, path: str) -> str:
        given = values.take(path, str)
        if "{{" in given:
            values.note(path, _HELM_ACTION)
            given = ""
        return flags.pop(flag, given)

    if not (name := setting("backend-service", "cache.backendService")):
        values.note("cache.backendService", "is not given, so the backend is the chart's default, backend-service")
    reference = {"name": name or "backend-service"}
    if (namespace := setting("backend-namespace", "cache.backendServiceNamespace")) not in ("", "$(NAMESPACE)"):
        reference["namespace"] = namespace
    port = setting("backend-portname", "cache.backendPortName")
    spec["backends"] = [{"name": "app", "serviceRef": reference, "port": flags.pop("backend-port", port) or "http"}]


def _arguments(values: Source, flags: dict[str, str], spec: dict[str, Any]) -> None:
    main = f"{values.take('cache.varnishStorage', str) or 'malloc'},{values.take('cache.storageSize', str) or '128M'}"
    arguments = ["-s", flags.pop("varnish-storage", main).removesuffix(",unlimited")]
    kind, size = values.take("cache.varnishTransientStorage", str), values.take("cache.transientStorageSize", str)
    transient = flags.pop("varnish-transient-storage", f"{kind or 'malloc'},{size}" if size else "")
    if transient and not transient.endswith(",unlimited"):
        arguments += ["-s", f"Transient={transient}"]
    for parameter in filter(None, re.split(r",(?=\w+=)", flags.pop("varnish-additional-parameters", ""))):
        arguments += ["-p", parameter]
    spec["varnishArgs"] = arguments


def _vcl(values: Source, spec: dict[str, Any]) -> None:
    template = values.take("vclTemplate", str)
    volumes = get(spec, "pod.volumes") or []
    volume = next((item for item in volumes if get(item, "name") == "template" and get(item, "configMap.name")), None)
    if volume and not values.switch("configmap.enabled", True):
        volumes.remove(volume)
        items = get(volume, "configMap.items") or []
        keys = [get(item, "key") for item in items if get(item, "path") == "default.vcl.tmpl"]
        source: dict[str, Any] = {
            "configMap": {"name": volume["configMap"]["name"], "entrypoint": keys[0] if keys else "default.vcl.tmpl"}
        }
    elif template:
        source = {"template": template}
    else:
        values.note("vclTemplate", "is not given, so the cache gets Shellac's generated VCL, sharded like the chart's")
        spec["cluster"] = {"enabled": True}
        return
    spec["vcl"] = {"dialect": "kube-httpcache", **source}
    if "configMap" in source or shared.invalidates(template):
        spec["invalidation"] = {"broadcast": {"enabled": True}}  # the signaller


def _surroundings(values: Source, spec: dict[str, Any]) -> None:
    """A part that is switched off is left out whole, as the chart does."""

    def enabled(path: str) -> Source | None:
        if not isinstance(values.data.get(path), dict):
            values.data[path] = {"enabled": values.data.get(path)}
        part = values.part(path)
        return part if part.switch("enabled") else None

    if part := enabled("autoscaling"):
        spec["autoscaling"] = {"enabled": True, "minReplicas": 1, "maxReplicas": 100}
        spec["autoscaling"]["targetCPUUtilizationPercentage"] = 80
        part.move({name: f"autoscaling.{name}" for name in spec["autoscaling"]})
        part.finish()
    if part := enabled("podDisruptionBudget"):
        part.move({name: f"podDisruptionBudget.{name}" for name in ("minAvailable", "maxUnavailable")})
        part.finish()
    if part := enabled("exporter"):
        put(spec, "monitoring.exporter.enabled", True)
        part.move({"resources": "monitoring.exporter.resources"})
        part.finish()
    if part := enabled("serviceMonitor"):
        put(spec, "monitoring.serviceMonitor.enabled", True)
        part.move({"interval": "monitoring.serviceMonitor.interval"})
        part.move({"additionalLabels": "monitoring.serviceMonitor.labels"})
        part.finish()
    if enabled("ingress"):
        values.note("ingress", "a second Ingress would compete for the hosts; point yours at NAME-traffic to switch")
