"""The first steps: read what the cache has, and work out what it should have."""

from __future__ import annotations

from dataclasses import replace

from ... import objects
from ...contracts import names
from ...contracts.config import Config
from ...contracts.errors import ClusterError
from ...objects.publication import Publication
from ...spec.config import build_config
from ...spec.varnish_versions import image_warning
from ..agents import list_pods
from ..connection import Body
from ..state import State, own_key
from .config_maps import ConfigMaps
from .deployment import Deployment
from .images import choose_settings


def read(deployment: Deployment) -> None:
    cache, applier = deployment.cache, deployment.applier
    deployment.state = State.read(deployment.read_own("ConfigMap", "-state"))
    deployment.recorded = deployment.state.keys
    deployment.owned = [own_key(cache, "ConfigMap", "-state"), *deployment.recorded]
    deployment.published = Publication.read(deployment.read_own("ConfigMap", "-vcl"))
    given = {name: document.data for name, document in deployment.target.config_maps.items()}
    deployment.config_maps = ConfigMaps(cache, applier, given, deployment.depends_on)
    deployment.config_maps.read()
    deployment.pods = list_pods(applier.api, cache.namespace, cache.name)


def render(deployment: Deployment) -> None:
    cache = deployment.cache
    deployment.config = build_config(cache, deployment.config_maps.contents)
    configs = [deployment.config, *deployment.published.configs]
    deployment.consenting = _consenting_services(deployment, configs)
    deployment.trial_access = objects.access_objects(cache, configs, deployment.consenting)
    live = deployment.read_own("StatefulSet")
    deployment.settings = choose_settings(cache, deployment.images, deployment.state, live)
    deployment.objects = objects.fixed_objects(cache, deployment.settings)
    if not deployment.settings.probes_agent and _keeps_an_old_agent(deployment):
        deployment.settings = replace(deployment.settings, probes_agent=True)
        deployment.objects = objects.fixed_objects(cache, deployment.settings)
    # Validation has warned of an image that the spec names.
    if "image" not in cache.spec and (warning := image_warning(deployment.settings.varnish_image)):
        deployment.target.warn(warning)


def _keeps_an_old_agent(deployment: Deployment) -> bool:
    """Only an agent can say how old it is. One whose pod is Ready with the wanted template need not be asked."""
    pods, wanted = deployment.pods_with_wanted_agent, deployment.stateful_set
    if not pods or any(pod.ready and pod.has_template_of(wanted) for pod in pods):
        return False
    return any(answer["format"] == 1 for answer in deployment.agents.statuses(pods).values())


def _consenting_services(deployment: Deployment, configs: list[Config]) -> list[Body]:
    consenting, home = [], deployment.cache.namespace
    for namespace, name in objects.access.foreign_services(configs):
        key = "v1", "Service", namespace, name
        try:
            service = deployment.depends_on.setdefault(key, deployment.applier.read(key))
        except ClusterError as error:
            if error.status != 403 or not deployment.applier.owner:  # an operator may be kept to some namespaces
                raise
            service = None
        if service and names.consents(service, home):
            consenting.append(service["metadata"])
        else:  # the same words whether or not it exists: the author may have no right to know
            deployment.target.warn(
                f"the Service {namespace}/{name} gets no traffic until its annotation "
                f"{names.CONSENT_ANNOTATION} lists {home}"
            )
    return consenting
