"""Finds a context's cluster and user in kubeconfigs, as kubectl does. No message from here quotes a file's contents."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ...contracts.errors import ClusterError

DEFAULT_KUBECONFIG = "~/.kube/config"
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Entry = dict[str, Any]


@dataclass(frozen=True)
class Context:
    source: str = "these credentials"  # for messages
    cluster: Entry = field(default_factory=dict)
    user: Entry = field(default_factory=dict, repr=False)
    namespace: str = "default"
    name: str = ""
    files: str = ""  # as in KUBECONFIG; empty for a mapping
    in_cluster: bool = False


def kubeconfig_files(named: Any) -> list[str]:
    """The paths in a value such as KUBECONFIG's."""
    if not isinstance(named, str | os.PathLike) or any(mark in str(named) for mark in ("\n", "{", ": ")):
        raise ClusterError("kubeconfig must be a path or a mapping; pass a kubeconfig's text through from_yaml")
    return [os.path.expanduser(path) for path in str(named).split(os.pathsep) if path]


def find_context(named: Any, name: str | None) -> Context:
    """With no kubeconfig named, it is ~/.kube/config, and else the pod's service account."""
    found = []
    if isinstance(named, Mapping):
        source = "the kubeconfig that was given as a mapping"
    else:
        files = kubeconfig_files(named or DEFAULT_KUBECONFIG)
        source, found = f"the kubeconfig {os.pathsep.join(files)}", list(filter(os.path.isfile, files))
        if not (found or named or name) and "KUBERNETES_SERVICE_HOST" in os.environ:
            return _of_pod()
        if not found:
            raise ClusterError(f"no cluster is configured: {os.pathsep.join(files)} does not exist; set KUBECONFIG")
    try:
        parts = {file: yaml.safe_load(Path(file).read_bytes()) or {} for file in found}
        return _chosen(source, parts or {"": json.loads(json.dumps(named, default=str))}, name)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1} is not valid YAML" if mark else "it is not valid YAML"
    except OSError as error:
        cause = str(error.strerror)
    except KeyError as error:
        cause = f"an entry lacks the key {error}"
    except (AttributeError, TypeError):
        cause = "it does not have the form of a kubeconfig"
    raise ClusterError(f"cannot use {source}: {cause}")


def _chosen(source: str, parts: Mapping[str, Entry], name: str | None) -> Context:
    current = [part["current-context"] for part in parts.values() if part.get("current-context")]
    if not name and current and current[0] != current[-1]:
        raise ClusterError(
            f"{source} has two current contexts: kubectl would use {current[0]}, and kubernetes.core {current[-1]}; "
            "name the context"
        )
    name = name or next(iter(current), "")
    if (context := _entry(parts, "context", name)) is None:
        known = ", ".join(each["name"] for part in parts.values() for each in part.get("contexts") or []) or "none"
        raise ClusterError(f"{source} has no {f'context {name}' if name else 'current context'}; it has {known}")
    if not (cluster := _entry(parts, "cluster", context.get("cluster"))) or not cluster.get("server"):
        raise ClusterError(f"{source} has no server for the context {name}")
    user, namespace = _entry(parts, "user", context.get("user")) or {}, str(context.get("namespace") or "default")
    return Context(source, cluster, user, namespace, name, os.pathsep.join(parts))


def _entry(parts: Mapping[str, Entry], kind: str, name: str | None) -> Entry | None:
    """The first file that has the name counts, and the entry's paths are relative to that file."""
    for file, part in parts.items():
        for each in part.get(f"{kind}s") or []:
            if each["name"] == name:
                entry, folder = dict(each[kind] or {}), os.path.dirname(os.path.abspath(file)) if file else ""
                entry |= {key: os.path.join(folder, entry[key]) for key in _PATHS if entry.get(key)}
                if entry.get("exec") and os.sep in (command := entry["exec"]["command"]):
                    entry["exec"] = entry["exec"] | {"command": os.path.join(folder, command)}
                return entry
    return None


def _of_pod() -> Context:
    """By address, so that it works while the cluster's DNS does not."""
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    cluster = {
        "server": f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        "certificate-authority": str(_SERVICE_ACCOUNT / "ca.crt"),
    }
    try:
        namespace = (_SERVICE_ACCOUNT / "namespace").read_text().strip()
    except OSError:
        raise ClusterError("no cluster is configured: this pod has no service account; set KUBECONFIG") from None
    user = {"tokenFile": str(_SERVICE_ACCOUNT / "token")}
    return Context("the pod's service account", cluster, user, namespace, in_cluster=True)
