"""A cache as it is found in the cluster, with no manifest at hand, and what an operation says about its work."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ...contracts import names
from ...contracts.errors import ClusterError, refusal
from ...contracts.ownership import controller_of
from ...objects import publication
from ...spec.resource import Checked
from ..agents import AgentError, Agents, Pod, list_pods
from ..connection import Body, Cluster
from ..pods import cache_pods

Progress = Callable[[str], None]

_POLL_SECONDS = 0.5


@dataclass
class Outcome:
    message: str
    changed: bool = False
    failed: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    diff: list[dict[str, str]] = field(default_factory=list)
    persistence: str = ""  # what will undo it, in words
    git_will_undo: bool = False

    def result(self) -> dict[str, Any]:
        """As a module returns it, and as `--output json` prints it."""
        lasting = {"persistence": self.persistence, "git_will_undo": self.git_will_undo} if self.persistence else {}
        return {"changed": self.changed, "failed": self.failed, "msg": self.message, **lasting, **self.facts}


def accepted(sender: str, code: int, answer: Any) -> Any:
    """An agent's answer. What it refuses is the caller's input."""
    if code in (400, 409, 413):
        raise refusal(answer.get("error", str(answer)) if isinstance(answer, dict) else str(answer))
    if code >= 300:
        said = answer.get("message", answer) if isinstance(answer, dict) else answer
        raise AgentError(f"{sender} answers {code}: {str(said)[:300]}", code)
    return answer


class RunningCache:
    def __init__(self, api: Cluster, stateful_set: Body) -> None:
        self.api, self.stateful_set = api, stateful_set
        self.name, self.namespace = (stateful_set["metadata"][key] for key in ("name", "namespace"))
        self.kind = stateful_set["metadata"]["labels"].get(names.KIND_LABEL, "VinylCache")
        self.owner = controller_of(stateful_set)  # the custom resource, under the operator
        self.managed_by = "operator" if self.owner else "playbook"
        self.named = Checked(self.kind, self.name, self.namespace)
        self.is_orphaned = "resourceVersion" not in stateful_set["metadata"]  # Its StatefulSet is gone.

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @functools.cached_property
    def agents(self) -> Agents:
        return Agents.of(self.api, self.namespace, self.name)

    def pods(self) -> list[Pod]:
        return list_pods(self.api, self.namespace, self.name)

    def serving(self) -> list[Pod]:
        if not (ready := [pod for pod in self.pods() if pod.ready]):
            raise ClusterError(f"{self} has no ready pod; `shellac status` says why")
        return ready

    def ask(self, pod: Pod, method: str, target: str, body: Any = None, timeout: float = 40) -> Any:
        return accepted(f"the agent of {pod.name}", *self.agents.request(pod, method, target, body, timeout))

    def ask_any(self, asked: list[Pod], method: str, target: str, body: Any = None, timeout: float = 40) -> Any:
        for pod in asked[:-1]:
            try:
                return self.ask(pod, method, target, body, timeout)
            except AgentError:
                continue
        return self.ask(asked[-1], method, target, body, timeout)

    def silence(self) -> ClusterError:
        return ClusterError(f"no agent of {self} answers; `shellac status` says why")

    def custom_resource(self) -> Body:
        """Empty unless the operator runs the cache."""
        return (self.owner and self.api.get(self.owner["apiVersion"], self.kind, self.namespace, self.name)) or {}

    def config_map(self) -> Body:
        if not (found := self.api.get("v1", "ConfigMap", self.namespace, f"{self.name}-vcl")):
            raise ClusterError(f"the ConfigMap {self}-vcl is missing; deploy the cache again")
        return found

    def spec(self) -> Body:
        """That of the config that the pods run."""
        if not (configs := publication.Publication.read(self.config_map()).configs):
            raise ClusterError(f"the ConfigMap {self}-vcl holds no config; deploy the cache again")
        return dict(configs[0]["spec"])

    def unaffected_by_git(self, what: str) -> str:
        """The persistence of something that no manifest describes."""
        return f"{'Git' if self.owner else 'A deploy'} will not undo this: {what}."


def list_caches(api: Cluster, namespace: str | None) -> list[RunningCache]:
    """In every namespace for None."""
    found = api.list("apps/v1", "StatefulSet", namespace, names.CACHE_LABEL)
    own = (body for body in found if body["metadata"]["labels"][names.CACHE_LABEL] == body["metadata"]["name"])
    by_name = {(body["metadata"]["namespace"], body["metadata"]["name"]): body for body in own}
    return [RunningCache(api, body) for body in (_without_stateful_set(api, namespace) | by_name).values()]


def _without_stateful_set(api: Cluster, namespace: str | None) -> dict[tuple[str, str], Body]:
    """Pods that `--cascade=orphan` has left still serve. They get a stand-in for their StatefulSet."""
    orphans = defaultdict[tuple[str, str], list[Body]](list)
    for pod in api.list("v1", "Pod", namespace, f"{names.CACHE_LABEL},{names.KIND_LABEL}"):
        metadata = pod["metadata"]
        name = metadata["labels"][names.CACHE_LABEL]
        if cache_pods(name, [pod]) and not controller_of(pod) and "deletionTimestamp" not in metadata:
            orphans[metadata["namespace"], name].append(pod)
    return {
        (place, name): {
            "metadata": {"name": name, "namespace": place, "labels": pods[0]["metadata"]["labels"], "generation": 0},
            "spec": {"replicas": len(pods), "template": pods[0]},
        }
        for (place, name), pods in orphans.items()
    }


def find_cache(api: Cluster, name: str | None) -> RunningCache:
    """With no name, the only cache in the namespace."""
    caches = list_caches(api, api.namespace)
    if len(matching := [cache for cache in caches if name in (None, "", cache.name)]) == 1:
        return matching[0]
    known = ", ".join(cache.name for cache in caches)
    if matching:
        raise refusal(f"the namespace {api.namespace} has several caches; name one of {known}")
    missing = f"the namespace {api.namespace} has no cache {name or ''}".strip()
    raise ClusterError(f"{missing}; it has {known}" if known else missing, 404)


def wait_for(obstacle: Callable[[], str], seconds: float) -> str:
    """Poll until nothing is in the way. Returns what still is when the time is up."""
    deadline = time.monotonic() + seconds
    while (cause := obstacle()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return cause
