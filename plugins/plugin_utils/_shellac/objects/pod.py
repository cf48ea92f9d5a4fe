"""The pod of a cache. The `varnish` container sees no token and no private key, since VCL can read files."""

import math
import posixpath
import re
from typing import Any

from ..contracts import access_log, layout, ports, tls, tracing
from ..contracts.capacity import COMPILER_VARIABLE
from ..contracts.config import digest
from ..contracts.control import READY_PATH
from ..contracts.names import KIND_LABEL, WORKDIR_VOLUME, login_secrets
from ..contracts.version import RELEASE_OPTION, VERSION
from ..spec.checks.pod import covering_mount, lies_in
from ..spec.memory import capacity, compiler_memory, memory_limit
from ..spec.resource import Checked
from ..spec.schema.units import MIB
from ..spec.varnish_versions import DEFAULT_VARNISH_IMAGE
from ..vcl import supports_invalidation
from .arguments import varnishd_args
from .command import AWAIT_DRAIN, HAPROXY, PRE_STOP, access_log_command, varnish_command
from .common import Body, PodSettings, present, selector
from .placement import placement

# Two digests on each pod: of its whole template, and of the parts that decide whether a VCL can run in it.
TEMPLATE_ANNOTATION = "shellac.varnish/template"
RUNTIME_ANNOTATION = "shellac.varnish/runtime"
ACCOUNT_ANNOTATION = "shellac.varnish/service-account"

