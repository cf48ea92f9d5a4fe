"""IBM's VarnishCluster: its fields, and the VinylCache that does the same.

Most fields only move, so one table serves both ways: forwards to translate a spec, and backwards so that a problem
found in the translation names the field that the user wrote.
"""

from typing import Any

from .paths import get, put
from .schema import vinylcache
from .schema.rules import object_name
from .schema.types import Boolean, Count, Field, Findings, Integer, List, Object, Port, Raw, Scalar, Text
from .schema.vinylcache import labels, port, resources, short_name

API_VERSION = "caching.ibm.com/v1alpha1"
KIND = "VarnishCluster"


def _same_as(path: str) -> Field:
    field: Any = vinylcache.SPEC
    for name in path.split("."):
        field = field.fields[name]
    return field


def _helper(doc: str, *, optional: bool) -> Object:
    return Object(doc, optional=optional).of(
        image=Text("IBM's image.", inert="Shellac's own image does this work"),
        imagePullPolicy=Text("Its pull policy.", inert="varnish.imagePullPolicy holds for every container"),
        resources=resources("Its requests and limits."),
    )


_VARNISH = Object("The containers.").of(
    image=_same_as("image"),
    imagePullPolicy=_same_as("imagePullPolicy"),
    imagePullSecret=object_name("A Secret for pulling the images."),
    resources=_same_as("resources"),
    args=_same_as("varnishArgs"),
    controller=_helper("The `agent` container.", optional=False),
    metricsExporter=_helper("If given, a third container, `exporter`, serves the metrics.", optional=True),
    admAuth=Raw("A Secret for varnishadm.", inert="each pod makes its own secret, and listens on loopback only"),
    envFrom=List("For the `varnish` and `agent` containers.", Raw()),
    extraInitContainers=_same_as("pod.initContainers"),
    extraVolumeClaimTemplates=_same_as("volumeClaimTemplates"),
    extraVolumes=_same_as("pod.volumes"),
    extraVolumeMounts=_same_as("pod.volumeMounts"),
)

_MONITORING = Object("Objects for Prometheus and Grafana.").of(
    prometheusServiceMonitor=Object("A ServiceMonitor.").of(
        enabled=Boolean("Create it."),
        namespace=_same_as("monitoring.serviceMonitor.namespace"),
        labels=labels("Its labels."),
        scrapeInterval=Scalar("The time between scrapes, such as `30s`."),
    ),
    grafanaDashboard=Object("A ConfigMap with a Grafana dashboard.").of(
        enabled=Boolean("Create it."),
        title=_same_as("monitoring.dashboard.title"),
        namespace=_same_as("monitoring.dashboard.namespace"),
        labels=_same_as("monitoring.dashboard.labels"),
        datasourceName=_same_as("monitoring.dashboard.datasource"),
    ),
)

