"""The one reader of Varnish's log.

In the `varnish` container, varnishlog picks out the lines that the VCL writes for the agent and the errors of fetches.
It writes them to a named pipe that it holds open, so they wait there, and then in the log, while no agent runs. The
reader takes a bounded share of the agent's time. If that is too little, the log overruns, which is counted.
"""

import asyncio
import contextlib
import fcntl
import os
import time
from collections.abc import Callable

from _shellac.contracts import layout

from ..settings import VARNISH_DIR
from ..tasks import readable, until

_PIPE_BYTES = 1 << 20
_READ_BYTES = 1 << 18  # a few milliseconds of work
_SHORTEST_PAUSE = 0.02
_PAUSE_PER_WORK = 4  # So the reader takes a fifth of the event loop at most.


async def follow_log(*consumers: Callable[[str], None]) -> None:
    """Gives each consumer many whole lines at a time."""
    path, rest = VARNISH_DIR / layout.LOG_PIPE, ""
    await until(path.exists, float("inf"), 0.1)
    # While the other container restarts, reads come back empty. The next one writes to the same pipe.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        while True:
            await readable(pipe.fileno())
            started = time.thread_time()
            lines, end, rest = (rest + (pipe.read(_READ_BYTES) or b"").decode("latin-1")).rpartition("\n")
            for consume in consumers:
                consume(lines + end)
            await asyncio.sleep(max(_SHORTEST_PAUSE, _PAUSE_PER_WORK * (time.thread_time() - started)))
