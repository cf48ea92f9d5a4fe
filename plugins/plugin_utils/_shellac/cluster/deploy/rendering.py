"""The first steps: read what the cache has, and work out what it should have."""

from ... import objects
from ...contracts import names
from ...contracts.config import Config
from ...contracts.errors import ClusterError
from ...objects.publication import Publication
from ...spec.config import build_config
from ...spec.varnish_versions import image_refusal, image_warning
from ..agents import list_pods
from ..applier import key_of
from ..connection import Body
from ..holdings import find_objects
from ..state import State, own_key
from .config_maps import ConfigMaps
from .deployment import Deployment
from .images import choose_settings

_WHERE_ELSE = "in shellac_varnish_image or in the chart's varnishImage"


def read(deployment: Deployment) -> None:
    cache, applier = deployment.cache, deployment.applier
    deployment.state = State.read(deployment.read_own("ConfigMap", "-state"))
    deployment.found = find_objects(applier, cache)
    deployment.owned = list(map(key_of, deployment.found))
    deployment.recorded = list({*deployment.state.keys, *deployment.owned} - {own_key(cache, "ConfigMap", "-state")})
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
    if "image" not in cache.spec:  # Validation has judged an image that the spec names.
        if cause := image_refusal(deployment.settings.varnish_image):
            raise deployment.invalid("spec.image", f"{cause}: name it here, {_WHERE_ELSE}")
        if warning := image_warning(deployment.settings.varnish_image):
            deployment.target.warn(warning)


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
