"""An event loop on a fake clock, which jumps to the next timer whenever nothing else is left to do."""

import asyncio
import selectors
import time
from unittest import mock


class _Jumping(selectors.DefaultSelector):
    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and no timer is set"
        # The microsecond stands for the time that the work took, so that no wait for a deadline is endless.
        self.now += timeout + 1e-6
        return super().select(0)


def run_in_fake_time(work):
    selector = _Jumping()
    with (
        mock.patch.object(time, "monotonic", lambda: selector.now),
        asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner,
    ):
        return runner.run(work)
