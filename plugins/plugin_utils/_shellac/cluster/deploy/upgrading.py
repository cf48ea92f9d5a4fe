"""The steps that bring a cache to this version of Shellac."""

import re

from ...contracts.version import VERSION
from ...objects import workload
from ...spec.resource import check, with_spec
from ..pods import other_version
from ..turns import template_digest
from .deployment import Deployment

_RELEASE_TAG = re.compile(r"(?:.*/)?shellac:v?([0-9]+\.[0-9]+\.[0-9]+)(?:@.*)?")


def check_agent_image(deployment: Deployment) -> None:
    """Refuses what is known to be another version. Any other such image stops the rollout at its first pod."""
    image = deployment.wanted_image("agent")
    is_the_operators = deployment.applier.owner and image == deployment.images.default_agent
    if (_is_tagged_as_earlier(image) and not is_the_operators) or _runs_as_another_version(deployment, image):
        raise deployment.invalid("spec.agent.image", other_version(image))


def wait_for_turn(deployment: Deployment) -> None:
    """Under the operator, a cache keeps its pod template until its turn. Everything else is applied as ever."""
    live, wanted = deployment.read_own("StatefulSet"), deployment.stateful_set
    if not (deployment.turns and live) or template_digest(live) == template_digest(wanted):
        return
    is_too_new = _pods_cannot_read_config(deployment)
    # An author who asks for what the present pods cannot do does not wait.
    if deployment.state.spec not in ({}, deployment.target.written) and (is_too_new or _changes_pods(deployment)):
        return
    if waiting := deployment.turns.take(deployment.cache, live):
        deployment.waiting = waiting
        wanted["spec"]["template"] = live["spec"]["template"]
        if is_too_new and deployment.published.configs:
            deployment.config = deployment.published.configs[-1]


def _is_tagged_as_earlier(image: str) -> bool:
    """A higher number may be one of the user's own."""
    tag = _RELEASE_TAG.fullmatch(image)
    return bool(tag and list(map(int, tag[1].split("."))) < list(map(int, VERSION.split("."))))


def _runs_as_another_version(deployment: Deployment, image: str) -> bool:
    """A new pod that pulls the image may find another under the same name."""
    asked = [
        pod
        for pod in deployment.pods
        if (agent := pod.container("agent")).get("image") == image
        and deployment.cache.spec.get("imagePullPolicy", agent.get("imagePullPolicy")) != "Always"
        and not pod.has_runtime_of(deployment.stateful_set)
    ]
    return bool(asked) and any(each.get("version") != VERSION for each in deployment.agents.statuses(asked).values())


def _pods_cannot_read_config(deployment: Deployment) -> bool:
    needed = deployment.config["format"]
    if deployment.published.active and needed <= deployment.published.active["format"]:
        return False
    return any(answer["format"] < needed for answer in deployment.agents.statuses(deployment.pods).values())


def _changes_pods(deployment: Deployment) -> bool:
    """Whether the spec, and not the installation alone, gives other pods than the one that was last applied."""
    last = with_spec(deployment.cache, deployment.state.spec)
    if not (applied := check(last, granted_memory=deployment.memory.get("granted", 0))).spec:
        return True
    before, after = workload.stateful_set(applied, deployment.settings)["spec"], deployment.stateful_set["spec"]
    return any(before.get(part) != after.get(part) for part in ("template", "volumeClaimTemplates"))
