"""What the control plane reads from a cache's pods."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..contracts.version import RELEASE_OPTION, VERSION
from ..objects.pod import RUNTIME_ANNOTATION, TEMPLATE_ANNOTATION

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_WRONG_USAGE = 2  # the exit status of a program that refuses its command line


def other_version(agent_image: str) -> str:
    return (
        f"the agent image {agent_image} is not Shellac {VERSION}; name this version's in SHELLAC_IMAGE, and likewise "
        "in spec.agent.image, shellac_agent_image and the chart's agentImage where they are set"
    )


@dataclass(frozen=True)
class Pod:
    body: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.body["metadata"]["name"])

    @property
    def ordinal(self) -> int:
        return int(self.name.rpartition("-")[2])

    @property
    def terminating(self) -> bool:
        return "deletionTimestamp" in self.body["metadata"]

    @property
    def ready(self) -> bool:
        return not self.terminating and self._condition("Ready").get("status") == "True"

    @property
    def has_agent(self) -> bool:
        statuses = self.body["status"].get("containerStatuses", [])
        running = any(each["name"] == "agent" and "running" in each["state"] for each in statuses)
        return running and "podIP" in self.body["status"]

    @property
    def was_killed_for_memory(self) -> bool:
        ended = (each["lastState"] for each in self._container_statuses() if each["name"] == "varnish")
        return any(state.get("terminated", {}).get("reason") == "OOMKilled" for state in ended)

    def ready_for(self, now: float) -> float:
        """Seconds, or -1 if it is not ready."""
        return self._held_for("Ready", now) if self.ready else -1

    def unschedulable_for(self, now: float) -> float:
        return self._held_for("PodScheduled", now) if self._condition("PodScheduled").get("status") == "False" else -1

    def has_template_of(self, stateful_set: Mapping[str, Any]) -> bool:
        return self._shares(TEMPLATE_ANNOTATION, stateful_set)

    def has_runtime_of(self, stateful_set: Mapping[str, Any]) -> bool:
        """Whether a VCL that compiles here also does in the StatefulSet's next pod, and the other way round."""
        return self._shares(RUNTIME_ANNOTATION, stateful_set)

    def trouble(self) -> str:
        """Why the pod does not run, in Kubernetes' words; empty if nothing is wrong so far."""
        if (scheduled := self._condition("PodScheduled")).get("status") == "False":
            return f"cannot be scheduled: {scheduled.get('message', '')}"
        for container in self._container_statuses():
            state = container["state"]
            reason = state.get("waiting", {}).get("reason", "")
            if _is_other_version(container):
                return other_version(self.image_of("agent"))
            if ended := _failure(container):
                last_words = " ".join(ended.get("message", "").split())[-300:] or ended.get("reason", "")
                return f"container {container['name']} ended with {ended['exitCode']}: {last_words}"
            if reason in _NO_IMAGE:
                # kubelet repeats the cause behind a prefix while it backs off.
                cause = state["waiting"].get("message", reason).rpartition("ErrImagePull: ")[2]
                return f"cannot get the image {container['image']}: {cause[:400]}"
            if reason not in ("", "ContainerCreating", "PodInitializing"):
                return f"container {container['name']}: {state['waiting'].get('message', reason)}"
        return ""

    @property
    def refuses_to_start(self) -> bool:
        """Its images do not go with its template, and no restart changes that."""
        return any(
            _is_other_version(each) or (each["name"] == "varnish" and _failure(each).get("exitCode") == _WRONG_USAGE)
            for each in self._container_statuses()
        )

    @property
    def lacks_image(self) -> bool:
        return any(each["state"].get("waiting", {}).get("reason") in _NO_IMAGE for each in self._container_statuses())

    def starting_for(self, now: float) -> float:
        """Seconds for which it has had a node and no running container, or -1."""
        waits = (
            self.body["status"].get("phase") == "Pending" and self._condition("PodScheduled").get("status") == "True"
        )
        return self._held_for("PodScheduled", now) if waits else -1

    def container(self, name: str) -> Mapping[str, Any]:
        return next((each for each in self.body["spec"]["containers"] if each["name"] == name), {})

    def image_of(self, container: str) -> str:
        return str(self.container(container).get("image", ""))

    def _container_statuses(self) -> list[Mapping[str, Any]]:
        status = self.body["status"]
        return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]

    def _shares(self, annotation: str, stateful_set: Mapping[str, Any]) -> bool:
        wanted = stateful_set["spec"]["template"]["metadata"].get("annotations", {}).get(annotation)
        return bool(self.body["metadata"].get("annotations", {}).get(annotation) == wanted)

    def _condition(self, name: str) -> Mapping[str, str]:
        return next((each for each in self.body["status"].get("conditions", []) if each["type"] == name), {})

    def _held_for(self, condition: str, now: float) -> float:
        since = self._condition(condition).get("lastTransitionTime")
        return max(0.0, now - datetime.fromisoformat(since).timestamp()) if since else 0.0


def _failure(container: Mapping[str, Any]) -> Mapping[str, Any]:
    """How a container that does not run has ended, if that was a failure."""
    backs_off = container["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"
    ended = container["lastState" if backs_off else "state"].get("terminated", {})
    return ended if ended.get("exitCode") else {}


def _is_other_version(container: Mapping[str, Any]) -> bool:
    return container["name"] == "agent" and RELEASE_OPTION in _failure(container).get("message", "")


def cache_pods(name: str, bodies: Iterable[Mapping[str, Any]]) -> list[Pod]:
    """The StatefulSet's pods by number, without any other that was given its label."""
    own = (body for body in bodies if body["metadata"]["name"].removeprefix(f"{name}-").isdecimal())
    return sorted(map(Pod, own), key=lambda pod: pod.ordinal)
