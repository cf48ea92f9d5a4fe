"""Brings NAME-vcl back after it was deleted. The spec alone cannot, if its VCL is one that was refused."""

from ...contracts import names
from ...contracts.config import Config
from ...contracts.errors import InputError
from ...contracts.ownership import check_may_change
from ...objects import vcl_config_map
from ...objects.common import new
from ...objects.publication import Publication
from ...spec.config import build_config
from ...spec.resource import check, with_spec
from ..agents import AgentError, Pod
from ..holdings import owner_of
from .deployment import Deployment


def restore_publication(deployment: Deployment) -> None:
    cache, applier = deployment.cache, deployment.applier
    if not (stateful_set := deployment.read_own("StatefulSet")) or deployment.read_own("ConfigMap", "-vcl"):
        return
    check_may_change(stateful_set, owner_of(cache, applier.owner))
    data = _as_agents_last_saw_it(deployment)
    published = Publication.read({"data": data})
    if not published.active and (config := _last_applied(deployment)):
        published = Publication().with_active(config)
    deployment.published = published
    if not published.configs or applier.check_mode:
        return
    # Agents would take a NAME-vcl without these keys for the end of maintenance, so they come first.
    for key, manager in names.ON_CALL_MANAGERS.items():
        if key in data:
            applier.apply_keys(new(cache, "ConfigMap", "-vcl", data={key: data[key]}), manager)
    applier.apply(vcl_config_map(cache, published))


def _as_agents_last_saw_it(deployment: Deployment) -> dict[str, str]:
    def ask(pod: Pod) -> dict[str, str] | None:
        code, answer = deployment.agents.request(pod, "GET", "/v1/publication")
        if code != 200 or not isinstance(answer, dict):
            raise AgentError(f"the agent of {pod.name} answers {code}")
        return {key: text for key, text in answer.items() if isinstance(text, str)} or None

    return next(iter(deployment.agents.on_each(deployment.pods, ask).values()), {})


def _last_applied(deployment: Deployment) -> Config | None:
    state = deployment.state
    applied = check(with_spec(deployment.cache, state.spec), granted_memory=state.memory.get("granted", 0))
    try:
        config = build_config(applied, deployment.config_maps.contents) if applied.spec else None
    except InputError:
        return None
    return config if config and config["hash"] == state.config_hash and not state.canary.get("crashed") else None
