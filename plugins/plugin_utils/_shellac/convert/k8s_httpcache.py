"""Converts a Deployment of k8s-httpcache, with its template's ConfigMap and, if they are given, its Services."""

import re
from collections.abc import Iterator
from typing import Any

from ..spec.documents import Document
from ..spec.paths import get, put
from ..templating.language import detect
from . import draft as shared
from .draft import Draft, Source

_SHORT_FLAGS = {"s": "service-name", "n": "namespace", "t": "vcl-template", "b": "backend", "l": "listen-addr"}
_SWITCHES = ("drain", "file-watch", "varnishstat-export", "varnishncsa-enabled", "varnishncsa-backend")
_FLAG_MOVES = {
    "drain-delay": "drain.delay",
    "drain-timeout": "drain.timeout",
    "debounce": "debounce.duration",
    "vcl-reload-retry-interval": "retry.backoffBase",
    "log-format": "logging.format",
    "varnishncsa-format": "logging.accessLog.format",
}
_OWN_MOUNTS = ("/tmp", "/var/lib/varnish")
# What the API server fills in, which `kubectl get` then shows.
_POD_DEFAULTS = {"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler"}


def _words(container: Any) -> list[Any]:
    parts = (get(container, "command"), get(container, "args"))
    return [word for part in parts if isinstance(part, list) for word in part]


def _is_proxy(container: Any) -> bool:
    words = [str(word).partition("=")[0] for word in _words(container)]
    return "--vcl-template" in words or ("-t" in words and "k8s-httpcache" in str(get(container, "image")))


def is_workload(data: Any) -> bool:
    containers = get(data, "spec.template.spec.containers")
    return isinstance(containers, list) and any(map(_is_proxy, containers))


def convert(document: Document, others: list[Document]) -> Draft:
    return _Converter(document, others).convert()


