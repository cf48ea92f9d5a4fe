"""The queue: whatever waits for the same playbook when a worker comes free goes into one run.

Nothing waits for a batch to fill, so a lone change starts at once and batches grow only under load. A result is
passed on as soon as it is written. A run that stalls gives up its worker; if others wait behind the slow resource,
the run is ended, they go back to the head of the queue, and the slow one runs alone. A crash is treated alike.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from ..kube.client import Body
from . import metrics
from .runner import Result, Run, Target, Workers

STALLED_RUNS = 8
_STALL_SECONDS = 5.0
_SILENT_START_SECONDS = 30.0
_POLL_SECONDS = 0.1


@dataclass(eq=False)
class Job:
    target: Target
    # Gives the resource as it is when the run starts, or None if the run is no longer wanted.
    fetch: Callable[[], Body | None]
    alone: bool = False
    resource: Body = field(default_factory=dict)
    queued: float = field(default_factory=time.monotonic)
    started: float = 0.0
    # None if the job was withdrawn.
    done: asyncio.Future[Result | None] = field(default_factory=lambda: asyncio.get_running_loop().create_future())

    @property
    def uid(self) -> str:
        return self.resource["metadata"]["uid"]

    def finish(self, result: Result | None) -> None:
        if not self.done.done():
            self.done.set_result(result)


class Batches:
    def __init__(self, workers: Workers, count: int, size: int, may_run: Callable[[], bool]) -> None:
        self._workers, self._count, self._size, self._may_run = workers, count, size, may_run
        self._waiting: list[Job] = []
        self._runs: set[Run] = set()
        self._stalled: set[Run] = set()
        self._wake = asyncio.Event()
        self._stopping = False
        metrics.QUEUE_LENGTH.set_function(lambda: len(self._waiting))

    async def submit(self, job: Job) -> Result | None:
        self._waiting.append(job)
        self._wake.set()
        return await job.done

    def withdraw_unwanted(self) -> None:
        for job in self._waiting:
            if job.fetch() is None:
                job.finish(None)
        self._waiting = [job for job in self._waiting if not job.done.done()]

    async def dispatch_forever(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                await self._wake.wait()
                self._wake.clear()
                while self._waiting and len(self._runs - self._stalled) < self._count and not self._stopping:
                    if jobs := self._take():
                        run = Run(self._workers, jobs[0].target, [job.resource for job in jobs])
                        metrics.RUNS.labels("observer" if jobs[0].target.is_observer else "playbook").inc()
                        self._runs.add(run)
                        group.create_task(self._follow(run, jobs))

    async def drain(self, seconds: float) -> None:
        """Start no more runs, and give those under way a little time."""
        self._stopping = True
        if self._runs:
            await asyncio.wait([run.outcome for run in self._runs], timeout=seconds)

    def _take(self) -> list[Job]:
        # A change goes ahead of a look at a status, unless that has waited long.
        overdue = time.monotonic() - _STALL_SECONDS
        first = min(self._waiting, key=lambda job: job.target.is_observer and job.queued > overdue)
        fitting = [job for job in self._waiting if job.target == first.target and not job.alone]
        taken = [first] if first.alone else fitting[: self._size]
        self._waiting = [job for job in self._waiting if job not in taken]
        for job in taken:
            if resource := job.fetch():
                job.resource, job.started = resource, time.monotonic()
            else:
                job.finish(None)
        return [job for job in taken if not job.done.done()]

    async def _follow(self, run: Run, jobs: list[Job]) -> None:
        try:
            progress, ended = time.monotonic(), False
            while not run.outcome.done():
                await asyncio.wait([run.outcome], timeout=_POLL_SECONDS)
                if len(left := _pass_on_results(run, jobs)) < len(jobs):
                    jobs, progress = left, time.monotonic()
                silence = time.monotonic() - progress
                stalled = silence > _STALL_SECONDS
                if not self._may_run() or (stalled and _keeps_others_waiting(run, jobs, silence)):
                    ended = True
                    run.end()
                elif stalled and len(self._stalled) < STALLED_RUNS:
                    self._stalled.add(run)
                    self._wake.set()
            self._settle(run, _pass_on_results(run, jobs), run.outcome.result(), ended)
        finally:
            run.clean()
            self._runs.discard(run)
            self._stalled.discard(run)
            self._wake.set()

    def _settle(self, run: Run, jobs: list[Job], failure: str, ended: bool) -> None:
        """Decide on the resources that the run said nothing about."""
        if not failure:
            for job in jobs:
                job.finish(Result())
        elif len(jobs) == 1 and not ended and (run.size == 1 or run.has_begun(jobs[0].uid)):
            jobs[0].finish(Result(error=failure, reported=False))
        else:
            suspects = [job for job in jobs if run.has_begun(job.uid)] or jobs
            for job in suspects:
                job.alone = job.alone or self._may_run()
            self._waiting[:0] = sorted(jobs, key=lambda job: job.alone)


def _keeps_others_waiting(run: Run, jobs: list[Job], silence: float) -> bool:
    begun = sum(run.has_begun(job.uid) for job in jobs)
    # With none begun there is no one to blame, and splitting the batch would only add to a busy machine's load.
    return begun < len(jobs) and len(jobs) > 1 and (begun > 0 or silence > _SILENT_START_SECONDS)


def _pass_on_results(run: Run, jobs: list[Job]) -> list[Job]:
    """Return the jobs that still have no result."""
    left = []
    for job in jobs:
        if result := run.result(job.uid):
            job.finish(result)
        else:
            left.append(job)
    return left
