"""Fit the storage into the container's memory.

A storage's size counts only what objects ask for. Their bookkeeping and the allocator's waste come on top, and so do
the log, the threads, and the C compiler that every VCL reload runs in the same container.
"""

from __future__ import annotations

from typing import Any

from ...vcl.pools import is_generated
from ..parameters import DEFAULT_PARAMETERS
from ..schema.types import Findings
from ..schema.units import MIB, mebibytes, size, varnish_size

TRANSIENT = "Transient"
_PROCESSES_AND_COMPILER = 72 * MIB
_OBJECT_OVERHEAD = 1.4
_THREADS_SHARE = 0.12
_BYTES_PER_THREAD = 256 * 1024
_TRANSIENT_SHARE = 0.15
_TRANSIENT_FLOOR = 32 * MIB  # below this, Transient gives up none of its share to the other storages
_SMALLEST = 8 * MIB
_WITHOUT_A_LIMIT = 256 * MIB  # for the main storage, and for Transient


def fit_memory(spec: dict[str, Any], findings: Findings) -> None:
    """Give every storage a size, and add `transientSize` and `cluster.hotCopies.size`."""
    storages, hot = spec["storage"], spec["cluster"]["hotCopies"]
    if all(storage["name"] == TRANSIENT for storage in storages):
        storages.insert(0, {"name": "main", "type": "malloc"})
    if not (spec["cluster"]["enabled"] and is_generated(spec)):
        hot["size"] = 0
    elif 0 < hot.get("size", 0) < MIB:
        findings.refuse("spec.cluster.hotCopies.size", "must be 0 or at least 1Mi")

    resources = spec.get("resources", {})
    bound = "limits" if "memory" in resources.get("limits", {}) else "requests"
    if not isinstance(quantity := resources.get(bound, {}).get("memory", "0"), str):
        findings.refuse(f"spec.resources.{bound}.memory", "must be a single value")
        return
    memory = size(quantity)
    fixed = _fixed_bytes(spec, findings)
    budget = max(0.0, memory * (1 - _THREADS_SHARE) - fixed) / _OBJECT_OVERHEAD

    transient: dict[str, Any] = next(
        (storage for storage in storages if storage["name"] == TRANSIENT), {"type": "malloc"}
    )
    in_memory = [storage for storage in storages if storage["type"] == "malloc" and storage is not transient]
    given = sum(storage.get("size", 0) for storage in in_memory)
    spare = max(_TRANSIENT_FLOOR, budget - given - hot.get("size", _whole(given / 10)))
    shortfall = 0 if "size" in transient else max(0, _TRANSIENT_FLOOR - budget * _TRANSIENT_SHARE)
    transient.setdefault("size", _whole(min(budget * _TRANSIENT_SHARE, spare)) if memory else _WITHOUT_A_LIMIT)
    spec["transientSize"] = transient["size"]
    transient_memory = transient["size"] if transient["type"] == "malloc" else 0

    if unsized := [storage for storage in in_memory if "size" not in storage]:
        left = budget - transient_memory
        left -= hot.get("size", max(_SMALLEST, left / 11))
        for storage in unsized:
            storage["size"] = _whole((left - given) / len(unsized)) if memory else _WITHOUT_A_LIMIT
    stored = sum(storage["size"] for storage in in_memory)
    hot.setdefault("size", _whole(stored / 10))

    if bound == "limits":
        _limit_threads(spec["varnishParameters"], memory)
        if (asked := stored + hot["size"] + transient_memory) > budget:
            needed = ((asked + shortfall + MIB) * _OBJECT_OVERHEAD + fixed) / (1 - _THREADS_SHARE)
            findings.warn(
                "spec.resources.limits.memory",
                f"{mebibytes(memory)} cannot hold {mebibytes(asked)} of storage (Transient and hot copies included) "
                f"beside threads and the VCL compiler; a full cache needs about {mebibytes(needed)}",
            )
    _keep_threads_possible(spec["varnishParameters"])


def _whole(amount: float) -> int:
    return max(_SMALLEST, int(amount // MIB) * MIB)


def _fixed_bytes(spec: dict[str, Any], findings: Findings) -> int:
    try:
        return _PROCESSES_AND_COMPILER + varnish_size((DEFAULT_PARAMETERS | spec["varnishParameters"])["vsl_space"])
    except ValueError as error:
        findings.refuse("spec.varnishParameters.vsl_space", str(error))
        return _PROCESSES_AND_COMPILER


def _limit_threads(parameters: dict[str, str], memory: int) -> None:
    """In a small container a burst must wait in the queue, not get varnishd killed."""
    in_each_pool = max(100, int(memory * _THREADS_SHARE / _BYTES_PER_THREAD / 2))
    if in_each_pool < int(DEFAULT_PARAMETERS["thread_pool_max"]) and "thread_pool_min" not in parameters:
        parameters.setdefault("thread_pool_max", str(in_each_pool))


def _keep_threads_possible(parameters: dict[str, str]) -> None:
    """varnishd refuses a minimum above the maximum, so Shellac's default for one yields to the user's other."""
    least, most = ((DEFAULT_PARAMETERS | parameters)[f"thread_pool_{end}"] for end in ("min", "max"))
    if least.isdecimal() and most.isdecimal() and int(least) > int(most):
        parameters.setdefault("thread_pool_max", least)
        parameters.setdefault("thread_pool_min", most)
