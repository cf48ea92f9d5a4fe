"""Turn a valid spec into the one form that the rest of Shellac reads.

The schema fills the defaults that are constants. These depend on other fields. The result goes into the config's hash
and into the pod, so a change here reloads or restarts running caches.
"""

import copy
from typing import Any

from ..contracts.layout import STORAGE_DIR
from ..contracts.names import WORKDIR_VOLUME
from .checks.pod import resolved
from .checks.varnishd import VarnishdOptions
from .memory import plan_memory
from .parameters import ORIGIN_IDLE_SECONDS
from .varnish_versions import chosen_image


def normalised(given: dict[str, Any], namespace: str, options: VarnishdOptions) -> dict[str, Any]:
    spec = copy.deepcopy(given)
    _settle_varnishd(spec, options)
    if image := chosen_image(spec)[0]:
        spec["image"] = image
    spec["invalidation"]["hosts"] += spec["invalidation"]["purge"]["hosts"]
    for backend in spec["backends"]:
        if backend.get("serviceRef", {}).get("namespace") == namespace:
            del backend["serviceRef"]["namespace"]
        if probe := backend.get("probe"):
            probe.setdefault("threshold", min(3, probe["window"]))
    for container in spec["pod"]["initContainers"] + spec["pod"]["sidecars"]:
        for mount in container["volumeMounts"]:
            if mount["name"] == WORKDIR_VOLUME:
                mount["readOnly"] = True
    spec["monitoring"]["serviceMonitor"].setdefault("enabled", spec["monitoring"]["enabled"])
    return spec


def _settle_varnishd(spec: dict[str, Any], options: VarnishdOptions) -> None:
    """Afterwards `varnishArgs` holds only `-h` and `-r`, and every storage has a size."""
    parameters = dict(options.parameters)
    timeouts = [backend["connectionParameters"].get("idleTimeout") for backend in spec["backends"]]
    if any(timeouts):
        parameters.setdefault("backend_idle_timeout", f"{min(each or ORIGIN_IDLE_SECONDS for each in timeouts):.3f}")
    plan = plan_memory(spec, [storage for _, storage in options.storages], parameters)
    for storage in plan.storages:
        if storage["type"] == "file":
            storage["path"] = resolved(storage.get("path") or f"{STORAGE_DIR}/{storage['name']}/objects")
    spec["varnishArgs"], spec["varnishParameters"] = options.arguments, plan.parameters
    spec["storage"], spec["transientSize"] = plan.storages, plan.transient_size
    spec["cluster"]["hotCopies"]["size"], spec["taggedSize"] = plan.hot_size, plan.tagged_size
