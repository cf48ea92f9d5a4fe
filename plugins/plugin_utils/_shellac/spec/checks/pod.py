"""Volumes, storage files and containers: what a spec adds to the pod must leave Shellac's own parts alone."""

import posixpath
from typing import Any

from ...contracts import tls, tracing
from ...contracts.names import CACHE_LABEL, CONTAINERS, KIND_LABEL, OWN_PREFIX, WORKDIR_VOLUME
from ..schema.types import Findings, suggestion

_RESERVED_MOUNTS = ("/var/lib/varnish", "/tmp", "/run/vinyl", "/etc/varnish", "/run/secrets")
_RESERVED_VARIABLES = ("POD_NAME", "POD_NAMESPACE", "POD_IP")
_RESTRICTED_VOLUMES = "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret"


def resolved(path: str) -> str:
    path = posixpath.normpath("/" + path.lstrip("/"))
    return path.removeprefix("/var") if lies_in(path, "/var/run") else path  # a link in every Varnish image


def lies_in(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def covering_mount(spec: dict[str, Any], path: str) -> dict[str, Any] | None:
    mounts = [mount for mount in spec["pod"]["volumeMounts"] if lies_in(resolved(path), resolved(mount["mountPath"]))]
    return max(mounts, key=lambda mount: len(resolved(mount["mountPath"])), default=None)


def check_pod(spec: dict[str, Any], storages: list[tuple[str, dict[str, Any]]], findings: Findings) -> None:
    pod = spec["pod"]
    volumes = _volume_names(spec, findings)
    for index, mount in enumerate(pod["volumeMounts"]):
        path, where = f"spec.pod.volumeMounts[{index}]", resolved(mount["mountPath"])
        if mount["name"] not in volumes:
            cause = f"no volume or claim template is named {mount['name']}{suggestion(mount['name'], volumes)}"
            findings.refuse(f"{path}.name", cause)
        if reserved := [own for own in _RESERVED_MOUNTS if lies_in(where, own) or lies_in(own, where)]:
            findings.refuse(f"{path}.mountPath", f"{mount['mountPath']} overlaps the reserved mount {reserved[0]}")
    _check_storage(spec, storages, findings)
    _check_containers(spec, volumes, findings)
    if "podAntiAffinity" in pod and "podAntiAffinity" in pod.get("affinity", {}):
        findings.refuse("spec.pod.podAntiAffinity", "cannot be combined with pod.affinity.podAntiAffinity")
    for index, variable in enumerate(pod["env"]):
        if variable["name"] in _RESERVED_VARIABLES:
            findings.refuse(f"spec.pod.env[{index}].name", f"Shellac sets {variable['name']}")
    for label in (CACHE_LABEL, KIND_LABEL):
        if label in pod["labels"]:
            findings.refuse(f"spec.pod.labels.{label}", "Shellac sets this label")


def _volume_names(spec: dict[str, Any], findings: Findings) -> dict[str, str]:
    given = [(f"spec.pod.volumes[{index}]", volume) for index, volume in enumerate(spec["pod"]["volumes"])]
    for path, volume in given:
        for kind in sorted(volume.keys() - _RESTRICTED_VOLUMES.split()):
            findings.warn(
                f"{path}.{kind}", 'with this volume the pod does not pass the "restricted" Pod Security level'
            )
    for index, claim in enumerate(spec["volumeClaimTemplates"]):
        given.append((f"spec.volumeClaimTemplates[{index}].metadata", claim["metadata"]))
    names: dict[str, str] = {}
    for path, volume in given:
        if volume["name"].startswith(OWN_PREFIX):
            findings.refuse(f"{path}.name", f"names that start with {OWN_PREFIX} are reserved")
        elif names.setdefault(volume["name"], path) != path:
            findings.refuse(f"{path}.name", f"{volume['name']} is also the name of {names[volume['name']]}")
    return names


def _check_storage(spec: dict[str, Any], storages: list[tuple[str, dict[str, Any]]], findings: Findings) -> None:
    files = set()
    for path, storage in storages:
        if storage["name"] in ("hot", "synth"):
            findings.refuse(f"{path}.name", f"the name {storage['name']} is reserved")
        if storage["type"] == "malloc":
            if "path" in storage:
                findings.warn(f"{path}.path", "has no effect on malloc storage")
            continue
        if "size" not in storage:
            findings.refuse(f"{path}.size", "is required for file storage")
        if "path" not in storage:
            continue
        file = resolved(storage["path"])
        mount = covering_mount(spec, file)
        if reserved := [own for own in _RESERVED_MOUNTS if lies_in(file, own)]:
            findings.refuse(f"{path}.path", f"{file} lies in the reserved mount {reserved[0]}")
        elif file in files:
            findings.refuse(f"{path}.path", f"{file} is used by another storage")
        elif mount and mount.get("readOnly"):
            findings.refuse(f"{path}.path", f"{file} lies in the read-only mount {mount['mountPath']}")
        elif not mount and not _can_be_covered(posixpath.dirname(file)):
            findings.refuse(f"{path}.path", "needs a folder of its own, such as /var/lib/varnish-cache")
        elif not mount:
            findings.warn(f"{path}.path", f"no volume covers {file}, so it lands in an emptyDir on the node's disk")
        files.add(file)


def _can_be_covered(folder: str) -> bool:
    system = ("/bin", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr")
    return not any(lies_in(own, folder) for own in _RESERVED_MOUNTS) and not any(lies_in(folder, s) for s in system)


def _check_containers(spec: dict[str, Any], volumes: dict[str, str], findings: Findings) -> None:
    pod, taken = spec["pod"], set(CONTAINERS)
    if tls.uses_tls(spec):
        taken.add(tls.CONTAINER)
    if spec["tracing"]["enabled"]:
        taken.add(tracing.CONTAINER)
    for group in ("initContainers", "sidecars"):
        for index, container in enumerate(pod[group]):
            path = f"spec.pod.{group}[{index}]"
            if container["name"] in taken:
                findings.refuse(f"{path}.name", f"the pod has another container named {container['name']}")
            taken.add(container["name"])
            for number, mount in enumerate(container["volumeMounts"]):
                if mount["name"] not in (WORKDIR_VOLUME, *volumes):
                    cause = f"must be one of pod.volumes or volumeClaimTemplates, or {WORKDIR_VOLUME}"
                    findings.refuse(f"{path}.volumeMounts[{number}].name", cause)
