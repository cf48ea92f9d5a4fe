"""The queue: whatever waits for the same playbook when a worker comes free goes into one run.

Nothing waits for a batch to fill, so a lone change starts at once and batches grow only under load. A result is
passed on as soon as it is written, unless the administrator's tasks follow. A run that stalls gives up its worker; if
others wait behind the slow resource, the run is ended, they go back to the head of the queue, and the slow one runs
alone. A crash is treated alike.

A namespace stands for a team. One with much to do gets runs of its own, goes after those that have nothing under way,
and cannot take all the workers: if it has them, one more run starts for the others.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from _shellac.contracts.run_result import RunResult

from ...kube.client import Body
from .. import metrics
from .runner import BatchRun, Entrypoint, Workers

log = logging.getLogger(__name__)

STALLED_RUNS = 8
_STALL_SECONDS = 5.0
_OVERLOAD_SECONDS = 30.0
_POLL_SECONDS = 0.1
_FEW = 2  # So few slow resources cannot hold up a run that they share.


@dataclass(eq=False)
class WorkItem:
    entrypoint: Entrypoint
    # Gives the resource as it is when the run starts, or None if the run is no longer wanted.
    fetch: Callable[[], Body | None]
    alone: bool = False
    team: str = ""
    resource: Body = field(default_factory=dict)
    queued: float = field(default_factory=time.monotonic)
    started: float = 0.0
    # The run itself failed over this resource, so that only the shim can tell the user.
    broke_run: bool = False
    # None if the item was withdrawn.
    done: asyncio.Future[RunResult | None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    @property
    def uid(self) -> str:
        return self.resource["metadata"]["uid"]

    def finish(self, result: RunResult | None) -> None:
        if not self.done.done():
            self.done.set_result(result)

    def finish_from(self, run: BatchRun, failure: str = "") -> None:
        try:
            result = run.result(self.uid) or RunResult()
        except ValueError as error:
            result, failure = RunResult(), f"the playbook's result cannot be read: {error}"
        self.broke_run = bool(failure)
        self.finish(replace(result, error=failure, retry=True) if failure else result)


class Batches:
    def __init__(self, workers: Workers, count: int, size: int, may_run: Callable[[], bool]) -> None:
        self._workers, self._count, self._size, self._may_run = workers, count, size, may_run
        self._waiting: list[WorkItem] = []
        self._runs: dict[BatchRun, set[str]] = {}  # with their teams
        self._stalled: set[BatchRun] = set()
        self._wake = asyncio.Event()
        self._stopping = self._observed_last = False
        metrics.QUEUE_LENGTH.set_function(lambda: len(self._waiting))

    async def submit(self, item: WorkItem) -> RunResult | None:
        self._waiting.append(item)
        self._wake.set()
        return await item.done

    def withdraw_unwanted(self) -> None:
        for item in self._waiting:
            if item.fetch() is None:
                item.finish(None)
        self._waiting = [item for item in self._waiting if not item.done.done()]

    async def dispatch_forever(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                await self._wake.wait()
                self._wake.clear()
                while (eligible := self._eligible()) and not self._stopping:
                    if items := self._take(eligible):
                        run = BatchRun(self._workers, items[0].entrypoint, [item.resource for item in items])
                        metrics.RUNS.labels("observer" if items[0].entrypoint.is_observer else "playbook").inc()
                        self._runs[run] = {item.team for item in items}
                        group.create_task(self._follow(run, items))

    async def drain(self, seconds: float) -> None:
        """Start no more runs, and give those under way a little time."""
        self._stopping = True
        if self._runs:
            await asyncio.wait([run.outcome for run in self._runs], timeout=seconds)

    def _eligible(self) -> list[WorkItem]:
        """Those that a run may start with now."""
        working = [teams for run, teams in self._runs.items() if run not in self._stalled]
        at_work = set().union(*working)
        idle = [item for item in self._waiting if item.team not in at_work]
        if len(working) < self._count:
            return idle or self._waiting
        return idle if len(at_work) == 1 else []

    def _take(self, eligible: list[WorkItem]) -> list[WorkItem]:
        # A change goes ahead of a look at a status. Looks that have waited long get every other run.
        overdue = -math.inf if self._observed_last else time.monotonic() - _STALL_SECONDS
        first = min(eligible, key=lambda item: item.entrypoint.is_observer and item.queued > overdue)
        fitting = [item for item in self._waiting if item.entrypoint == first.entrypoint and not item.alone]
        counts, at_work = Counter(item.team for item in fitting), set().union(*self._runs.values())
        modest = {team for team, count in counts.items() if count <= _FEW} - at_work
        fitting = [item for item in fitting if item.team in (modest if first.team in modest else {first.team})]
        taken = [first] if first.alone else fitting[: self._size]
        self._observed_last, leaving = first.entrypoint.is_observer, set(taken)
        self._waiting = [item for item in self._waiting if item not in leaving]
        for item in taken:
            if resource := item.fetch():
                item.resource, item.started = resource, time.monotonic()
            else:
                item.finish(None)
        return [item for item in taken if not item.done.done()]

    async def _follow(self, run: BatchRun, items: list[WorkItem]) -> None:
        try:
            progress, ended, unreported = time.monotonic(), False, items
            begun: set[WorkItem] = set()
            while not run.outcome.done():
                await asyncio.wait([run.outcome], timeout=_POLL_SECONDS)
                if reported := [item for item in unreported if run.has_result(item.uid)]:
                    unreported, progress = [item for item in unreported if item not in reported], time.monotonic()
                    for item in () if run.has_post_tasks else reported:
                        item.finish_from(run)
                # On a busy machine Ansible's start can take seconds, which are not the first resource's fault.
                if started := {item for item in unreported if item not in begun and run.has_begun(item.uid)}:
                    begun, progress = begun | started, time.monotonic()
                at_work = len(begun.intersection(unreported))
                stalled = time.monotonic() - progress > _patience(run.size, at_work)
                if not self._may_run() or (stalled and len(unreported) > max(at_work, 1)):
                    ended = True
                    run.end()
                elif not stalled:
                    self._stalled.discard(run)
                elif len(self._stalled) < STALLED_RUNS:
                    self._stalled.add(run)
                    self._wake.set()
            self._settle(run, [item for item in items if not item.done.done()], run.outcome.result(), ended)
        finally:
            run.clean()
            del self._runs[run]
            self._stalled.discard(run)
            self._wake.set()

    def _settle(self, run: BatchRun, items: list[WorkItem], failure: str, ended: bool) -> None:
        """Decide on the resources that are still open when their run is over."""
        unreported = [item for item in items if not run.has_result(item.uid)]
        if not run.has_post_tasks:
            for item in set(items) - set(unreported):
                item.finish_from(run)
            if failure and not unreported and not ended:
                log.warning("a run failed after it had reported on every resource: %s", failure)
            items = unreported
        if not failure:
            for item in items:
                item.finish_from(run)
        elif len(items) == 1 and not ended and (run.size == 1 or run.has_begun(items[0].uid)):
            items[0].finish_from(run, failure)
        else:
            suspects = [item for item in unreported if run.has_begun(item.uid)] or items
            for item in suspects:
                item.alone = item.alone or self._may_run()
            self._waiting[:0] = sorted(items, key=lambda item: item.alone)


def _patience(size: int, at_work: int) -> float:
    """Seconds of silence until a run counts as stalled.

    With no resource begun, or with several that are all slow, the machine or the API server is the likely cause.
    Splitting the batch or starting another run would add to their load, and so make the next run look stalled too.
    """
    return _STALL_SECONDS if size == 1 or at_work == 1 else _OVERLOAD_SECONDS
