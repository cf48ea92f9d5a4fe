"""Keeps varnishd within its memory limit, by evicting objects when they and their index take too much.

varnishd evicts only by the size of a storage. That leaves out the index of keys and each object's bookkeeping, which
for small pages or many tags are the larger part. The VCL keeps an estimate of the whole that errs on the high side, and
stores nothing while that is over the limit. Near the limit, this corrects the estimate and makes room.
"""

from __future__ import annotations

import asyncio
import collections
import contextlib
import itertools
import logging
import re
from collections.abc import Callable, Mapping

from _shellac.contracts.capacity import Capacity
from _shellac.contracts.control import OBJECT_BYTES, PARTS
from _shellac.invalidation.keys import PART
from _shellac.spec.schema.units import mebibytes
from _shellac.vcl import VCLError
from _shellac.vcl.quoting import without_texts

from .telemetry.metrics import Metrics
from .varnish.admin import VarnishUnreachable
from .varnish.control import Control
from .varnish.tools import Tools

log = logging.getLogger(__name__)

_EVERY_SECONDS = 0.25
_FREEING_SECONDS = 0.1  # Varnish frees purged objects in the background
_EVICT_ABOVE = 0.92
_ALLOCATOR_WASTE = 1.15
_REMAINS_BYTES, _REMAINS_SECONDS = 450, 120
# The pod's memory plan leaves room for compiling a VCL of this size. gcc 12 needs more for each further part.
_PLANNED_BACKENDS, _BYTES_FOR_A_BACKEND = 20, 210_000
_PLANNED_STATEMENTS, _BYTES_FOR_A_STATEMENT = 1000, 62_000
_STATEMENTS_OF_A_BACKEND = 8
_HOPELESS = 1.5  # of the objects' memory; the threads and Transient seldom use all that is planned for them
_BACKEND = re.compile(r"^\s*backend\s+[\w-]+\s*\{", re.MULTILINE)


def index_bytes(counters: Mapping[str, int]) -> int:
    # The first also counts markers, but a thread reports it only once its connection pauses.
    objects = max(counters["MAIN.n_objectcore"], counters["MAIN.n_object"])
    return int(counters["XKEY.g_bytes"] * _ALLOCATOR_WASTE + objects * OBJECT_BYTES)


class Remains:
    """What removed objects still hold for a while: their entries in the hash, and their marks."""

    def __init__(self) -> None:
        self._removed_by = collections.deque([(0, 0)])  # varnishd's uptime, and all removals until then

    def bytes(self, counters: Mapping[str, int]) -> int:
        now, samples = counters["MAIN.uptime"], self._removed_by
        removed = sum(counters[f"MAIN.{name}"] for name in ("n_expired", "n_lru_nuked", "n_obj_purged"))
        if now < samples[-1][0] or removed < samples[-1][1]:  # another varnishd
            samples = self._removed_by = collections.deque([(0, 0)])
        if now > samples[-1][0]:
            samples.append((now, removed))
        if (edge := now - _REMAINS_SECONDS) <= 0:
            return removed * _REMAINS_BYTES
        while samples[1][0] <= edge:
            samples.popleft()
        (start, at_start), (end, at_end) = samples[0], samples[1]
        return int(removed - at_start - (at_end - at_start) * (edge - start) / (end - start)) * _REMAINS_BYTES


def compiler_bytes(vcl: str) -> tuple[int, int]:
    """What the compiler needs beyond the plan, for the backends and for the other statements and blocks."""
    code = without_texts(vcl)
    backends = len(_BACKEND.findall(code))
    statements = code.count(";") + code.count("{") - backends * _STATEMENTS_OF_A_BACKEND
    return (
        max(0, backends - _PLANNED_BACKENDS) * _BYTES_FOR_A_BACKEND,
        max(0, statements - _PLANNED_STATEMENTS) * _BYTES_FOR_A_STATEMENT,
    )


class Memory:
    def __init__(self, capacity: Capacity, tools: Tools, metrics: Metrics, is_counted: Callable[[], object]) -> None:
        """`is_counted` says whether the active VCL keeps the estimate."""
        self._limit, self._tools, self._metrics, self._is_counted = capacity.object_memory, tools, metrics, is_counted
        self._control = Control()
        self._parts = itertools.cycle(range(PARTS))
        self._reserved, self._remains = 0, Remains()
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        while self._limit:
            await asyncio.sleep(_EVERY_SECONDS)
            with contextlib.suppress(VarnishUnreachable):
                if self._is_counted() and self._is_tight(await self._estimate({})):
                    await self._make_room()

    async def reserve_for_compiler(self, vcl: str) -> None:
        """The room stays free afterwards, because every new endpoint needs another compile.

        Raises VCLError if the compiler cannot fit. The kernel might kill varnishd along with it.
        """
        for_backends, for_statements = compiler_bytes(vcl) if self._limit else (0, 0)
        needed = for_backends + for_statements
        # Statements differ too much in their cost to refuse a VCL by their number.
        if for_backends > self._limit * _HOPELESS:
            backends = len(_BACKEND.findall(vcl))
            cause = f"is too low to compile a VCL with {backends} endpoints; raise it by {mebibytes(needed)}"
            raise VCLError("spec.resources.limits.memory", 0, cause)
        reserved = min(needed, int(self._limit * 0.8))
        if reserved or self._reserved:
            self._reserved = reserved
            with contextlib.suppress(VarnishUnreachable):
                await self._make_room()

    async def _make_room(self) -> None:
        async with self._lock:
            for _ in range(PARTS):
                counters = await self._tools.counters()
                if not self._is_counted() or "XKEY.g_bytes" not in counters:
                    return
                outside_storage = index_bytes(counters) + self._remains.bytes(counters)
                if not self._is_tight(await self._estimate({"shellac-index": str(outside_storage)})):
                    return
                answer = await self._control.ask("apply", {"shellac-hard-0": f"{PART}{next(self._parts)}"})
                log.debug("evicted %s objects to stay within the memory limit", answer.header("shellac-answer"))
                self._metrics.evicted += int(answer.header("shellac-answer") or 0)
                await asyncio.sleep(_FREEING_SECONDS)

    async def _estimate(self, measured: Mapping[str, str]) -> int:
        answer = await self._control.ask("memory", {"shellac-reserved": str(self._reserved), **measured})
        return int(answer.header("shellac-answer") or 0)

    def _is_tight(self, estimate: int) -> bool:
        return estimate - self._reserved > (self._limit - self._reserved) * _EVICT_ABOVE
