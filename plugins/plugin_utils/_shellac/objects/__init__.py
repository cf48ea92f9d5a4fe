"""The Kubernetes objects of a cache, in the order in which they are applied."""

from collections.abc import Iterable, Mapping, Sequence

from ..contracts.config import Config
from ..contracts.names import OWED_MAP, PIPELINE_SECRET, SERVICE_LABEL
from ..spec.config import build_config
from ..spec.resource import Checked
from . import access, network, workload
from .arguments import varnishd_args as varnishd_args
from .common import Body, PodSettings, labels, new, selector
from .monitoring import monitoring_objects
from .publication import Publication

NO_AGENT_IMAGE = "AGENT-IMAGE-NOT-SET"  # for a preview; in upper case, so that no registry can have it
TOKEN_REVISION_ANNOTATION = "shellac.varnish/token-revision"


def access_objects(cache: Checked, configs: Sequence[Config], consenting: Iterable[Mapping[str, str]]) -> list[Body]:
    """`consenting` holds the metadata of the Services in other namespaces that may be used."""
    used = access.foreign_services(configs)
    services = [service for service in consenting if (service["namespace"], service["name"]) in used]
    foreign = [body for service in services for body in access.foreign_permissions(cache, service)]
    return [*access.agent_permissions(cache, configs), *foreign, *access.pod_selector_services(cache, configs)]


def vcl_config_map(cache: Checked, publication: Publication) -> Body:
    return new(cache, "ConfigMap", "-vcl", data=publication.data())


def fixed_objects(cache: Checked, settings: PodSettings) -> list[Body]:
    """The objects that depend on the spec alone. The Secrets have no tokens yet."""
    revision = {TOKEN_REVISION_ANNOTATION: cache.spec["agent"].get("tokenRevision") or "0"}
    scraped = selector(cache) | {SERVICE_LABEL: "peers"}
    return [
        new(cache, "Secret", "-token", revision, type="Opaque"),
        new(cache, "Secret", PIPELINE_SECRET, revision, type="Opaque"),
        new(cache, "ConfigMap", "-fence"),
        *([new(cache, "ConfigMap", OWED_MAP)] if cache.spec["invalidation"]["forward"] else []),
        *network.services(cache),
        *network.network_policies(cache),
        *workload.disruption_budgets(cache),
        workload.stateful_set(cache, settings),
        *workload.autoscalers(cache),
        *network.routes(cache),
        *monitoring_objects(cache.name, cache.namespace, cache.spec, labels(cache), scraped),
    ]


def render_objects(
    cache: Checked, settings: PodSettings, config_maps: Mapping[str, Mapping[str, str]] | None = None
) -> list[Body]:
    """Every object of a cache as far as it can be known with no cluster."""
    config = build_config(cache, config_maps)
    consenting = [{"namespace": namespace, "name": name} for namespace, name in access.foreign_services([config])]
    return [
        *access_objects(cache, [config], consenting),
        vcl_config_map(cache, Publication().with_active(config)),
        *fixed_objects(cache, settings),
    ]
