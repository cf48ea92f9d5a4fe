"""Runs that overlap on a real API server, one request at a time, in an order and on a clock that a seed decides."""

import math
import threading
from dataclasses import dataclass, field

from _shellac.cluster.access.server import Access
from _shellac.cluster.connection import Cluster

REQUEST_SECONDS = 0.01


class Killed(BaseException):
    pass


@dataclass(eq=False)
class Run:
    name: str
    work: object  # is given a connection, and returns why it failed, if it did
    start: float = 0
    killed_at: float = math.inf  # the number of the write that it does not live to send
    stalls_at: float = math.inf  # that of the write that is held up for a long time
    failure: str = ""
    began: int = 0
    ended: float = math.inf
    writes: int = 0
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))

    @property
    def was_disturbed(self):
        return self.writes >= min(self.killed_at, self.stalls_at)


class Schedule:
    """Also stands in for the module `time`."""

    def __init__(self, kubeconfig, random):
        self._access, self._random = Access(kubeconfig=str(kubeconfig)), random
        self._now, self._steps, self._current = 0.0, 0, None
        self._due, self._yielded = {}, threading.Semaphore(0)

    def monotonic(self):
        return self._now

    def sleep(self, seconds):
        if not (run := self._current):
            self._now += seconds
            return
        self._due[run] = self._now + seconds
        self._yielded.release()
        run.turn.acquire()

    def play(self, runs):
        for run in runs:
            self._due[run] = self._now + run.start
            threading.Thread(target=self._live, args=(run,), daemon=True).start()
        while self._due:
            self._current = min(self._due, key=self._due.get)
            self._now, self._steps = self._due.pop(self._current), self._steps + 1
            self._current.turn.release()
            assert self._yielded.acquire(timeout=120)
        self._current = None

    def _live(self, run):
        run.turn.acquire()
        run.began = self._steps
        try:
            with self._connect(run) as api:
                run.failure = run.work(api)
        except BaseException as error:
            run.failure = repr(error)
        run.ended = self._steps
        self._yielded.release()

    def _connect(self, run):
        api = Cluster(self._access)
        send = api.send

        def in_turn(method, target, *rest):
            is_write = method != "GET" and "dryRun" not in target
            run.writes += is_write
            if run.writes >= run.killed_at:
                raise Killed
            is_stalled = is_write and run.writes == run.stalls_at
            self.sleep(30 if is_stalled else self._random.expovariate(1 / REQUEST_SECONDS))
            return send(method, target, *rest)

        api.send = in_turn
        return api
