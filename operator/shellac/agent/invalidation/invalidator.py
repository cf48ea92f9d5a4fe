"""Applies invalidations to this pod's Varnish, in order.

Each one gets a stamp and goes into the history, against which checker.py checks the objects that were being fetched
meanwhile. If anything fails, the whole cache is owed a flush,
which is made good before the next invalidation and before the lease is renewed.
"""

import asyncio
import contextlib
import itertools
import logging
import re
from collections import deque
from collections.abc import Awaitable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from _shellac.contracts.control import KEY_GROUPS
from _shellac.contracts.frames import GROUP_SEPARATOR, Batch
from _shellac.invalidation.bans import EVERYTHING
from _shellac.invalidation.keys import as_plain_bans

from ..mesh.local_cache import Done
from ..tasks import settle, spawn, woken
from ..telemetry.metrics import Metrics
from ..varnish.admin import Admin, CommandFailed, VarnishUnreachable
from ..varnish.control import REFUSED, Answer, Control
from ..varnish.flushes import Flush
from ..varnish.relay import relay
from .history import History, parts_of

log = logging.getLogger(__name__)

_HEADER_BYTES, _REQUEST_BYTES = 7000, 24_000
_CHUNK = re.compile(r"[^ ].{0,7000}(?= |$)|[^ ]+", re.DOTALL)
_RELAY_TIMEOUT = 3.0
_BANS_ARE_OLD_ENOUGH = 3.0  # past the default ban_lurker_age


@dataclass(slots=True)
class _Job:
    done: Done
    waiting: int = 1
    ok: bool = True
    refusal: str = ""
    removed: list[int] | None = None


