"""Backends and the source of the VCL."""

from typing import Any

from ...contracts.names import backend_service, config_map_fields, login_secrets
from ...contracts.tls import is_tls_backend
from ...invalidation.front import KINDS
from ...vcl import NO_GUARANTEE, supports_invalidation
from ...vcl.pools import is_generated, purged_on_release
from ...vcl.quoting import words
from ..schema.types import Findings
from .pod import covering_mount
from .rules import check_rules

_VCL_WORDS = """
acl backend ban bereq beresp call client default directors else elif elseif elsif false hash_data if import include
local new now obj probe purge regsub regsuball remote req req_top resp return server sess set std storage sub synthetic
true unset var vcl xkey
"""
_OWN_CONFIG_MAPS = ("vcl", "state", "fence", "owed", "dashboard")
_TLS_PORTS = (443, 8443, "https")


def check_routing(name: str, namespace: str, spec: dict[str, Any], findings: Findings) -> None:
    if not spec["backends"] and is_generated(spec):
        findings.refuse("spec.backends", "needs at least one backend")
    services = set()
    for index, backend in enumerate(spec["backends"]):
        path = f"spec.backends[{index}]"
        _check_backend(backend, path, namespace, spec, findings)
        if "podSelector" in backend:
            service = backend_service(name, backend["name"])
            if len(service) > 63 or service.endswith("-") or service in services:
                findings.refuse(
                    f"{path}.name", f"cannot be used for the Service {service}; choose a shorter, plain one"
                )
            services.add(service)
    check_rules(spec, findings)
    _check_forwarding(spec, findings)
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


def _check_backend(
    backend: dict[str, Any], path: str, namespace: str, spec: dict[str, Any], findings: Findings
) -> None:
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
    if (
        backend.get("serviceRef", {}).get("namespace") not in (None, namespace)
        and spec["zoneRouting"]["type"] != "disabled"
    ):
        cause = "cannot go with zoneRouting, since the zones of one Service in another namespace cannot be read"
        findings.refuse(f"{path}.serviceRef.namespace", cause)
    if "tls" not in backend and backend.get("port") in _TLS_PORTS:
        cause = "is a port for HTTPS, but Varnish would speak plain HTTP to it; set tls.enabled to true or false"
        findings.warn(f"{path}.port", cause)
    given = {"tls": is_tls_backend(backend), "hostHeader": backend.get("hostHeader")}
    given["purgeOnRelease"] = backend.get("purgeOnRelease")
    if (
        backend["name"] in purged_on_release(spec)
        and backend.get("serviceRef", {}).get("namespace", namespace) != namespace
    ):
        report = findings.refuse if given["purgeOnRelease"] else findings.warn
        report(
            f"{path}.purgeOnRelease",
            "cannot see another namespace's pods; after a release, use `shellac purge --backend`",
        )
    for field in (field for field, value in given.items() if value and not is_generated(spec)):
        findings.refuse(f"{path}.{field}", "needs generated VCL, since your own VCL declares its backends itself")


def _check_forwarding(spec: dict[str, Any], findings: Findings) -> None:
    given = spec["invalidation"]
    for index, target in enumerate(given["forward"]):
        path = f"spec.invalidation.forward[{index}]"
        _one_of(target, KINDS, path, findings)
        if target.keys() & {"cloudflare", "fastly"} and "tokenSecretRef" not in target:
            findings.refuse(f"{path}.tokenSecretRef", "is required for a CDN")
        if "shellac" in target and not (given["hosts"] or given["purge"]["hosts"]):
            findings.warn(path, "is emptied for an invalidation that it cannot take, unless you set invalidation.hosts")
    if given["forward"] and not supports_invalidation(spec):
        findings.refuse("spec.invalidation.forward", 'needs `include "shellac.vcl";` in vcl.fullOverride')
    if given["forward"] and (given["purge"]["soft"] or given["xkey"]["softPurge"]):
        findings.warn("spec.invalidation.forward", "makes soft purges hard, or a target would store the old page again")


def _check_vcl(spec: dict[str, Any], findings: Findings) -> None:
    vcl = spec["vcl"]
    sources = [source for source in ("fullOverride", "template", "configMap") if source in vcl]
    if len(sources) > 1:
        findings.refuse(f"spec.vcl.{sources[1]}", f"cannot be combined with vcl.{sources[0]}")
    elif sources:
        for field in login_secrets(spec).values():
            findings.refuse(
                field.removesuffix(".secretRef"), f"would guard nothing: vcl.{sources[0]} replaces the rules"
            )
        unused = {"vcl.snippets": vcl["snippets"], "rules": spec["rules"], "preset": spec.get("preset")}
        unused["cluster.enabled"] = spec["cluster"]["enabled"]
        unused |= {f"backends[{index}].retry": each.get("retry") for index, each in enumerate(spec["backends"])}
        for field in (field for field, value in unused.items() if value):
            findings.warn(f"spec.{field}", f"has no effect on the VCL: vcl.{sources[0]} replaces it")
    for hook, code in vcl["snippets"].items() if spec["cluster"]["enabled"] and not sources else ():
        if "obj.hits" in words(code):
            cause = "reads obj.hits, which is 0 for a hit that came from another pod; the header Cache-Status is right"
            findings.warn(f"spec.vcl.snippets.{hook}", cause)
    if not supports_invalidation(spec):
        findings.warn("spec.vcl.fullOverride", NO_GUARANTEE)
        if spec["tracing"]["enabled"]:
            findings.refuse("spec.tracing.enabled", 'needs `include "shellac.vcl";` in vcl.fullOverride')
        for field in spec.keys() & {"stale", "errorPage", "maintenance"} | (
            {"trustedProxies"} if spec["trustedProxies"] else set()
        ):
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
