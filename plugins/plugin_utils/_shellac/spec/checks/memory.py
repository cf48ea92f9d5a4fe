"""Whether the storage fits into the container's memory."""

from collections.abc import Mapping
from typing import Any

from ..memory import has_hot_copies, plan_memory
from ..schema.types import Findings
from ..schema.units import MIB, varnish_size
from .varnishd import VarnishdOptions


def check_memory(spec: Mapping[str, Any], options: VarnishdOptions, findings: Findings) -> None:
    if has_hot_copies(spec) and 0 < spec["cluster"]["hotCopies"].get("size", 0) < MIB:
        findings.refuse("spec.cluster.hotCopies.size", "must be 0 or at least 1Mi")
    try:
        varnish_size(options.parameters.get("vsl_space", "0"))
    except ValueError as error:
        findings.refuse("spec.varnishParameters.vsl_space", str(error))
    if findings.problems:
        return
    if shortage := plan_memory(spec, [storage for _, storage in options.storages], options.parameters).shortage:
        findings.warn("spec.resources.limits.memory", shortage)
