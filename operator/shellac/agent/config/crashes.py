"""The times that varnishd has had to be started again in this pod, and whether a new config is to blame."""

from __future__ import annotations

import contextlib
import json
import logging
import time
from collections.abc import Callable

from _shellac.contracts.agent_status import CrashStatus
from _shellac.vcl.errors import CRASHED, GENERATED, VCLError

from ..settings import AGENT_DIR, replace_file
from .configs import Choice

log = logging.getLogger(__name__)

_FILE = AGENT_DIR / "crashes.json"
_RECENT_SECONDS = 3600
_PROBATION_SECONDS = 300


def _panicked(report: str) -> str:
    """Past its first lines, varnishd's report quotes requests."""
    return f"panicked: {' '.join(report.splitlines()[1:2])}"


class Probation:
    """A config that has just replaced another is blamed for a panic. It is not run again unless it is pushed."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._change: tuple[Choice, Choice] | None = None
        self._until = 0.0
        self._blamed: tuple[Choice, str] | None = None

    def begin(self, old: Choice | None, new: Choice) -> None:
        """Other endpoints or certificates make no config new, and neither does a step back."""
        if self._change and _are_alike(self._change[0], new):
            self._change = None
        elif old and not _are_alike(old, new):
            self._change, self._until = (old, new), self._clock() + _PROBATION_SECONDS

    def fail(self, panic: str) -> Choice | None:
        """Gives the config to return to, if one is to blame."""
        if not self._change or self._clock() > self._until:
            return None
        (old, new), self._change = self._change, None
        self._blamed = new, f"{CRASHED}, and was taken back. It {_panicked(panic)}"
        return old

    def check(self, choice: Choice) -> None:
        if self._blamed and _are_alike(self._blamed[0], choice):
            raise VCLError(GENERATED, 0, self._blamed[1])

    def pardon(self, choice: Choice) -> None:
        if self._blamed and _are_alike(self._blamed[0], choice):
            self._blamed = None


def _are_alike(one: Choice, other: Choice) -> bool:
    return (one.config, one.values, one.secrets) == (other.config, other.values, other.secrets)


class Crashes:
    """A file keeps them for the next agent."""

    def __init__(self) -> None:
        self._count, self._time, self._cause = 0, 0.0, ""
        with contextlib.suppress(FileNotFoundError, ValueError):
            self._count, self._time, self._cause = json.loads(_FILE.read_text())

    def note(self, panic: str) -> None:
        """`panic` is varnishd's report, if it made one."""
        self._cause = _panicked(panic) if panic else "was killed, most likely for lack of memory"
        self._count, self._time = self._count + 1, time.time()
        log.error("varnishd %s", self._cause)
        replace_file(_FILE, json.dumps([self._count, self._time, self._cause]))

    def status(self) -> CrashStatus:
        return {"count": self._count, "recentCause": self._cause if self._time > time.time() - _RECENT_SECONDS else ""}
