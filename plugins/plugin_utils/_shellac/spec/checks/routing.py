"""Backends, rules and the source of the VCL."""

from __future__ import annotations

from typing import Any

from ...contracts.names import backend_service, config_map_fields
from ...vcl import NO_GUARANTEE, supports_invalidation
from ...vcl.pools import is_generated
from ..schema.types import Findings, suggestion
from .pod import covering_mount

_VCL_WORDS = """
acl backend ban bereq beresp call client default directors else elif elseif elsif false hash_data if import include
local new now obj probe purge regsub regsuball remote req req_top resp return server sess set std storage sub synthetic
true unset var vcl xkey
"""
_OWN_CONFIG_MAPS = ("vcl", "state", "fence", "dashboard")
_REQUEST_ACTIONS = ("backend", "ignoreCookies", "keepCookies", "ignoreQueryParameters")


def check_routing(name: str, spec: dict[str, Any], findings: Findings) -> None:
    if not spec["backends"] and is_generated(spec):
        findings.refuse("spec.backends", "needs at least one backend")
    services = set()
    for index, backend in enumerate(spec["backends"]):
        path = f"spec.backends[{index}]"
        _check_backend(backend, path, spec, findings)
        if "podSelector" in backend:
            service = backend_service(name, backend["name"])
            if len(service) > 63 or service.endswith("-") or service in services:
                findings.refuse(
                    f"{path}.name", f"cannot be used for the Service {service}; choose a shorter, plain one"
                )
            services.add(service)
    names = [backend["name"] for backend in spec["backends"]]
    for index, rule in enumerate(spec["rules"]):
        _check_rule(rule, f"spec.rules[{index}]", names, findings)
    _check_plone(spec, findings)
    _check_vcl(spec, findings)
    for source, field in config_map_fields(spec["vcl"]).items():
        if source in (f"{name}-{own}" for own in _OWN_CONFIG_MAPS):
            findings.refuse(field, f"Shellac keeps a ConfigMap {source} itself; use another name")
    if spec["zoneRouting"]["type"] == "thresholds" and not spec["zoneRouting"]["thresholds"]:
        findings.refuse("spec.zoneRouting.thresholds", "is required for the type thresholds")
    via_traffic = spec["invalidation"]["viaTraffic"]
    if via_traffic["enabled"] and not via_traffic["allowedSources"]:
        cause = "is required: behind an ingress, every client seems to have a private address"
        findings.refuse("spec.invalidation.viaTraffic.allowedSources", cause)


def _one_of(value: dict[str, Any], keys: tuple[str, ...], path: str, findings: Findings) -> None:
    if len(given := [key for key in keys if key in value]) != 1:
        findings.refuse(path, f"needs exactly one of {', '.join(keys)}; it has {' and '.join(given) or 'none'}")


def _check_backend(backend: dict[str, Any], path: str, spec: dict[str, Any], findings: Findings) -> None:
    name = backend["name"]
    if is_generated(spec) and (name in _VCL_WORDS.split() or name.startswith(("shellac", "vcl_"))):
        findings.refuse(f"{path}.name", f"{name} is reserved in VCL; choose another name")
    if is_generated(spec) and "-" in name:
        findings.refuse(f"{path}.name", f"{name!r} must be a letter followed by letters, digits and _")
    _one_of(backend, ("serviceRef", "serviceSelector", "podSelector"), path, findings)
    for selector in ("serviceSelector", "podSelector"):
        if backend.get(selector) == {}:
            findings.refuse(f"{path}.{selector}", "needs at least one label")
    if "podSelector" in backend and "port" not in backend:
        findings.refuse(f"{path}.port", "is required with a podSelector")
    if (probe := backend.get("probe")) and probe.get("threshold", 0) > probe["window"]:
        findings.refuse(f"{path}.probe.threshold", f"cannot be reached in a window of {probe['window']}")


def _check_rule(rule: dict[str, Any], path: str, backends: list[str], findings: Findings) -> None:
    if "backend" in rule and rule["backend"] not in backends:
        cause = f"no backend is named {rule['backend']}{suggestion(rule['backend'], backends)}"
        findings.refuse(f"{path}.backend", cause)
    on_request = [action for action in _REQUEST_ACTIONS if rule.get(action)]
    if "contentType" in rule["match"]:
        for action in on_request:
            findings.refuse(f"{path}.{action}", "acts on the request, before match.contentType can be known")
    if not on_request and not rule.keys() & {"ttl", "grace", "pass"}:
        findings.warn(path, "has no effect: it gives nothing to do")


def _check_plone(spec: dict[str, Any], findings: Findings) -> None:
    if "plone" not in spec:
        return
    if spec.get("preset") != "plone":
        findings.refuse("spec.plone", "needs `preset: plone`")
    names = [backend["name"] for backend in spec["backends"]]
    for index, name in enumerate(spec["plone"]["backends"]):
        if name not in names:
            findings.refuse(f"spec.plone.backends[{index}]", f"is none of spec.backends: {', '.join(names)}")


def _check_vcl(spec: dict[str, Any], findings: Findings) -> None:
    vcl = spec["vcl"]
    sources = [source for source in ("fullOverride", "template", "configMap") if source in vcl]
    if len(sources) > 1:
        findings.refuse(f"spec.vcl.{sources[1]}", f"cannot be combined with vcl.{sources[0]}")
    elif sources:
        unused = {"vcl.snippets": vcl["snippets"], "rules": spec["rules"], "preset": spec.get("preset")}
        unused["cluster.enabled"] = spec["cluster"]["enabled"]
        for field in (field for field, value in unused.items() if value):
            findings.warn(f"spec.{field}", f"has no effect on the VCL: vcl.{sources[0]} replaces it")
    if not supports_invalidation(spec):
        findings.warn("spec.vcl.fullOverride", NO_GUARANTEE)
        for field in spec.keys() & {"stale", "errorPage", "maintenance"}:
            findings.warn(f"spec.{field}", 'has no effect: vcl.fullOverride lacks `include "shellac.vcl";`')
    if not vcl.keys() & {"template", "configMap"}:
        for field in (field for field in ("syntax", "dialect", "delimiters", "values") if vcl.get(field)):
            findings.warn(f"spec.vcl.{field}", "has no effect without vcl.template or vcl.configMap")
    seen = set()
    for index, values in enumerate(vcl["values"]):
        path = f"spec.vcl.values[{index}]"
        _one_of(values, ("configMap", "secret", "file"), path, findings)
        if (values["name"], "secret" in values) in seen:
            findings.refuse(f"{path}.name", f"{values['name']!r} is used twice")
        seen.add((values["name"], "secret" in values))
        if "file" in values and not covering_mount(spec, values["file"]):
            findings.refuse(f"{path}.file", f"{values['file']} lies under none of pod.volumeMounts")
