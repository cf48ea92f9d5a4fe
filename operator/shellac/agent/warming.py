"""Keeps objects in the cache when their owner changes.

A pod that goes, or a pod's peers when it comes, give a list of recent lookups. The receiver runs each through its own
VCL, and for those that it now owns asks the giver for a cached copy, never the origin. Such a copy is checked against
invalidations like any other.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from _shellac_core.invalidation.dialects import split_url
from _shellac_core.invalidation.order import safe_url, wire_text
from _shellac_core.vcl.launch import RECENT_HEADERS
from _shellac_core.vcl.pools import is_generated

from .invalidation.applier import Applier
from .invalidation.frames import Frame
from .invalidation.members import Member, Members
from .invalidation.mesh import Mesh
from .settings import Settings
from .switchboard import Switchboard
from .tasks import spawn, until
from .varnish.admin import VarnishAway
from .varnish.control import Control
from .varnish.relay import fetch
from .varnish.tools import Tools

log = logging.getLogger(__name__)

_AT_ONCE = 4
_MOST_BYTES = 2 << 20


class Warming:
    def __init__(
        self, settings: Settings, members: Members, mesh: Mesh, tools: Tools, switchboard: Switchboard, applier: Applier
    ) -> None:
        self._settings = settings
        self._members = members
        self._mesh = mesh
        self._tools = tools
        self._switchboard = switchboard
        self._applier = applier
        mesh.services["recent"] = lambda _, frame, answer: _answer_with(self._tell_recent(), answer)
        mesh.services["handoff"] = lambda member, frame, answer: _answer_with(self._take_over(member, frame), answer)

    async def warm_up(self, spec: dict[str, Any]) -> None:
        """Before this pod is Ready."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(spec["warmup"]["timeout"]):
                if spec["warmup"]["fromPeers"] and self._sharded():
                    stamps = self._applier.stamps  # copies are only kept once the flush on joining is committed
                    await until(lambda: self._applier.stable_stamps >= stamps, 2)
                    for member in self._donors():
                        answer = await self._mesh.call(member, {"type": "recent"}, 15)
                        await self._copy(member, answer["lookups"] if answer else [])
                await self.fetch_all(spec["warmup"]["urls"])

    async def hand_off(self, timeout: float) -> None:
        if self._sharded() and (heirs := self._donors()):
            frame = {"type": "handoff", **await self._tell_recent(), "timeout": timeout}
            await asyncio.gather(*(self._mesh.call(member, frame, timeout) for member in heirs))

    async def fetch_all(self, urls: list[str]) -> list[int]:
        """Requests each as a client would, and gives the statuses (0: no answer). Raises Refusal for a bad URL."""
        targets = [(*split_url(safe_url(wire_text(url))), url.partition(":")[0]) for url in urls]
        limit = asyncio.Semaphore(_AT_ONCE)

        async def one(host: str, path: str, scheme: str) -> int:
            async with limit:
                return await fetch(host or self._settings.cache, path, scheme=scheme)

        return list(await asyncio.gather(*(one(*target) for target in targets)))

    def _sharded(self) -> bool:
        active = self._switchboard.active
        return bool(active and is_generated(active.choice.spec) and active.choice.spec["cluster"]["enabled"])

    def _donors(self) -> list[Member]:
        return [member for member in self._members.required if self._members.takes_requests(member.key)]

    async def _tell_recent(self) -> Frame:
        lookups, size = [], 0
        for lookup in await self._tools.recent():
            if (size := size + len(lookup)) > _MOST_BYTES:
                break
            lookups.append(lookup)
        return {"lookups": lookups}

    async def _take_over(self, giver: Member, frame: Frame) -> Frame:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(frame["timeout"]):
                await self._switchboard.follow()  # the giver has to be off the ring
                if (
                    self._sharded()
                    and (active := self._switchboard.active)
                    and active.choice.spec["warmup"]["fromPeers"]
                ):
                    await self._copy(giver, frame["lookups"])
        return {}

    async def _copy(self, giver: Member, lookups: Iterable[str]) -> None:
        queue = iter(lookups)
        copied = sum(await asyncio.gather(*(self._copy_some(giver, queue) for _ in range(_AT_ONCE))))
        log.info("copied %d objects from %s", copied, giver.name)

    async def _copy_some(self, giver: Member, queue: Iterator[str]) -> int:
        copied = 0
        with contextlib.closing(Control()) as control, contextlib.suppress(VarnishAway):
            for lookup in queue:
                url, *values = lookup.split("\t")
                if not giver.connected or not self._sharded():
                    break
                if len(values) != len(RECENT_HEADERS) or not url.startswith("/"):
                    continue
                headers = {name: value for name, value in zip(RECENT_HEADERS, values, strict=True) if value != "-"}
                headers["shellac-donor"] = giver.name
                answer = await control.ask("warm", headers, url)
                if " storage.hot " in answer.header("shellac-answer"):  # a copy would not last in the small store
                    answer = await control.ask("warm", headers | {"shellac-replace": "true"}, url)
                copied += bool(answer.header("X-HashTwo"))
        return copied


def _answer_with(work: Awaitable[Frame], answer: Callable[[Frame], None]) -> None:
    async def run() -> None:
        answer(await work)

    spawn(run())