SPEC = Object("A Varnish cache, as IBM's operator describes it.", required=True).of(
    replicas=Integer("The number of pods.", default=1, maximum=1000),
    varnish=_VARNISH,
    vcl=Object("The VCL. Files whose names end in `.tmpl` are Go templates.", required=True).of(
        configMapName=object_name("The ConfigMap. It is created if it is absent.", required=True),
        entrypointFileName=Text(
            "The first file, without `.tmpl`.",
            required=True,
            pattern=r"[-\w.]+\.vcl",
            hint="a name ending in .vcl",
        ),
    ),
    backend=Object("The origin.", required=True).of(
        selector=labels("The labels of its pods.", required=True),
        port=Port("Their port.", required=True),
        namespaces=List("Only the cluster's own namespace is allowed.", short_name()),
        onlyReady=Boolean("Shellac always leaves out pods that are not ready."),
        zoneBalancing=_same_as("zoneRouting"),
    ),
    service=Object("The Service `NAME-traffic`.", required=True).of(
        port=port("Its port for HTTP.", required=True),
        nodePort=port("The node port for that."),
        metricsPort=port("Its port for metrics.", default=9131),
        metricsNodePort=port("The node port for that."),
        controllerMetricsNodePort=port(
            "A node port for the controller's metrics.", inert="they are served with Varnish's, on metricsPort"
        ),
        type=_same_as("service.type"),
        annotations=_same_as("service.annotations"),
    ),
    updateStrategy=Object("How pods are replaced when a change needs that.").of(
        type=Text(
            "When you delete them, one after the other, or with a pause between them.",
            choices=("OnDelete", "RollingUpdate", "DelayedRollingUpdate"),
            default="OnDelete",
        ),
        rollingUpdate=_same_as("updateStrategy.rollingUpdate"),
        delayedRollingUpdate=_same_as("updateStrategy.delayedRollingUpdate"),
    ),
    podDisruptionBudget=Object("By default one pod at a time may be evicted.").of(
        minAvailable=Count("As in a PodDisruptionBudget."),
        maxUnavailable=Count("Likewise. Give one of the two."),
        selector=Raw("The budget's pods.", inert="the budget always covers the cluster's own pods"),
    ),
    **{name: _same_as(f"pod.{name}") for name in ("nodeSelector", "affinity", "tolerations", "priorityClassName")},
    monitoring=_MONITORING,
    haproxySidecar=Raw("HAProxy for TLS to the origin.", inert="use a VinylCache, whose backends[].tls does this"),
    logLevel=Text("The agent's level.", choices=("debug", "info", "warn", "error", "dpanic", "panic", "fatal")),
    logFormat=Text("The agent's format.", choices=("json", "console")),
)

# From the VarnishCluster's field to the VinylCache's.
_MOVES = {
    "replicas": "replicas",
    "varnish.image": "image",
    "varnish.imagePullPolicy": "imagePullPolicy",
    "varnish.resources": "resources",
    "varnish.args": "varnishArgs",
    "varnish.controller.resources": "agent.resources",
    "varnish.metricsExporter.resources": "monitoring.exporter.resources",
    "varnish.envFrom": "pod.envFrom",
    "varnish.extraInitContainers": "pod.initContainers",
    "varnish.extraVolumeClaimTemplates": "volumeClaimTemplates",
    "varnish.extraVolumes": "pod.volumes",
    "varnish.extraVolumeMounts": "pod.volumeMounts",
    "vcl.configMapName": "vcl.configMap.name",
    "vcl.entrypointFileName": "vcl.configMap.entrypoint",
    "backend.zoneBalancing": "zoneRouting",
    **{f"service.{name}": f"service.{name}" for name in ("type", "annotations", "port", "nodePort")},
    **{f"service.{name}": f"service.{name}" for name in ("metricsPort", "metricsNodePort")},
    "updateStrategy": "updateStrategy",
    **{f"podDisruptionBudget.{name}": f"podDisruptionBudget.{name}" for name in ("minAvailable", "maxUnavailable")},
    **{name: f"pod.{name}" for name in ("nodeSelector", "affinity", "tolerations", "priorityClassName")},
    **{
        f"monitoring.prometheusServiceMonitor.{name}": f"monitoring.serviceMonitor.{name}"
        for name in ("enabled", "labels")
    },
    "monitoring.prometheusServiceMonitor.scrapeInterval": "monitoring.serviceMonitor.interval",
    **{
        f"monitoring.grafanaDashboard.{name}": f"monitoring.dashboard.{name}" for name in ("enabled", "title", "labels")
    },
    "monitoring.grafanaDashboard.datasourceName": "monitoring.dashboard.datasource",
}
_SOURCES = {target: source for source, target in _MOVES.items()} | {
    "backends[0].podSelector": "backend.selector",
    "backends[0]": "backend",
    "pod.imagePullSecrets[0].name": "varnish.imagePullSecret",
    "vcl.configMap": "vcl.configMapName",
}


