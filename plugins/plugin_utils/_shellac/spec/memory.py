"""Fit the storage into the container's memory.

A storage's size counts only what objects ask for. Their bookkeeping and the allocator's waste come on top, and so do
the log, the threads, and the C compiler that every VCL reload runs in the same container.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.capacity import Capacity
from ..contracts.control import STORAGE_FACTOR
from ..vcl.pools import is_generated
from .parameters import DEFAULT_PARAMETERS, FEWEST_THREADS
from .schema.units import MIB, mebibytes, size, varnish_size

TRANSIENT = "Transient"
_PROCESSES_AND_COMPILER = 72 * MIB
_OBJECT_OVERHEAD = 1.4
_THREADS_SHARE = 0.12
_BYTES_PER_THREAD = 256 * 1024
_THREADS_SET_ASIDE = 12  # in each pool, for the listening sockets and the reserve
_TRANSIENT_SHARE = 0.15
_TRANSIENT_FLOOR = 32 * MIB  # below this, Transient gives up none of its share to the other storages
_SMALLEST = 8 * MIB
_WITHOUT_A_LIMIT = 256 * MIB  # for the main storage, and for Transient


@dataclass(frozen=True)
class MemoryPlan:
    storages: list[dict[str, Any]]  # each with a size
    transient_size: int
    hot_size: int
    parameters: dict[str, str]  # varnishd's, with limits on threads
    shortage: str  # why the limit is too small, if it is


def has_hot_copies(spec: Mapping[str, Any]) -> bool:
    return bool(spec["cluster"]["enabled"] and is_generated(spec))


def plan_memory(spec: Mapping[str, Any], given: list[dict[str, Any]], parameters: Mapping[str, str]) -> MemoryPlan:
    """`given` and `parameters` are all the spec's storages and parameters, those of `varnishArgs` included."""
    storages = [dict(storage) for storage in given]
    if all(storage["name"] == TRANSIENT for storage in storages):
        storages.insert(0, {"name": "main", "type": "malloc"})
    hot = dict(spec["cluster"]["hotCopies"]) if has_hot_copies(spec) else {"size": 0}

    resources = spec.get("resources", {})
    bound = "limits" if "memory" in resources.get("limits", {}) else "requests"
    memory = size(resources.get(bound, {}).get("memory", "0"))
    fixed = _fixed(parameters)
    budget = _for_objects(memory, parameters) / _OBJECT_OVERHEAD

    transient: dict[str, Any] = next((each for each in storages if each["name"] == TRANSIENT), {"type": "malloc"})
    in_memory = [storage for storage in storages if storage["type"] == "malloc" and storage is not transient]
    sized = sum(storage.get("size", 0) for storage in in_memory)
    spare = max(_TRANSIENT_FLOOR, budget - sized - hot.get("size", _whole(sized / 10)))
    shortfall = 0 if "size" in transient else max(0, _TRANSIENT_FLOOR - budget * _TRANSIENT_SHARE)
    transient.setdefault("size", _whole(min(budget * _TRANSIENT_SHARE, spare)) if memory else _WITHOUT_A_LIMIT)
    transient_memory = transient["size"] if transient["type"] == "malloc" else 0

    if unsized := [storage for storage in in_memory if "size" not in storage]:
        left = budget - transient_memory
        left -= hot.get("size", max(_SMALLEST, left / 11))
        for storage in unsized:
            storage["size"] = _whole((left - sized) / len(unsized)) if memory else _WITHOUT_A_LIMIT
    stored = sum(storage["size"] for storage in in_memory)
    hot_size = hot.get("size", _whole(stored / 10))

    planned, shortage = dict(parameters), ""
    if bound == "limits":
        _limit_threads(planned, memory)
        if (asked := stored + hot_size + transient_memory) > budget:
            needed = ((asked + shortfall + MIB) * _OBJECT_OVERHEAD + fixed) / (1 - _THREADS_SHARE)
            shortage = (
                f"{mebibytes(memory)} cannot hold {mebibytes(asked)} of storage (Transient and hot copies included) "
                f"beside threads and the VCL compiler; a full cache needs about {mebibytes(needed)}"
            )
    _keep_threads_possible(planned)
    return MemoryPlan(storages, transient["size"], hot_size, planned, shortage)


def capacity(spec: Mapping[str, Any]) -> Capacity:
    """`spec` is a normalised one."""
    parameters = DEFAULT_PARAMETERS | spec["varnishParameters"]
    pools, most = parameters.get("thread_pools", "2"), parameters["thread_pool_max"]
    threads = Capacity.threads
    if pools.isdecimal() and most.isdecimal():
        threads = int(pools) * (max(int(most), FEWEST_THREADS) - _THREADS_SET_ASIDE)
    if not (limit := size(spec.get("resources", {}).get("limits", {}).get("memory", "0"))):
        return Capacity(threads)
    in_memory = [each["name"] for each in spec["storage"] if each["type"] == "malloc" and each["name"] != TRANSIENT]
    stores = (*in_memory, *(["hot"] if spec["cluster"]["hotCopies"]["size"] else []))
    on_disk = any(each["name"] == TRANSIENT and each["type"] == "file" for each in spec["storage"])
    left = _for_objects(limit, parameters) - (0 if on_disk else spec["transientSize"] * STORAGE_FACTOR)
    return Capacity(threads, max(_SMALLEST, int(left)), stores)


def _fixed(parameters: Mapping[str, str]) -> int:
    return _PROCESSES_AND_COMPILER + varnish_size(parameters.get("vsl_space", DEFAULT_PARAMETERS["vsl_space"]))


def _for_objects(memory: int, parameters: Mapping[str, str]) -> float:
    return max(0.0, memory * (1 - _THREADS_SHARE) - _fixed(parameters))


def _whole(amount: float) -> int:
    return max(_SMALLEST, int(amount // MIB) * MIB)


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
