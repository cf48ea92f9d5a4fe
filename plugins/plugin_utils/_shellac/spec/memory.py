"""Fit the storage into the container's memory.

A storage's size counts only what objects ask for. Their bookkeeping and the allocator's waste come on top, and so do
the log, the threads, and the C compiler that every VCL reload runs in the same container. The VCL keeps the bookkeeping
in proportion to the storage (see storage.vcl.j2), so these sizes bound varnishd's memory, and its LRU does the rest.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..contracts.capacity import Capacity, compiler_reserve
from ..vcl.pools import is_generated
from .parameters import DEFAULT_PARAMETERS, FEWEST_THREADS
from .schema.units import MIB, mebibytes, size, varnish_size

TRANSIENT = "Transient"
_PROCESSES = 16 * MIB
_COMPILER = compiler_reserve(0)  # A larger compile borrows from the threads and Transient.
_OBJECT_OVERHEAD = 1.4
_THREADS_SHARE = 0.09
_BYTES_PER_THREAD = 192 * 1024
_THREADS_SET_ASIDE = 12  # in each pool, for the listening sockets and the reserve
_TRANSIENT_SHARE, _TRANSIENT_FLOOR = 0.04, 16 * MIB
# The index of a page that is little else than short tags takes this many times the page.
_TAGGED_SHARE, _TAGGED_OVERHEAD = 0.04, 20
_SMALLEST = 8 * MIB
_WITHOUT_A_LIMIT = 256 * MIB  # for the main storage, and for Transient
_INDEX_FOR_A_BLOCK = 750  # An object in a file takes 1.5 KB of memory, and at least two blocks.


@dataclass(frozen=True)
class MemoryPlan:
    storages: list[dict[str, Any]]  # each with a size
    transient_size: int
    hot_size: int
    tagged_size: int  # of the storage for pages with very many tags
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
    fixed, for_objects = _fixed(parameters) + _COMPILER, 1 - _THREADS_SHARE - _TAGGED_SHARE
    budget = max(0, memory * for_objects - fixed) / _OBJECT_OVERHEAD

    transient: dict[str, Any] = next((each for each in storages if each["name"] == TRANSIENT), {"type": "malloc"})
    in_memory = [storage for storage in storages if storage["type"] == "malloc" and storage is not transient]
    sized = sum(storage.get("size", 0) for storage in in_memory)
    transient.setdefault(
        "size", max(_TRANSIENT_FLOOR, _whole(memory * _TRANSIENT_SHARE)) if memory else _WITHOUT_A_LIMIT
    )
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
            needed = ((asked + MIB) * _OBJECT_OVERHEAD + fixed) / for_objects
            if needed * _TRANSIENT_SHARE > _TRANSIENT_FLOOR:  # Transient grows with the limit.
                needed += (needed - memory) * 2 * _TRANSIENT_SHARE
            shortage = (
                f"{mebibytes(memory)} cannot hold {mebibytes(asked)} of storage (Transient and hot copies included) "
                f"beside threads and the VCL compiler; a full cache needs about {mebibytes(needed)}"
            )
    _keep_threads_possible(planned)
    tagged_size = max(MIB, int(memory * _TAGGED_SHARE / _TAGGED_OVERHEAD)) if memory else _WITHOUT_A_LIMIT // 8
    return MemoryPlan(storages, transient["size"], hot_size, tagged_size, planned, shortage)


def capacity(spec: Mapping[str, Any]) -> Capacity:
    """`spec` is a normalised one."""
    parameters = DEFAULT_PARAMETERS | spec["varnishParameters"]
    pools, most = parameters.get("thread_pools", "2"), parameters["thread_pool_max"]
    threads = Capacity.threads
    if pools.isdecimal() and most.isdecimal():
        threads = int(pools) * (max(int(most), FEWEST_THREADS) - _THREADS_SET_ASIDE)
    return Capacity(threads)


def compiler_memory(spec: Mapping[str, Any]) -> int:
    """What a compile may take: its reserve, or all that smaller storages leave. `spec` has a memory limit."""
    return max(compiler_reserve(memory_limit(spec)), _left_by_storages(spec))


def file_block(spec: Mapping[str, Any]) -> int:
    """Blocks so large that a storage file is full before its index has taken the memory. 0 is varnishd's size."""
    if not (limit := memory_limit(spec)):
        return 0
    room = max(_SMALLEST, _left_by_storages(spec) - _COMPILER - limit * _THREADS_SHARE - spec["transientSize"])
    least = int(sum(each["size"] for each in spec["storage"] if each["type"] == "file") * _INDEX_FOR_A_BLOCK / room)
    return 1 << least.bit_length() if least >= 4096 else 0


def _left_by_storages(spec: Mapping[str, Any]) -> int:
    limit = memory_limit(spec)
    stored = sum(each["size"] for each in spec["storage"] if each["type"] == "malloc" and each["name"] != TRANSIENT)
    taken = (stored + spec["cluster"]["hotCopies"]["size"]) * _OBJECT_OVERHEAD + limit * _TAGGED_SHARE
    return int(limit - _fixed(spec["varnishParameters"]) - taken)


def memory_limit(spec: Mapping[str, Any]) -> int:
    return size(spec.get("resources", {}).get("limits", {}).get("memory", "0"))


def _fixed(parameters: Mapping[str, str]) -> int:
    return _PROCESSES + varnish_size(parameters.get("vsl_space", DEFAULT_PARAMETERS["vsl_space"]))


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
