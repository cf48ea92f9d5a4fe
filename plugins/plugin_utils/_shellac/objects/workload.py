"""The StatefulSet, and what guards and scales it."""

from ..contracts.config import digest
from ..spec.resource import Checked
from .common import Body, PodSettings, new, present, selector
from .pod import pod_template

CLAIMS_ANNOTATION = "shellac.varnish/claims"
MIN_READY_SECONDS = 2

_GENTLE_SCALING = {
    # A pod that comes or goes makes all others compile, which shows as load for up to a minute.
    "scaleUp": {"stabilizationWindowSeconds": 120},
    # Each pod that goes hands its objects to the others first.
    "scaleDown": {"policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]},
}


def stateful_set(cache: Checked, settings: PodSettings) -> Body:
    spec, strategy = cache.spec, cache.spec["updateStrategy"]
    claims = [{key: claim[key] for key in ("metadata", "spec")} for claim in spec["volumeClaimTemplates"]]
    rolling = {"type": "RollingUpdate", "rollingUpdate": {"partition": strategy["rollingUpdate"].get("partition", 0)}}
    body = present(
        serviceName=cache.name,
        podManagementPolicy="Parallel",
        minReadySeconds=MIN_READY_SECONDS,
        selector={"matchLabels": selector(cache)},
        updateStrategy={"type": "OnDelete"} if strategy["type"] == "OnDelete" else rolling,
        template=pod_template(cache, settings),
        volumeClaimTemplates=claims,
        persistentVolumeClaimRetentionPolicy=spec.get("persistentVolumeClaimRetentionPolicy"),
    )
    if not spec["autoscaling"]["enabled"]:
        body = {"replicas": spec["replicas"], **body}
    return new(cache, "StatefulSet", annotations={CLAIMS_ANNOTATION: digest(claims)}, spec=body)


def disruption_budgets(cache: Checked) -> list[Body]:
    given = dict(cache.spec["podDisruptionBudget"])
    if not given.pop("enabled"):
        return []
    spec = {"selector": {"matchLabels": selector(cache)}, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    return [new(cache, "PodDisruptionBudget", spec=spec | (given or {"maxUnavailable": 1}))]


def autoscalers(cache: Checked) -> list[Body]:
    given = cache.spec["autoscaling"]
    if not given["enabled"]:
        return []
    target = {"type": "Utilization", "averageUtilization": given["targetCPUUtilizationPercentage"]}
    cpu = {"type": "ContainerResource", "containerResource": {"name": "cpu", "container": "varnish", "target": target}}
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": cache.name},
        "minReplicas": given["minReplicas"],
        "maxReplicas": given["maxReplicas"],
        "metrics": given["metrics"] or [cpu],
        "behavior": given.get("behavior") or _GENTLE_SCALING,
    }
    return [new(cache, "HorizontalPodAutoscaler", spec=spec)]
