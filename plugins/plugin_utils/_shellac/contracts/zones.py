"""Weights that favour the endpoints in a pod's own zone, with the meaning that IBM's `zoneBalancing` gives them."""

from collections.abc import Mapping, Sequence
from typing import Any

from .topology import Endpoint

_AUTO_PREFERENCE = 10


def zone_weights(zone_routing: Mapping[str, Any], local_zone: str, endpoints: Sequence[Endpoint]) -> list[float]:
    """One weight for each endpoint. They are equal unless there are ready endpoints both here and elsewhere."""
    zones = [endpoint.zone for endpoint in endpoints if endpoint.ready and endpoint.zone]
    remote_zones = [zone for zone in zones if zone != local_zone]
    local, remote = 1.0, 1.0
    if remote_zones and local_zone in zones:
        # This zone's endpoints, as a share of the average other zone's.
        share = zones.count(local_zone) * len(set(remote_zones)) / len(remote_zones)
        thresholds = sorted(zone_routing.get("thresholds") or [], key=lambda entry: entry["threshold"])
        if zone_routing.get("type") == "auto":
            local = _AUTO_PREFERENCE * share
        elif zone_routing.get("type") == "thresholds" and thresholds:
            chosen = next((entry for entry in thresholds if int(share * 100) <= entry["threshold"]), thresholds[-1])
            local, remote = float(chosen["local"]), float(chosen["remote"])
    return [local if endpoint.zone == local_zone else remote for endpoint in endpoints]
