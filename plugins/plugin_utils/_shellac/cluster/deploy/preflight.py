"""The steps that refuse a spec before anything is written."""

from ...contracts.config import digest
from ...contracts.errors import ClusterError
from ...contracts.ownership import check_may_change, title
from ...objects.monitoring import PROMETHEUS_API
from ..applier import key_of
from ..connection import Body
from ..holdings import owner_of
from ..state import own_key
from .deployment import Deployment

_PASSED_THROUGH = ("StatefulSet", "Service", "NetworkPolicy", "Ingress", "HTTPRoute", "HorizontalPodAutoscaler")


def input_digest(deployment: Deployment) -> str:
    return digest([deployment.target.written, deployment.config["hash"]])


def check_continuation(deployment: Deployment) -> None:
    """Waiting drives a canary or a rollout on. It must not start one."""
    is_unknown = deployment.only_continue and not deployment.target.accepted
    if is_unknown and deployment.state.accepted != input_digest(deployment):
        raise deployment.invalid("spec", "has not been applied, so there is nothing to wait for")


def check_ownership(deployment: Deployment) -> None:
    config_maps = [own_key(deployment.cache, "ConfigMap", suffix) for suffix in ("-state", "-vcl")]
    for key in (*config_maps, *map(key_of, deployment.trial_access + deployment.objects)):
        if live := deployment.applier.read(key):
            check_may_change(live, owner_of(deployment.cache, deployment.applier.owner))


def check_with_api_server(deployment: Deployment) -> None:
    """Dry runs of the objects that hold the user's own words."""
    deployment.objects = [body for body in deployment.objects if _is_accepted(deployment, body)]


def _is_accepted(deployment: Deployment, body: Body) -> bool:
    """False for an optional object whose kind the cluster lacks."""
    applier, optional = deployment.applier, body["apiVersion"] == PROMETHEUS_API
    if (body["kind"] not in _PASSED_THROUGH and not optional) or applier.is_unchanged(body):
        return True
    trial = body
    if body["kind"] == "StatefulSet" and applier.read(key_of(body)):  # some changes take more than an apply
        trial = body | {"metadata": body["metadata"] | {"name": f"{deployment.cache.name}--0"}}
    try:
        applier.api.apply(trial, dry_run=True)
    except ClusterError as error:
        if error.status == 404 and "namespaces" not in str(error).split():
            if not optional:
                raise ClusterError(f"the cluster has no kind {body['kind']}; install its CRD") from None
            deployment.target.warn(f"the cluster has no kind {body['kind']}, so none is created")
            return False
        if error.status in (400, 422) or "typed patch object" in str(error):
            raise deployment.invalid("spec", f"the API server refuses {title(body)}: {error}") from None
        raise
    return True
