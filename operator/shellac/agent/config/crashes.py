"""The times that varnishd has had to be started again in this pod."""

import contextlib
import json
import logging
import time

from _shellac.contracts.agent_status import CrashStatus

from ..settings import AGENT_DIR, replace_file

log = logging.getLogger(__name__)

_FILE = AGENT_DIR / "crashes.json"
_RECENT_SECONDS = 3600


def panicked(report: str) -> str:
    """Past its first lines, varnishd's report quotes requests."""
    return f"panicked: {' '.join(report.splitlines()[1:2])}"


class Crashes:
    """A file keeps them for the next agent."""

    def __init__(self) -> None:
        self._count, self._time, self._cause = 0, 0.0, ""
        with contextlib.suppress(FileNotFoundError, ValueError):
            self._count, self._time, self._cause = json.loads(_FILE.read_text())

    def note(self, panic: str) -> None:
        """`panic` is varnishd's report, if it made one."""
        self._cause = panicked(panic) if panic else "was killed, most likely for lack of memory"
        self._count, self._time = self._count + 1, time.time()
        log.error("varnishd %s", self._cause)
        replace_file(_FILE, json.dumps([self._count, self._time, self._cause]))

    def status(self) -> CrashStatus:
        return {"count": self._count, "recentCause": self._cause if self._time > time.time() - _RECENT_SECONDS else ""}
