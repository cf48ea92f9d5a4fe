"""The first steps: read what the cache has, and work out what it should have."""

from dataclasses import replace

from ... import objects
from ...contracts import names
from ...contracts.config import Config, digest
from ...contracts.errors import ClusterError, InputError
from ...objects.pod import ACCOUNT_ANNOTATION
from ...objects.publication import Publication
from ...spec.config import build_config
from ...spec.memory import memory_limit
from ...spec.resource import check
from ...spec.schema.units import mebibytes
from ...spec.varnish_versions import image_refusal, image_warning
from .. import granted
from ..agents import list_pods
from ..applier import annotation, key_of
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


def plan_memory(deployment: Deployment) -> None:
    target, state = deployment.target, deployment.state
    cache = (
        check(target.document.data, target.cache.namespace) if "askedResources" in target.cache.spec else target.cache
    )
    asked, (asked_before, seen) = (
        memory_limit(cache.spec),
        granted.of_pods(deployment.read_own("StatefulSet"), deployment.pods),
    )
    by_default = (
        granted.by_limit_ranges(deployment.applier.api, cache.namespace) if not asked and cache.spec["replicas"] else 0
    )
    evidence = min(filter(None, (seen if asked == asked_before else 0, by_default)), default=0)
    deployment.memory = granted.settled(state.memory, asked, evidence)
    if limit := deployment.memory.get("granted"):
        cache = check(target.document.data, cache.namespace, limit)
        for warning in (each for each in cache.warnings if each.field.startswith("spec.resources")):
            target.warn(f"the cluster gives varnishd a limit of {mebibytes(limit)}: {warning.cause}")
    if cache.problems:
        raise InputError(cache.problems)
    target.cache = cache


def render(deployment: Deployment) -> None:
    cache = deployment.cache
    deployment.config = build_config(cache, deployment.config_maps.contents)
    configs = [deployment.config, *deployment.published.configs]
    deployment.consenting = _consenting_services(deployment, configs)
    deployment.trial_access = objects.access_objects(cache, configs, deployment.consenting)
    live = deployment.read_own("StatefulSet")
    settings = choose_settings(cache, deployment.images, deployment.state, live)
    deployment.settings = replace(settings, account=_account(deployment, live) if live else "")
    deployment.objects = objects.fixed_objects(cache, deployment.settings)
    if "image" not in cache.spec:  # Validation has judged an image that the spec names.
        if cause := image_refusal(deployment.settings.varnish_image):
            raise deployment.invalid("spec.image", f"{cause}: name it here, {_WHERE_ELSE}")
        if warning := image_warning(deployment.settings.varnish_image):
            deployment.target.warn(warning)


def _account(deployment: Deployment, stateful_set: Body) -> str:
    """Pods that are older than their ServiceAccount cannot reach the API server, so a new template replaces them."""
    kept = annotation(stateful_set["spec"]["template"], ACCOUNT_ANNOTATION) or ""
    account = deployment.read_own("ServiceAccount")
    made = (pod.body["metadata"]["creationTimestamp"] for pod in deployment.pods if pod.has_template_of(stateful_set))
    is_void = any(not account or time < account["metadata"]["creationTimestamp"] for time in made)
    return digest(kept) if is_void else kept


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
