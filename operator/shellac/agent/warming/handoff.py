"""Keeps objects in the cache when their owner changes.

A pod that goes, or a pod's peers when it comes, give a list of recent lookups. The receiver runs each through its own
VCL, and for those that it now owns asks the source for a cached copy, never the origin. Such a copy is checked against
invalidations like any other.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from _shellac.contracts import frames
from _shellac.contracts.layout import RECENT_HEADERS
from _shellac.vcl.pools import is_generated

from ..config.switchboard import Switchboard
from ..invalidation.invalidator import Invalidator
from ..mesh.members import Member, Members
from ..mesh.mesh import Mesh
from ..settings import Settings
from ..tasks import until
from ..varnish.admin import VarnishUnreachable
from ..varnish.control import Control
from ..varnish.tools import Tools
from .recent import Recent
from .visits import visit_all

log = logging.getLogger(__name__)

_AT_ONCE = 4


class Warming:
    def __init__(
        self,
        settings: Settings,
        members: Members,
        mesh: Mesh,
        tools: Tools,
        switchboard: Switchboard,
        invalidator: Invalidator,
    ) -> None:
        self._settings = settings
        self._members = members
        self._mesh = mesh
        self._recent = Recent(tools)
        self._switchboard = switchboard
        self._invalidator = invalidator

    async def keep_track(self) -> None:
        await self._recent.follow(self._sharded)

    async def warm_up(self, spec: dict[str, Any]) -> None:
        """Before this pod is Ready."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(spec["warmup"]["timeout"]) as deadline:
                if spec["warmup"]["fromPeers"] and self._sharded():
                    stamps = self._invalidator.stamps  # copies are only kept once the flush on joining is committed
                    await until(lambda: self._invalidator.stable_stamps >= stamps, 2)
                    await self._copy_from_all(deadline.when() or 0)
                await visit_all(spec["warmup"]["urls"], {}, spec, self._settings.cache)

    async def hand_off(self, timeout: float) -> None:
        if self._sharded() and (targets := self._other_pods()):
            frame: frames.WarmingCall = {"type": "handoff", "lookups": await self._recent.read(), "timeout": timeout}
            await asyncio.gather(*(self._mesh.call(member, frame.copy(), timeout) for member in targets))

    def _sharded(self) -> bool:
        active = self._switchboard.active
        return bool(active and is_generated(active.choice.spec) and active.choice.spec["cluster"]["enabled"])

    def _other_pods(self) -> list[Member]:
        return [member for member in self._members.required if self._members.takes_requests(member.key)]

    async def answer(self, member: Member, frame: frames.WarmingCall, answer: Callable[[frames.Result], None]) -> None:
        if frame["type"] == "recent":
            answer({"lookups": await self._recent.read()})
        else:
            await self._take_over(member, frame)
            answer({})

    async def _copy_from_all(self, deadline: float) -> None:
        """Each source pod gets its share of the time, so that a slow start costs only the coldest objects."""
        sources, clock = self._other_pods(), asyncio.get_running_loop().time
        for done, member in enumerate(sources):
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout((deadline - clock()) / (len(sources) - done)):
                    answer = await self._mesh.call(member, {"type": "recent"}, 15)
                    await self._copy(member, answer["lookups"] if answer else [])

    async def _take_over(self, source: Member, frame: frames.WarmingCall) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(frame["timeout"]):
                await self._switchboard.follow()  # the source pod has to be off the ring
                if (
                    self._sharded()
                    and (active := self._switchboard.active)
                    and active.choice.spec["warmup"]["fromPeers"]
                ):
                    await self._recent.read()
                    await self._copy(source, frame["lookups"])

    async def _copy(self, source: Member, lookups: Iterable[str]) -> None:
        queue, held = iter(lookups), list[str]()
        try:
            await asyncio.gather(*(self._copy_some(source, queue, held) for _ in range(_AT_ONCE)))
        finally:
            self._recent.add(held)
            log.info("holds %d of the objects that %s offered", len(held), source.name)

    async def _copy_some(self, source: Member, queue: Iterator[str], held: list[str]) -> None:
        with contextlib.closing(Control()) as control, contextlib.suppress(VarnishUnreachable):
            for lookup in queue:
                url, *values = lookup.split("\t")
                if not source.connected or not self._sharded():
                    break
                if len(values) != len(RECENT_HEADERS) or not url.startswith("/"):
                    continue
                headers = {name: value for name, value in zip(RECENT_HEADERS, values, strict=True) if value != "-"}
                headers["shellac-source"] = source.name
                answer = await control.ask("warm", headers, url)
                if " storage.hot " in answer.header("shellac-answer"):  # a copy would not last in the small store
                    answer = await control.ask("warm", headers | {"shellac-replace": "true"}, url)
                if answer.header("X-HashTwo") or answer.header("shellac-answer").startswith("hit "):
                    held.append(lookup)
