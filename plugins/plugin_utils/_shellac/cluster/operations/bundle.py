"""A support bundle: what someone else needs to diagnose a cache, in one archive, without its secrets.

No Secret is put in, and no request log. Of other objects the places where people put credentials are blanked, and what
stood there is then masked wherever else it shows. A part that cannot be had is named in `missing.txt`.
"""

import io
import json
import os
import tarfile
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ...contracts import names
from ...contracts.errors import ClusterError, InputError, refusal
from ...objects import publication
from ...spec import documents
from ...vcl import errors
from .. import pods
from ..connection import Body, path_of
from ..deploy.targets import in_parallel
from .execution import run_tool
from .inspection import inspect_cache
from .running import Outcome, RunningCache
from .varnishlog import masked

_KINDS = {"v1": ("Pod", "Service"), "apps/v1": ("StatefulSet",), "discovery.k8s.io/v1": ("EndpointSlice",)}
_ADMIN_COMMANDS = ("vcl.list", "backend.list", "param.show")
_LEFT_OUT = ("managedFields", "annotations")
_SHORTEST_SECRET = 8  # masking shorter values, such as "true", would ruin the logs
_LOG_LINES = 5000
_TOOL_SECONDS = 20


def collect_bundle(cache: RunningCache, path: str | None, check_mode: bool = False) -> Outcome:
    stem = f"shellac-{cache.namespace}-{cache.name}-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    path = os.path.abspath(os.path.expanduser(path or "."))
    path = os.path.join(path, f"{stem}.tar.gz") if os.path.isdir(path) else path
    if check_mode:
        return Outcome(f"Would write {path}.", changed=True, facts={"path": path})
    collector = _Collector(cache)
    files = collector.collect()
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "wb") as stream, tarfile.open(fileobj=stream, mode="w:gz") as archive:
            for name, text in files.items():
                entry, content = tarfile.TarInfo(f"{stem}/{name}"), text.encode(errors="replace")
                entry.size, entry.mtime = len(content), int(time.time())
                archive.addfile(entry, io.BytesIO(content))
    except OSError as error:
        raise refusal(f"cannot be written: {error.strerror}", file=path) from None
    lacking = f" {len(collector.missing)} parts could not be had; missing.txt says why." if collector.missing else ""
    facts = {"path": path, "files": list(files), "missing": collector.missing}
    return Outcome(f"Wrote {path}.{lacking}", changed=True, facts=facts)


class _Collector:
    def __init__(self, cache: RunningCache) -> None:
        self.cache = cache
        self.missing: list[str] = []
        self._secrets: set[str] = set()

    def collect(self) -> dict[str, str]:
        cache, files = self.cache, {}
        parts: dict[str, Callable[[], Any]] = {
            "status.json": self._status,
            "configs.json": self._configs,
            "objects.yaml": self._objects,
            "events.yaml": self._events,
        }
        for pod in cache.pods():
            parts |= {f"{pod.name}/{name}": part for name, part in self._parts_of(pod).items()}

        def fetch(name: str) -> None:
            try:
                content = parts[name]()
            except (ClusterError, InputError) as error:
                self.missing.append(f"{name}: {error}")
            else:
                files[name] = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"

        in_parallel(fetch, list(parts))
        if self.missing:
            files["missing.txt"] = "".join(f"{line}\n" for line in sorted(self.missing))
        if "agents" in vars(cache):  # only read if it could be
            self._secrets.add(cache.agents.token.decode(errors="replace"))
        return {name: self._scrubbed(name, files[name]) for name in sorted(files)}

    def _parts_of(self, pod: pods.Pod) -> dict[str, Callable[[], Any]]:
        parts: dict[str, Callable[[], Any]] = {
            "status.json": partial(self.cache.ask, pod, "GET", "/v1/status?counters=true", timeout=10),
            "active.vcl": partial(self.cache.ask, pod, "GET", "/v1/vcl", timeout=10),
            **{f"{command}.txt": partial(self._admin, pod, command) for command in _ADMIN_COMMANDS},
        }
        for container in pod.body["status"].get("containerStatuses", []):
            if (name := container["name"]) in ("varnish", "agent"):
                parts[f"{name}.log"] = partial(self._log, pod, name, previous=None)
                if container["restartCount"]:
                    parts[f"{name}.previous.log"] = partial(self._log, pod, name, previous="true")
        return parts

    def _status(self) -> Body:
        status = inspect_cache(self.cache)
        return status | {"problems": list(map(masked, status["problems"])), "spec": self._blanked(status["spec"])}

    def _configs(self) -> Body:
        published = publication.Publication.read(self.cache.config_map())
        return {"active": published.active, "candidate": published.candidate, "history": published.history}

    def _objects(self) -> str:
        cache, selector = self.cache, names.pod_selector(self.cache.name)
        kinds = [(version, kind) for version, kinds in _KINDS.items() for kind in kinds]
        found = [body for kind in kinds for body in cache.api.list(*kind, cache.namespace, selector)]
        if cache.owner:
            found.append(cache.custom_resource())
        return documents.dump_yaml(map(self._blanked, found))

    def _events(self) -> str:
        name, shown = self.cache.name, ("lastTimestamp", "type", "reason", "message", "count")
        return documents.dump_yaml(
            {"about": f"{about['kind']} {about['name']}"} | {key: event.get(key) for key in shown}
            for event in self.cache.api.list("v1", "Event", self.cache.namespace)
            if (about := event["involvedObject"]).get("name", "").rstrip("0123456789") in (name, f"{name}-")
            or about.get("name") == name
        )

    def _log(self, pod: pods.Pod, container: str, previous: str | None) -> str:
        path = path_of("v1", "Pod", self.cache.namespace, pod.name) + "/log"
        options = {"container": container, "previous": previous, "tailLines": _LOG_LINES, "timestamps": "true"}
        return str(self.cache.api.request("GET", path, None, "json", **options))

    def _admin(self, pod: pods.Pod, command: str) -> str:
        stop = threading.Event()
        timer = threading.Timer(_TOOL_SECONDS, stop.set)
        timer.start()
        try:
            text = "".join(run_tool(self.cache, pod, "varnishadm", [command], stop))
        finally:
            timer.cancel()
        # A template can name its backends after a Secret's keys, and only the agent knows those.
        may_tell = command == "backend.list" and self.cache.spec()["vcl"].keys() & {"template", "configMap"}
        return str(self.cache.ask(pod, "POST", "/v1/masked", {"text": text})) if may_tell else text

    def _blanked(self, value: Any) -> Any:
        """Without annotations, the values of variables and probe headers, and the commands of the user's containers."""
        if isinstance(value, list):
            return [self._blanked(item) for item in value]
        if not isinstance(value, dict):
            return value
        hidden = ["value"] if "name" in value else []
        if "image" in value and value.get("name") not in names.CONTAINERS:
            hidden += ["command", "args", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"]
        if "value" in hidden and isinstance(value.get("value"), str):
            self._secrets.add(value["value"])
        kept = {key: item for key, item in value.items() if key not in _LEFT_OUT}
        return {key: "***" if key in hidden else self._blanked(item) for key, item in kept.items()}

    def _scrubbed(self, name: str, text: str) -> str:
        secrets = [secret for secret in self._secrets if len(secret) >= _SHORTEST_SECRET]
        text = errors.masked(text, [*secrets, *(json.dumps(secret)[1:-1] for secret in secrets)])
        return masked(text) if name.endswith((".log", ".yaml")) else text  # a panic prints the request's headers