class Invalidator:
    def __init__(self, control: Control, hooks: Control, admin: Admin, history: History, metrics: Metrics) -> None:
        self.has_shellac_vcl: bool | None = None  # whether the active VCL has shellac.vcl; None with no VCL
        self.owes_flush: Flush | None = None
        self.stable_stamps = 0  # how many stamps every pod is known to have passed
        self.history = history
        self.new_bans = asyncio.Event()
        self._metrics = metrics
        self._control = control
        self._hooks = hooks
        self._admin = admin
        self._jobs: deque[_Job] = deque()
        self._sent_stable = -1
        self._stable_timer: asyncio.TimerHandle | None = None

    @property
    def stamps(self) -> int:
        return self.history.stamps

    def apply(self, batch: Batch | None, done: Done) -> None:
        """With no batch, `done` is called once all earlier ones are applied."""
        job = _Job(done)
        self._jobs.append(job)
        if self.has_shellac_vcl is None:
            job.ok = False  # varnishd may still be serving under the lease of the agent before this one
        elif self.has_shellac_vcl:
            self._send_parts(batch, job)
        elif bans := [EVERYTHING] if self._take_flush() else list(_plain_bans(batch)) if batch else []:
            self._await(job, self._ban_by_admin(bans, job))
        if batch and EVERYTHING in batch.get("bans", ()):
            self._note_flush(Flush.REQUESTED)
        if self.has_shellac_vcl is not None and batch and "relayed" in batch:
            self._await(job, self._relay(batch["relayed"], job))
        self._finish(job)

    def flush(self, reason: Flush) -> None:
        self.owes_flush = self.owes_flush or reason
        self.apply(None, lambda *_: None)

    async def caught_up(self) -> bool:
        """Whether all that was handed in so far has been applied."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.apply(None, lambda ok, *_: settle(future, ok))
        return await future and not self.owes_flush

    def mark_stable(self, stamps: int) -> None:
        self.stable_stamps = stamps
        if not self._stable_timer:  # under load the next invalidation carries it
            self._stable_timer = asyncio.get_running_loop().call_later(0.005, self._send_stable)

    async def wake_lurker(self) -> None:
        """The ban lurker can sleep on after a burst, with the last bans left. Listing them wakes it."""
        while await woken(self.new_bans, None):
            await asyncio.sleep(_BANS_ARE_OLD_ENOUGH)
            with contextlib.suppress(CommandFailed, VarnishUnreachable):
                await self._admin.run("ban.list")

    async def write_lease(self, until: float, state: str) -> bool:
        if not await self.caught_up():
            return False
        if self.has_shellac_vcl:
            await self._control.ask("lease", {"shellac-until": f"{until:.3f}", "shellac-state": state})
        return self.has_shellac_vcl is not None

    async def read_state(self) -> str:
        return (await self._control.ask("lease", {})).header("shellac-answer") if self.has_shellac_vcl else ""

    def _take_flush(self) -> bool:
        reason, self.owes_flush = self.owes_flush, None
        if reason:
            self._note_flush(reason)
        return bool(reason)

    def _note_flush(self, reason: Flush) -> None:
        is_routine = reason in (Flush.REQUESTED, Flush.STARTED, Flush.JOINED)
        log.log(logging.INFO if is_routine else logging.WARNING, "emptying the cache: %s", reason.value)
        self._metrics.flushes[reason.name.lower()] += 1

    def _send_parts(self, batch: Batch | None, job: _Job) -> None:
        if self._take_flush():
            self._sent_stable = -1
            self.history.add_unknown()
            self._send(job, f"shellac-ban: {EVERYTHING}\r\n")
        if not batch:
            return
        hard, soft, bans = batch["keys"], batch["soft"], batch.get("bans", [])
        if "relayed" in batch:
            self.history.add_unknown()
            self._send(job, "")
        self.history.add(*parts_of(batch))
        job.removed = []
        self._send_keys(job, job.removed, "hard", hard)
        self._send_keys(job, job.removed, "soft", soft)
        for ban in bans:
            self._send(job, f"shellac-ban: {ban}\r\n")
            self.new_bans.set()
        if purged := batch.get("purged"):
            self._await(job, self._run_hooks(purged))

    async def _run_hooks(self, urls: Iterable[tuple[str, str]]) -> None:
        """After the keys, which could not count an object that the way to vcl_purge has removed."""
        await self._control.ask("apply", {})
        await asyncio.gather(*(self._hooks.ask("purge", {"Host": host}, url, "PURGE") for host, url in urls))

    def _send_keys(self, job: _Job, removed: list[int], kind: str, text: str) -> None:
        """Adds a count to `removed` for each group. A large one takes several headers."""
        headers = ""
        groups: list[int] = []
        for group in text.split(GROUP_SEPARATOR) if text else ():
            for chunk in _CHUNK.findall(group) if len(group) > _HEADER_BYTES else (group,):
                if len(groups) == KEY_GROUPS or len(headers) > _REQUEST_BYTES:
                    self._send(job, headers, groups)
                    headers, groups = "", []
                headers += f"shellac-{kind}-{len(groups)}: {chunk}\r\n"
                groups.append(len(removed))
            removed.append(0)
        if groups:
            self._send(job, headers, groups)

    def _send(self, job: _Job, headers: str, groups: Sequence[int] = ()) -> None:
        job.waiting += 1
        request = self._request(f"{headers}shellac-stamp: {self.history.stamp()}\r\n")
        self._control.send(request, partial(self._answered, job, groups))

    def _request(self, headers: str) -> bytes:
        if self._sent_stable != self.stable_stamps:
            self._sent_stable = self.stable_stamps
            headers += f"shellac-stable: {self.history.stamp(self.stable_stamps)}\r\n"
        return f"HEAD / HTTP/1.1\r\nHost: shellac\r\nshellac-do: apply\r\n{headers}\r\n".encode("latin-1")

    def _send_stable(self) -> None:
        self._stable_timer = None
        if self.has_shellac_vcl and self._sent_stable != self.stable_stamps:
            self._control.send(self._request(""), lambda _: None)

    def _answered(self, job: _Job, groups: Sequence[int], answer: Answer) -> None:
        if answer.status == 200 and job.removed:
            for group, count in zip(groups, answer.header("shellac-answer").split(), strict=False):
                job.removed[group] += int(count)
        elif answer.status != 200:
            self.owes_flush, job.removed = self.owes_flush or Flush.INVALIDATION_FAILED, None
            job.ok &= answer.status == REFUSED  # with no child there is no cache
        self._finish(job)

    def _await(self, job: _Job, work: Awaitable[object]) -> None:
        async def finish() -> None:
            try:
                await work
            except VarnishUnreachable:
                job.refusal = job.refusal or "varnishd did not answer"
            finally:
                self._finish(job)

        job.waiting += 1
        spawn(finish())

    def _finish(self, job: _Job) -> None:
        job.waiting -= 1
        while self._jobs and not self._jobs[0].waiting:
            finished = self._jobs.popleft()
            finished.done(finished.ok, finished.refusal, finished.removed)

    async def _relay(self, request: str, job: _Job) -> None:
        status = await relay(request, _RELAY_TIMEOUT)
        if not (200 <= status < 400 or status == 404):  # 404 is how some VCL says "was not cached"
            job.refusal = f"the VCL answered {status}" if status else "the VCL did not answer in time"

    async def _ban_by_admin(self, bans: list[str], job: _Job) -> None:
        try:
            for ban in bans:
                await self._admin.ban(ban)
        except (CommandFailed, VarnishUnreachable):
            self.owes_flush, job.ok = Flush.INVALIDATION_FAILED, False


def _plain_bans(batch: Batch) -> Iterator[str]:
    keys = f"{batch['keys']} {batch['soft']}".split(" ")
    return itertools.chain(as_plain_bans(filter(None, keys)), batch.get("bans", ()))
