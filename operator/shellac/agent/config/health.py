"""Why varnishd gets nothing from an endpoint that Kubernetes calls ready: its probes, and its counters of fetches."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping

from _shellac.contracts.topology import Endpoint
from _shellac.vcl.pools import server_name

from ..varnish.admin import Admin, VarnishUnreachable
from ..varnish.tools import Tools
from .switchboard import Loaded, Switchboard, declared_backends

_LOOK_EVERY = 1.0
_REMEMBERED_SECONDS = 120  # With no more fetches nobody can tell, and no visitor gets an error.
_CAUSES = {
    "fail_econnrefused": "refuses connections",
    "fail_etimedout": "does not accept connections in time",
    "fail": "cannot be reached",
    "req": "does not answer",
}


def failure(before: Mapping[str, int], after: Mapping[str, int], server: str) -> str | None:
    """Between two readings: why its fetches failed, "" if one succeeded, and None if there were none."""

    def has_risen(counter: str) -> bool:
        return after.get(f"VBE.{server}.{counter}", 0) > before.get(f"VBE.{server}.{counter}", 0)

    return (
        ""
        if has_risen("beresp_hdrbytes")
        else next((cause for name, cause in _CAUSES.items() if has_risen(name)), None)
    )


class Health:
    def __init__(self, switchboard: Switchboard, admin: Admin, tools: Tools, failed_fetches: Callable[[], int]) -> None:
        self._switchboard, self._admin, self._tools, self._failed_fetches = switchboard, admin, tools, failed_fetches
        self._sick: set[str] = set()
        self._failing: dict[str, tuple[str, float]] = {}
        self._counters: dict[str, int] = {}
        self._failed = 0

    def trouble(self, backend: str, endpoint: Endpoint) -> str:
        if not (active := self._switchboard.active) or not (self._sick or self._failing):
            return ""
        servers = [server_name(backend, endpoint.address, endpoint.port)]
        if active.pools is None:
            servers = [name for name, address in declared_backends(active) if address == endpoint.address]
        causes = ["fails its probe" if name in self._sick else self._failing.get(name, ("",))[0] for name in servers]
        return f"port {endpoint.port} {causes[0]}" if causes and all(causes) else ""

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            with contextlib.suppress(VarnishUnreachable):
                if active := self._switchboard.active:
                    await self._look(active)

    async def _look(self, active: Loaded) -> None:
        probes = await self._admin.health(active.name) if ".probe" in active.rendered.text else {}
        self._sick = {name for name, is_healthy in probes.items() if not is_healthy}
        before, self._failed = self._failed, self._failed_fetches()
        # Counters cost a process, so they are read only while fetches fail.
        if before == self._failed and not self._failing:
            return
        counters, now, prefix = await self._tools.counters(), time.monotonic(), f"VBE.{active.name}."
        counters = {name: value for name, value in counters.items() if name.startswith(prefix)}
        for server in (name.removeprefix(prefix).removesuffix(".req") for name in counters if name.endswith(".req")):
            if (cause := failure(self._counters, counters, f"{active.name}.{server}")) == "":
                self._failing.pop(server, None)
            elif cause and before != self._failed:
                self._failing[server] = cause, now + _REMEMBERED_SECONDS
        self._failing, self._counters = {name: each for name, each in self._failing.items() if each[1] > now}, counters
