"""What a pod does between being told to stop and stopping."""

import asyncio
import logging
import time
from pathlib import Path

from _shellac.contracts import ports

from .varnish.tools import Tools

log = logging.getLogger(__name__)

_QUIET_SECONDS = 2.0
_ESTABLISHED = "01"


def unsent_bytes(listening: set[int]) -> list[int]:
    """For each connection that is open, or closed with a response still on its way.

    The containers of a pod share its network, so Varnish's connections are in the agent's table too.
    """
    found = []
    for table in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")):
        for line in table.read_text().splitlines()[1:] if table.exists() else ():
            _, local, _, state, queues, *_ = line.split()
            unsent = int(queues.partition(":")[0], 16)
            # A close that the client has not acknowledged counts as one byte.
            if int(local.rpartition(":")[2], 16) in listening and (state == _ESTABLISHED or unsent > 1):
                found.append(unsent)
    return found


async def wait_until_quiet(tools: Tools, other_ports: set[int], deadline: float) -> None:
    """Until no client is connected, or those that are have been idle for a while with nothing in flight."""
    listening = {ports.TRAFFIC, ports.PEER, *other_ports}
    seen, since = -1, time.monotonic()
    while connections := unsent_bytes(listening):
        if time.monotonic() > deadline:
            log.warning("spec.drain.timeout has passed with requests still under way")
            return
        if not (counters := await tools.counters()):
            return
        served = sum(counters.get(f"MAIN.{name}", 0) for name in ("cache_hit", "s_fetch", "s_pipe"))
        # The end of a slow download is in the kernel's buffers long after Varnish is done with it.
        in_flight = any(connections) or any(value for name, value in counters.items() if _is_live_pool(name))
        if served != seen:
            seen, since = served, time.monotonic()
        elif not in_flight and time.monotonic() - since > _QUIET_SECONDS:
            return
        await asyncio.sleep(0.2)


def _is_live_pool(name: str) -> bool:
    return name.startswith(("MEMPOOL.req", "MEMPOOL.busyobj")) and name.endswith(".live")