class _Converter:
    def __init__(self, document: Document, others: list[Document]) -> None:
        self.draft = Draft()
        self.spec = self.draft.spec
        self.others = others
        workload = Source(document, self.draft)
        self.draft.name = workload.take("metadata.name", str)
        self.draft.namespace = workload.take("metadata.namespace", str)
        self.workload = workload.part("spec")
        self.pod = self.workload.part("template.spec")
        containers = self.pod.parts("containers")
        self.container = next(container for container in containers if _is_proxy(container.data))
        self.sidecars = [container.data for container in containers if container is not self.container]
        self.mounts = [mount.data for mount in self.container.parts("volumeMounts")]
        self.volumes = {str(volume.data.get("name")): volume.data for volume in self.pod.parts("volumes")}
        self.environment = [variable.data for variable in self.container.parts("env")]
        self.flags: dict[str, list[str]] = {}

    def convert(self) -> Draft:
        self.workload.move({"replicas": "replicas", "volumeClaimTemplates": "volumeClaimTemplates"})
        arguments = self._read_flags()
        home = self._flag("namespace") or self.draft.namespace
        self.spec["backends"] = [*self._backends(home), *self._selectors(home)]
        put(self.spec, "varnishArgs", arguments)
        self._template()
        put(self.spec, "vcl.values", list(self._values(home)))
        self._service()
        self._settings()
        self._pod()
        for name in self.flags:
            self.container.note("args", f"--{name} has no counterpart in a VinylCache")
        for source in (self.container, self.pod, self.workload):
            source.finish()
        return self.draft

    def _flag(self, name: str) -> str:
        return self.flags.pop(name, [""])[-1]

    def _read_flags(self) -> list[str]:
        """Fills `flags`, and returns varnishd's arguments."""
        known = {}
        for variable in self.environment:
            if get(variable, "valueFrom.fieldRef.fieldPath") == "metadata.namespace":
                known[str(variable.get("name"))] = self.draft.namespace
            elif "value" in variable:
                known[str(variable.get("name"))] = str(variable["value"])
        given = self.container.take("command", list)[1:] + self.container.take("args", list)
        words = [re.sub(r"\$\((\w+)\)", lambda match: known.get(match[1], match[0]), str(word)) for word in given]
        while words and (word := words.pop(0)) != "--":
            name, assigned, value = word.lstrip("-").partition("=")
            if not word.startswith("-"):
                self.container.note("args", f"{word} is not a flag")
                continue
            if not assigned:
                value = "true" if name in _SWITCHES or not words or words[0].startswith("-") else words.pop(0)
            self.flags.setdefault(_SHORT_FLAGS.get(name, name), []).append(value)
        return words

    def _backends(self, home: str) -> Iterator[dict[str, Any]]:
        for given in self.flags.pop("backend", []):
            if not (match := re.fullmatch(r"([^:]+):(?:([^:/]+)/)?([^:/]+)(?::(.+))?", given)):
                raise self.container.refusal("args", f"--backend={given} is not name:[namespace/]service[:port]")
            backend: dict[str, Any] = {"name": match[1], "serviceRef": {"name": match[3]}}
            if (namespace := match[2] or home) != self.draft.namespace:
                put(backend, "serviceRef.namespace", namespace)
            put(backend, "port", self._service_port(match[3], match[4] or ""))
            yield backend

    def _service_port(self, service: str, port: str) -> int | str:
        """k8s-httpcache's number is the pods' port, and Shellac's is the Service's."""
        if not port.isdecimal():
            return port
        ports = get(self._find("Service", service), "spec.ports")
        for entry in ports if isinstance(ports, list) else ():
            if str(get(entry, "targetPort")) == port and isinstance(get(entry, "port"), int):
                return int(entry["port"])
        return int(port)

    def _selectors(self, home: str) -> Iterator[dict[str, Any]]:
        for number, given in enumerate(self.flags.pop("backend-selector", []), 1):
            namespace, _, rest = given.rpartition("//")
            selector, _, port = rest.partition(":")
            pairs = [re.fullmatch(r"\s*([\w./-]+)\s*==?\s*([\w.-]*)\s*", term) for term in selector.split(",")]
            if not all(pairs) or (namespace or home) != self.draft.namespace:
                cause = "Shellac selects Services by equal labels, in the cache's own namespace"
                self.container.note("args", f"--backend-selector={given} is left out: {cause}")
                continue
            backend = {"name": f"selected{number}", "serviceSelector": {pair[1]: pair[2] for pair in pairs if pair}}
            put(backend, "port", int(port) if port.isdecimal() else port)
            yield backend

    def _find(self, kind: str, name: Any) -> Any:
        for document in self.others:
            metadata = get(document.data, "metadata")
            here = get(metadata, "namespace") in (None, self.draft.namespace) or not self.draft.namespace
            if get(document.data, "kind") == kind and get(metadata, "name") == name and here:
                return document.data
        return None

    def _mount_of(self, path: str) -> dict[str, Any]:
        covering = [m for m in self.mounts if f"{path}/".startswith(f"{str(m.get('mountPath')).rstrip('/')}/")]
        return max(covering, key=lambda mount: len(str(mount["mountPath"])), default={})

    def _template(self) -> None:
        path = self._flag("vcl-template")
        mount = self._mount_of(path)
        source = get(self.volumes.get(str(mount.get("name"))), "configMap")
        if not get(source, "name"):
            raise self.container.refusal("args", f"--vcl-template={path} does not lie in a mounted ConfigMap")
        file = mount.get("subPath") or path.removeprefix(str(mount["mountPath"])).strip("/")
        items = source["items"] if isinstance(source.get("items"), list) else []
        key = str(next((get(item, "key") for item in items if get(item, "path") == file), file))
        files = get(self._find("ConfigMap", source["name"]), "data")
        if not isinstance(files, dict) or not isinstance(files.get(key), str):
            cause = f"the ConfigMap {source['name']} with the key {key} is not in the input; give its file too"
            raise self.container.refusal("args", cause)
        delimiters = self._flag("template-delims").split() or ["<<", ">>"]
        if len(delimiters) != 2:
            raise self.container.refusal("args", "--template-delims needs two words")
        dialect = detect({key: files[key]}, "go", None, (delimiters[0], delimiters[1])).dialect
        self.spec["vcl"] = {"dialect": dialect if dialect == "k8s-httpcache" else "k8s-httpcache-legacy"}
        if delimiters != ["<<", ">>"]:
            self.spec["vcl"]["delimiters"] = dict(zip(("left", "right"), delimiters, strict=True))
        folder = path.rpartition("/")[0]
        if any(f'"{folder}/{name}"' in files[key] for name in files):
            # Shellac includes a sibling by its bare name, and the old ConfigMap goes when the peer is removed.
            moved = {
                name: re.sub(rf'(include\s+"){re.escape(folder)}/', r"\1", str(text)) for name, text in files.items()
            }
            name = f"{self.draft.name}-templates"
            self.draft.companions.append(
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": moved}
            )
            self.spec["vcl"]["configMap"] = {"name": name, "entrypoint": key}
            if not any("fileread" in text for text in moved.values()):
                self.mounts.remove(mount)
        else:
            self.spec["vcl"]["template"] = files[key]
            if not any(value.partition(":")[2].startswith(folder) for value in self.flags.get("values-dir", [])):
                self.mounts.remove(mount)

    def _values(self, home: str) -> Iterator[dict[str, str]]:
        for flag, kind in (("values", "configMap"), ("secrets", "secret"), ("values-dir", "file")):
            for given in self.flags.pop(flag, []):
                name, _, reference = given.partition(":")
                namespace, _, short = reference.rpartition("/")
                if kind != "file" and (namespace or home) != self.draft.namespace:
                    cause = f"values come only from the cache's own namespace; copy {short} there"
                    self.container.note("args", f"--{flag}={given}: {cause}")
                yield {"name": name, kind: reference if kind == "file" else short}

    def _service(self) -> None:
        service = self._find("Service", self._flag("service-name").rpartition("/")[2])
        ports = get(service, "spec.ports")
        for entry in ports if isinstance(ports, list) else ():
            if str(get(entry, "targetPort") or get(entry, "port")) in ("http", "8080"):
                put(self.spec, "service.port", get(entry, "port"))
        if get(service, "spec.type") in ("NodePort", "LoadBalancer"):
            self.container.note("args", "the Service is exposed; the new one is a ClusterIP until you set service.type")
        for address in self.flags.pop("listen-addr", []):
            port = re.search(r":(\d{1,5})(?:,|$)", address)
            if port and "PROXY" in address.split(",")[1:] and port[1] != "8080":
                self.spec["proxyProtocol"] = {"enabled": True, "port": int(port[1])}
            elif not port or port[1] != "8080" or "PROXY" in address:
                self.container.note(
                    "args", f"--listen-addr={address}: HTTP is served on 8080, and PROXY on one more port"
                )

    def _settings(self) -> None:
        if self._flag("drain") == "true":
            self.spec["drain"] = {"delay": "15s"}
        for name, target in _FLAG_MOVES.items():
            if (value := self._flag(name)) != "0":
                put(self.spec, target, value)
        put(self.spec, "logging.level", {"warn": "warning"}.get(level := self._flag("log-level").lower(), level))
        if self._flag("varnishncsa-enabled") == "true":
            put(self.spec, "logging.accessLog.enabled", True)
        if (retries := self._flag("vcl-reload-retries")).isdecimal():
            put(self.spec, "retry.maxAttempts", int(retries) + 1)
        broadcast = self.flags.pop("broadcast-addr", [":8088"])[-1]
        if broadcast not in ("", "none"):
            if shared.invalidates(str([self.spec["vcl"].get("template"), self.draft.companions])):
                put(self.spec, "invalidation.broadcast.enabled", True)
            self.container.note("args", f"the broadcast server at {broadcast} moves to NAME-invalidation:8090")

    def _pod(self) -> None:
        self.container.move({"resources": "resources", "imagePullPolicy": "imagePullPolicy", "envFrom": "pod.envFrom"})
        self.pod.move({**shared.POD_FIELDS, "initContainers": "pod.initContainers"})
        self.workload.move({"template.metadata.annotations": "pod.annotations"})
        # The old Service must not select the new pods.
        selecting = self.workload.take("selector.matchLabels", dict)
        labels = self.workload.take("template.metadata.labels", dict)
        own = {key: value for key, value in labels.items() if key not in selecting and "app.kubernetes.io/" not in key}
        put(self.spec, "pod.labels", own)
        for key in sorted(labels.keys() - own.keys() - selecting.keys()):
            self.workload.note(f"template.metadata.labels.{key}", "Shellac sets the app.kubernetes.io labels")
        variables = [
            item for item in self.environment if item.get("name") not in ("POD_NAME", "POD_NAMESPACE", "POD_IP")
        ]
        put(self.spec, "pod.env", variables)
        put(self.spec, "pod.sidecars", self.sidecars)
        mounts = [mount for mount in self.mounts if str(mount.get("mountPath")).rstrip("/") not in _OWN_MOUNTS]
        put(self.spec, "pod.volumeMounts", mounts)
        initial = get(self.spec, "pod.initContainers")
        for container in [*self.sidecars, *(initial if isinstance(initial, list) else [])]:
            if isinstance(more := get(container, "volumeMounts"), list):
                mounts = [*mounts, *more]
        used = [get(mount, "name") for mount in mounts]
        put(self.spec, "pod.volumes", [volume for name, volume in self.volumes.items() if name in used])
        for implied in ("name", "ports", "terminationMessagePath", "terminationMessagePolicy"):
            self.container.take(implied)
        for implied in ("progressDeadlineSeconds", "revisionHistoryLimit", "template.metadata.creationTimestamp"):
            self.workload.take(implied)
        for name, default in _POD_DEFAULTS.items():
            if self.pod.data.get(name) == default:
                self.pod.take(name)
        probes = dict.fromkeys(("startupProbe", "readinessProbe", "livenessProbe"), shared.OWN_PROBES)
        self.container.drop(
            {"image": shared.OWN_IMAGE, "securityContext": shared.OWN_SECURITY, "lifecycle": shared.OWN_DRAIN, **probes}
        )
        self.pod.drop(
            {
                **dict.fromkeys(("serviceAccountName", "serviceAccount"), shared.OWN_ACCOUNT),
                "securityContext": shared.OWN_SECURITY,
                "terminationGracePeriodSeconds": shared.OWN_DRAIN,
            }
        )
        self.workload.drop({"strategy": "pods are replaced one at a time; see spec.updateStrategy"})