def to_spec(document: dict[str, Any]) -> tuple[dict[str, Any], Findings]:
    """The VinylCache's spec as a user would write it. It is empty if the findings hold a problem."""
    findings = Findings()
    given = SPEC.read(document.get("spec"), "spec", findings)
    if findings.problems:
        return {}, findings
    backend, varnish = given["backend"], given["varnish"]
    _check_backend(backend, get(document, "metadata.namespace"), findings)
    if varnish.get("image", "").split("/")[-2:-1] in (["ibmcom"], ["cinple"]):
        findings.warn("spec.varnish.image", "IBM's images hold Varnish 6, which is too old; the default image is used")
        del varnish["image"]

    spec: dict[str, Any] = {}
    for source, target in _MOVES.items():
        put(spec, target, get(given, source))
    spec["backends"] = [{"name": "app", "podSelector": backend["selector"], "port": backend["port"]}]
    spec["vcl"]["dialect"] = "ibm"
    if "imagePullSecret" in varnish:
        put(spec, "pod.imagePullSecrets", [{"name": varnish["imagePullSecret"]}])
    if "metricsExporter" in varnish:
        put(spec, "monitoring.exporter.enabled", True)
    levels = {"warn": "warning", "dpanic": "error", "panic": "error", "fatal": "error"}
    put(spec, "logging.level", levels.get(given.get("logLevel"), given.get("logLevel")))
    put(spec, "logging.format", {"console": "text", "json": "json"}.get(given.get("logFormat")))
    return ({} if findings.problems else spec), findings


def _check_backend(backend: dict[str, Any], namespace: str | None, findings: Findings) -> None:
    if not backend["selector"]:
        findings.refuse("spec.backend.selector", "must have at least one label")
    if backend.get("onlyReady") is False:
        findings.warn("spec.backend.onlyReady", "has no effect: pods that are not ready never get requests")
    for index, name in enumerate(backend["namespaces"]):
        if name != namespace:
            findings.refuse(
                f"spec.backend.namespaces[{index}]",
                f"pods are selected only in metadata.namespace; for {name}, use a VinylCache with "
                "backends[].serviceRef.namespace and a Service there that consents",
            )


def source_field(vinyl_field: str) -> str:
    """The field of the VarnishCluster that a field of its translation came from."""
    path = vinyl_field.removeprefix("spec.")
    for target in sorted(_SOURCES, key=len, reverse=True):
        if path == target or path.startswith((f"{target}.", f"{target}[")):
            return f"spec.{_SOURCES[target]}{path[len(target) :]}"
    return vinyl_field


_ENTRYPOINT = """\
vcl 4.1;

import std;
include "%s";

sub vcl_recv {
    set req.backend_hint = origin.backend();
    if (req.url == "/heartbeat") {
        return (synth(200));
    }
    if (req.url == "/liveness") {
        if (std.healthy(req.backend_hint)) {
            return (synth(200));
        }
        return (synth(503));
    }
    # Varnish's built-in code follows: it passes requests that have cookies or credentials.
}

sub vcl_backend_response {
    if (beresp.status == 404) {
        set beresp.uncacheable = true;
    }
}

sub vcl_deliver {
    if (obj.hits > 0) {
        set resp.http.X-Varnish-Cache = "HIT";
    } else {
        set resp.http.X-Varnish-Cache = "MISS";
    }
}
"""

_BACKENDS = """\
import directors;

# VCL needs one backend even while no pod is ready.
backend unavailable none;
{{ range .Backends }}
backend {{ .PodName }} {
    .host = "{{ .IP }}";
    .port = "{{ $.TargetPort }}";
}
{{ end }}
sub vcl_init {
    new origin = directors.random();
    {{- range .Backends }}
    origin.add_backend({{ .PodName }}, {{ printf "%.3f" .Weight }});
    {{- end }}
}
"""


def default_files(entrypoint: str) -> dict[str, str]:
    """A working VCL, for a ConfigMap that does not exist yet."""
    backends = "endpoints.vcl" if entrypoint == "backends.vcl" else "backends.vcl"
    return {entrypoint: _ENTRYPOINT % backends, f"{backends}.tmpl": _BACKENDS}
