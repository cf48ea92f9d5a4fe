"""Which nodes a cache's pods run on."""

from ..spec.resource import Checked
from .common import Body, present, selector


def placement(cache: Checked) -> Body:
    """The fields of a pod's spec."""
    pod, own_pods = cache.spec["pod"], {"labelSelector": {"matchLabels": selector(cache)}}
    apart = pod.get("podAntiAffinity", {})
    spreading = [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway", **own_pods}
        for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
        if apart.get("type") != "none"
    ]
    affinity = dict(pod.get("affinity", {}))
    if apart and apart["type"] != "none":
        term = {"topologyKey": apart["topologyKey"], **own_pods}
        rule = term if apart["type"] == "required" else {"weight": apart["weight"], "podAffinityTerm": term}
        affinity["podAntiAffinity"] = {f"{apart['type']}DuringSchedulingIgnoredDuringExecution": [rule]}
    return present(
        topologySpreadConstraints=pod["topologySpreadConstraints"] or spreading,
        nodeSelector=pod["nodeSelector"],
        tolerations=pod["tolerations"],
        affinity=affinity,
    )