_USER = 65532
_TLS_VOLUME = "shellac-tls"
_HARDENED = {
    "runAsNonRoot": True,
    "readOnlyRootFilesystem": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
}
_BYTES_FOR_AN_ARENA = 640 * MIB
_AGENT_RESOURCES = {"requests": {"cpu": "10m", "memory": "64Mi"}}
_SMALL_RESOURCES = {"requests": {"cpu": "5m", "memory": "24Mi"}}
# Three misses take under 5 s, and one pause of a busy node is not enough.
_PROBE_TIMING: Body = {"periodSeconds": 1, "timeoutSeconds": 1, "failureThreshold": 3}
_API_ACCESS = [
    {"serviceAccountToken": {"path": "token", "expirationSeconds": 3600}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
]


def pod_template(cache: Checked, settings: PodSettings) -> Body:
    spec, pod = cache.spec, cache.spec["pod"]
    varnish_image = spec.get("image") or settings.varnish_image or DEFAULT_VARNISH_IMAGE
    agent_image = spec["agent"].get("image") or settings.agent_image
    containers = [_varnish(spec, varnish_image), _agent(cache, agent_image)]
    if spec["monitoring"]["exporter"]["enabled"]:
        containers.append(_exporter(spec, agent_image))
    if tls.uses_tls(spec):
        containers.append(_haproxy(spec))
    starters = [_access_log(spec, varnish_image)] if spec["logging"]["accessLog"]["enabled"] else []
    if spec["tracing"]["enabled"]:
        starters.append(_tracer(cache, agent_image))
    ids = {} if pod["platformAssignsIds"] else {"runAsUser": _USER, "runAsGroup": _USER}
    runtime = [[each.get(key) for key in ("image", "env", "envFrom", "volumeMounts")] for each in containers[:2]]
    # Neither has a bearing on whether a VCL compiles, so they stay out of the runtime's digest.
    containers[0]["env"] = [*_allocator(spec), *containers[0]["env"]]
    containers[1]["env"] = [*containers[1]["env"], capacity(spec).variable()]
    for container in (*starters, *containers):
        container["command"] = [word.replace("$(", "$$(") for word in container["command"]]  # kubelet expands $(NAME)
    pod_spec = present(
        serviceAccountName=cache.name,
        automountServiceAccountToken=False,
        enableServiceLinks=False,
        terminationGracePeriodSeconds=math.ceil(spec["drain"]["delay"] + spec["drain"]["timeout"]) + 10,
        securityContext={
            **(ids and ids | {"fsGroup": _USER}),
            "runAsNonRoot": True,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        initContainers=[_hardened(each, ids) for each in (*pod["initContainers"], *starters)],
        containers=[_hardened(each, ids) for each in (*containers, *pod["sidecars"])],
        volumes=_volumes(cache),
        **placement(cache),
        priorityClassName=pod.get("priorityClassName"),
        imagePullSecrets=pod["imagePullSecrets"],
    )
    labels = {"app.kubernetes.io/name": "varnish", **pod["labels"], **selector(cache), KIND_LABEL: cache.kind}
    claims = [claim["metadata"]["name"] for claim in spec["volumeClaimTemplates"]]
    storages = [storage["name"] for storage in spec["storage"]], bool(spec["cluster"]["hotCopies"]["size"])
    annotations = {"kubectl.kubernetes.io/default-container": "varnish", **pod["annotations"]}
    annotations |= present(**{ACCOUNT_ANNOTATION: settings.account})
    annotations[RUNTIME_ANNOTATION] = digest([VERSION, runtime, pod_spec["volumes"], storages])
    annotations[TEMPLATE_ANNOTATION] = digest([pod_spec, labels, annotations, claims])
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": pod_spec}


def _container(spec: dict[str, Any], name: str, image: str, command: list[str], **fields: Any) -> Body:
    return present(
        name=name,
        image=image,
        imagePullPolicy=spec.get("imagePullPolicy"),
        command=command,
        terminationMessagePolicy="FallbackToLogsOnError",
        **fields,
    )


def _hardened(container: Body, ids: Body) -> Body:
    return present(**container | {"securityContext": ids | _HARDENED | container.get("securityContext", {})})


def _ports(**numbers: int | None) -> list[Body]:
    return [{"name": name, "containerPort": number, "protocol": "TCP"} for name, number in numbers.items() if number]


def _mount(volume: str, path: str, read_only: bool = False) -> Body:
    return {"name": volume, "mountPath": path} | ({"readOnly": True} if read_only else {})


def _own_variables(**fields: str) -> list[Body]:
    return [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in fields.items()]


def _allocator(spec: dict[str, Any]) -> list[Body]:
    """For jemalloc, and for glibc in an image without it. Both keep freed memory, in several arenas for each core.

    In a full cache that is evicting, that came to more than the storage.
    """
    settings = {"MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0,thp:never", "MALLOC_MMAP_THRESHOLD_": "131072"}
    if arenas := math.ceil(memory_limit(spec) / _BYTES_FOR_AN_ARENA):
        settings |= {"MALLOC_CONF": f"{settings['MALLOC_CONF']},narenas:{arenas}", "MALLOC_ARENA_MAX": str(arenas)}
    given = {each["name"] for each in spec["pod"]["env"]}
    return [{"name": name, "value": value} for name, value in settings.items() if name not in given]


def _varnish(spec: dict[str, Any], image: str) -> Body:
    proxy_port = spec["proxyProtocol"]["port"] if spec["proxyProtocol"]["enabled"] else None
    compiler = [{"name": COMPILER_VARIABLE, "value": str(compiler_memory(spec) >> 10)}] if memory_limit(spec) else []
    return _container(
        spec,
        "varnish",
        image,
        varnish_command(varnishd_args(spec), proxy_port, tls.uses_tls(spec), spec["tracing"]["enabled"]),
        ports=_ports(http=ports.TRAFFIC, proxy=proxy_port, peer=ports.PEER),
        env=_own_variables(POD_NAME="metadata.name") + compiler + spec["pod"]["env"],
        envFrom=spec["pod"]["envFrom"],
        resources=_with_disk(spec, spec.get("askedResources", spec.get("resources", {}))),
        readinessProbe={"httpGet": {"path": READY_PATH, "port": "peer"}} | _PROBE_TIMING,
        lifecycle={"preStop": {"exec": {"command": PRE_STOP}}},
        volumeMounts=[
            _mount(WORKDIR_VOLUME, layout.VARNISH_DIR),
            _mount("shellac-tmp", "/tmp"),
            _mount("shellac-agent", layout.AGENT_DIR, read_only=True),
            *(_mount(volume, folder) for volume, folder in _scratch_folders(spec).items()),
            *spec["pod"]["volumeMounts"],
        ],
    )


def _with_disk(spec: dict[str, Any], resources: Body) -> Body:
    """Asks the scheduler for the room that storages with no path take on the node."""
    needed = sum(each["size"] for each in spec["storage"] if lies_in(each.get("path", ""), layout.STORAGE_DIR))
    if needed and "ephemeral-storage" not in resources.get("limits", {}):
        resources = resources | {"requests": {"ephemeral-storage": str(needed), **resources.get("requests", {})}}
    return present(**resources)


def _agent(cache: Checked, image: str) -> Body:
    spec, metrics_port = cache.spec, cache.spec["monitoring"]["port"]
    mounts = [
        _mount("shellac-agent", layout.AGENT_DIR),
        _mount(WORKDIR_VOLUME, layout.VARNISH_DIR, read_only=True),
        _mount("shellac-api", layout.API_ACCESS_DIR, read_only=True),
        _mount("shellac-token", layout.TOKEN_DIR, read_only=True),
    ]
    if "tokenSecretRef" in spec["invalidation"]:
        mounts.append(_mount("shellac-invalidation", layout.INVALIDATION_TOKEN_DIR, read_only=True))
    if tls.uses_tls(spec):
        mounts.append(_mount(_TLS_VOLUME, tls.FOLDER))
    with_values = [covering_mount(spec, values["file"]) for values in spec["vcl"]["values"] if "file" in values]
    mounts += [mount | {"readOnly": True} for mount in spec["pod"]["volumeMounts"] if mount in with_values]
    variables = _own_variables(POD_NAME="metadata.name", POD_NAMESPACE="metadata.namespace", POD_IP="status.podIP")
    return _container(
        spec,
        "agent",
        image,
        ["shellac", "agent", "--cache", cache.name, RELEASE_OPTION, VERSION],
        ports=_ports(
            agent=ports.API,
            invalidation=ports.INVALIDATION,
            mesh=ports.MESH,
            pipeline=ports.PIPELINE,
            metrics=metrics_port if metrics_port != ports.API else None,
        ),
        env=variables + spec["pod"]["env"],
        envFrom=spec["pod"]["envFrom"],
        resources=present(**spec["agent"].get("resources", _AGENT_RESOURCES)),
        volumeMounts=mounts,
    )


def _haproxy(spec: dict[str, Any]) -> Body:
    given, serves = spec.get("tls", {}), tls.serves_tls(spec)
    return _container(
        spec,
        tls.CONTAINER,
        given.get("image", tls.DEFAULT_IMAGE),
        HAPROXY,
        ports=_ports(https=tls.HTTPS_PORT if serves else None),
        resources=present(**given.get("resources", _AGENT_RESOURCES)),
        readinessProbe={"tcpSocket": {"port": "https"}} | _PROBE_TIMING if serves else None,
        lifecycle={"preStop": {"exec": {"command": AWAIT_DRAIN}}},
        volumeMounts=[_mount(_TLS_VOLUME, tls.FOLDER), _mount("shellac-agent", layout.AGENT_DIR, read_only=True)],
    )


def _exporter(spec: dict[str, Any], image: str) -> Body:
    exporter = spec["monitoring"]["exporter"]
    return _container(
        spec,
        "exporter",
        image,
        ["shellac", "exporter", "--port", str(exporter["port"])],
        ports=_ports(exporter=exporter["port"]),
        resources=present(**exporter.get("resources", _SMALL_RESOURCES)),
    )


def _access_log(spec: dict[str, Any], image: str) -> Body:
    pattern = spec["logging"]["accessLog"].get("format") or access_log.PLAIN
    pattern = access_log.JSON if pattern == "json" else pattern
    if spec["trustedProxies"] and supports_invalidation(spec):
        pattern = re.sub(r"%(?:h|(\{.*?\}))", lambda found: found[0] if found[1] else access_log.CLIENT, pattern)
    if login_secrets(spec):  # The user's name is half of the Secret.
        pattern = re.sub(r"%(?:u|(\{.*?\}))", lambda found: found[0] if found[1] else "-", pattern)
    command = access_log_command(pattern)
    return _container(
        spec,
        "access-log",
        image,
        command,
        restartPolicy="Always",  # a native sidecar stops last, so it still logs the drain
        resources=present(**spec["logging"]["accessLog"].get("resources", _SMALL_RESOURCES)),
        volumeMounts=[_mount(WORKDIR_VOLUME, layout.VARNISH_DIR, read_only=True)],
    )


def _tracer(cache: Checked, image: str) -> Body:
    spec, given = cache.spec, cache.spec["tracing"]
    options = {"service-name": given.get("serviceName") or cache.name} | given["otlp"]
    command = ["shellac", "tracer", *(f"--{name}={options[name]}" for name in ("service-name", "endpoint", "protocol"))]
    for_sdk = [each for each in spec["pod"]["env"] if each["name"].startswith("OTEL_")]
    with_files = [covering_mount(spec, each["value"]) for each in for_sdk if each.get("value", "").startswith("/")]
    return _container(
        spec,
        tracing.CONTAINER,
        image,
        command + (["--insecure"] if options["insecure"] else []),
        restartPolicy="Always",
        env=_own_variables(POD_NAME="metadata.name", POD_NAMESPACE="metadata.namespace") + for_sdk,
        resources=present(**given.get("resources", _AGENT_RESOURCES)),
        volumeMounts=[
            _mount(WORKDIR_VOLUME, layout.VARNISH_DIR, read_only=True),
            *(mount | {"readOnly": True} for mount in spec["pod"]["volumeMounts"] if mount in with_files),
        ],
    )


def _scratch_folders(spec: dict[str, Any]) -> dict[str, str]:
    """The root is read-only, so a storage file that no volume covers needs an emptyDir."""
    files = [storage["path"] for storage in spec["storage"] if storage["type"] == "file"]
    folders = sorted({posixpath.dirname(file) for file in files if not covering_mount(spec, file)})
    return {f"shellac-storage-{index}": folder for index, folder in enumerate(folders)}


def _volumes(cache: Checked) -> list[Body]:
    volumes: list[Body] = [
        {"name": WORKDIR_VOLUME, "emptyDir": {"medium": "Memory"}},
        *({"name": name, "emptyDir": {}} for name in ("shellac-tmp", "shellac-agent", *_scratch_folders(cache.spec))),
        {"name": "shellac-api", "projected": {"sources": _API_ACCESS}},
        {"name": "shellac-token", "secret": {"secretName": f"{cache.name}-token"}},
    ]
    if token := cache.spec["invalidation"].get("tokenSecretRef"):
        source = {"secretName": token["name"], "items": [{"key": token["key"], "path": "token"}]}
        volumes.append({"name": "shellac-invalidation", "secret": source})
    if tls.uses_tls(cache.spec):
        volumes.append({"name": _TLS_VOLUME, "emptyDir": {"medium": "Memory"}})
    return volumes + cache.spec["pod"]["volumes"]
