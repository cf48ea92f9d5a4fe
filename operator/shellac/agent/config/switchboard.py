"""Switches compiled-in servers on and off, with no reload, also while another VCL is being compiled."""

import asyncio
import contextlib
import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from _shellac.vcl import PodState, RenderedVCL
from _shellac.vcl.pools import Pool, build_pools
from _shellac.vcl.quoting import without_comments

from ..varnish.admin import Admin, CommandFailed, VarnishUnreachable
from ..varnish.control import Control
from .configs import Choice
from .view import View

_BACKEND = re.compile(r'\bbackend\s+([\w-]+)\s*\{[^}]*?\.host\s*=\s*"\[?([^"\]]+)\]?"')


@dataclass
class Loaded:
    """A VCL in varnishd, or on its way there."""

    choice: Choice
    state: PodState
    rendered: RenderedVCL
    pools: list[Pool] | None  # None for the user's own VCL
    endpoints: frozenset[str]  # the addresses that were ready when it was rendered
    off: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self.state.vcl_name


class Switchboard:
    def __init__(self, view: View, admin: Admin, control: Control) -> None:
        self.active: Loaded | None = None
        self.coming: Loaded | None = None
        self.in_doubt = False  # a switch went unanswered, so only a reload can tell what is in the directors
        self._view = view
        self._admin = admin
        self._control = control
        self._lock = asyncio.Lock()
        self._sent: frozenset[str] = frozenset()

    async def follow(self) -> None:
        async with self._lock:
            active = self.active
            if active and active.pools is not None:
                with contextlib.suppress(VarnishUnreachable):
                    await self._switch(active)
        if active and active.pools is None:
            await self._mark_gone(active)

    async def take_over(self, loaded: Loaded, *, start: bool) -> None:
        async with self._lock:
            await self._admin.run("vcl.use", loaded.name)
            if start:
                await self._admin.discard_unused()  # one whose vcl_init fails would stop the child
                await self._admin.run("start")
            self.active, self.coming, self.in_doubt = loaded, None, False
            if loaded.pools is not None:
                await self._switch(loaded, is_new=True)

    async def _switch(self, active: Loaded, *, is_new: bool = False) -> None:
        off = listed = frozenset(self._off_in(active))
        if (coming := self.coming) and coming.pools is not None:
            own = {server.name for pool in active.pools or () for server in pool.servers}
            listed |= {coming.name, *(name for name in self._off_in(coming) if name not in own)}
        if listed == self._sent and not is_new:
            return
        changed = off ^ active.off
        pools = (pool.name for pool in active.pools or () if is_new or any(s.name in changed for s in pool.servers))
        headers = {"shellac-off": " ".join(listed), "shellac-pools": f"/{'/'.join(pools)}/"}
        try:
            answer = await self._control.ask("switch", headers | ({"shellac-new-vcl": "true"} if is_new else {}))
        except VarnishUnreachable:
            self.in_doubt = True
            raise
        self.in_doubt |= answer.status != 200
        self._sent, active.off = listed, off

    def _off_in(self, loaded: Loaded) -> Iterator[str]:
        wanted = build_pools(loaded.choice.spec, self._view.topology(loaded.choice))
        for compiled, pool in zip(loaded.pools or (), wanted, strict=True):
            names = {server.name for server in compiled.servers}
            on = {server.name for server in pool.servers if server.on}
            if on and not on & names and pool.backend:
                on = {server.name for server in pool.servers if server.stopgap} or _last_resort(compiled, loaded)
            yield from names - on

    async def _mark_gone(self, active: Loaded) -> None:
        """The user's VCL has to be rendered again; until it has been, its backends at lost addresses are sick."""
        ready = ready_addresses(self._view, active.choice)
        gone = active.endpoints - ready - active.off
        if not gone or ready - active.endpoints:  # with their successors not compiled in yet, they are all there is
            return
        active.off |= gone
        for name, address in declared_backends(active):
            if address in gone:
                with contextlib.suppress(CommandFailed, VarnishUnreachable):
                    await self._admin.run("backend.set_health", f"{active.name}.{name}", "sick")


def _last_resort(pool: Pool, loaded: Loaded) -> set[str]:
    """A host name's old addresses serve until the new are compiled in. A pod's may be another pod's by now."""
    return {server.name for server in pool.servers if server.is_external and server.name not in loaded.off}


def declared_backends(loaded: Loaded) -> list[tuple[str, str]]:
    """The names and addresses in the user's own VCL."""
    return _backends_in(loaded.rendered.text)


@functools.lru_cache(1)
def _backends_in(text: str) -> list[tuple[str, str]]:
    return _BACKEND.findall(without_comments(text))


def ready_addresses(view: View, choice: Choice) -> frozenset[str]:
    endpoints = (endpoint for group in view.groups(choice) for endpoint in group.endpoints)
    return frozenset(endpoint.address for endpoint in endpoints if endpoint.ready)
