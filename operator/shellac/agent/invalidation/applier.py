"""Applies invalidations to this pod's Varnish, in order.

Each one also goes into a short log inside Varnish, between stamps. A fetch notes the stamp as it starts, and the VCL
drops its object if the log names one of its keys after that stamp. If anything fails, the whole cache is owed a flush,
which is made good before the next invalidation and before the lease is renewed.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import re
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from _shellac.invalidation.bans import EVERYTHING
from _shellac.invalidation.keys import as_plain_bans

from ..tasks import settle, spawn, woken
from ..varnish.admin import Admin, CommandFailed, VarnishAway
from ..varnish.control import REFUSED, Answer, Control
from ..varnish.relay import relay

# origin, seq, time; and any of keys, soft (text set apart by spaces), bans, relayed, purged ([host, url] for vcl_purge)
Batch = dict[str, Any]
Done = Callable[[bool, str], None]  # whether the cache is right now, and what the user's VCL refused

_LOG_BYTES = 12_000
_CHUNK = re.compile(r"[^ ].{0,7000}(?= |$)|[^ ]+", re.DOTALL)
_RELAY_TIMEOUT = 3.0
_BANS_ARE_OLD_ENOUGH = 3.0  # past the default ban_lurker_age


@dataclass(slots=True)
class _Job:
    done: Done
    waiting: int = 1
    ok: bool = True
    refusal: str = ""


class Applier:
    def __init__(self, control: Control, hooks: Control, admin: Admin) -> None:
        self.hooked: bool | None = None  # whether the active VCL has shellac.vcl; None with no VCL
        self.owes_flush = False
        self.stable_stamps = 0  # how many stamps every pod is known to have passed
        self.stamps = 0
        self._control = control
        self._hooks = hooks
        self._admin = admin
        self._jobs: deque[_Job] = deque()
        self._prefix = f"#{secrets.token_hex(3)}-"
        self._log: deque[tuple[int, int]] = deque()  # stamp, and the bytes logged up to it
        self._logged = 0
        self._new_bans = asyncio.Event()
        self._sent_stable = -1
        self._stable_timer: asyncio.TimerHandle | None = None

    def apply(self, batch: Batch, done: Done) -> None:
        job = _Job(done)
        self._jobs.append(job)
        if self.hooked is None:
            job.ok = False  # varnishd may still be serving under the lease of the agent before this one
        elif self.hooked:
            self._send_parts(batch, job)
        elif bans := [EVERYTHING] * self.owes_flush + list(_plain_bans(batch)):
            self.owes_flush = False
            self._await(job, self._ban_by_admin(bans, job))
        if self.hooked is not None and "relayed" in batch:
            self._await(job, self._relay(batch["relayed"], job))
        self._finish(job)

    def flush(self) -> None:
        self.owes_flush = True
        self.apply({}, lambda *_: None)

    async def caught_up(self) -> bool:
        """Whether all that was handed in so far has been applied."""
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self.apply({}, lambda ok, _: settle(future, ok))
        return await future and not self.owes_flush

    def mark_stable(self, stamps: int) -> None:
        self.stable_stamps = stamps
        if not self._stable_timer:  # under load the next invalidation carries it
            self._stable_timer = asyncio.get_running_loop().call_later(0.005, self._send_stable)

    async def wake_lurker(self) -> None:
        """Varnish 7.1's ban lurker can sleep on after a burst, with the last bans left. Listing them wakes it."""
        while await woken(self._new_bans, None):
            await asyncio.sleep(_BANS_ARE_OLD_ENOUGH)
            with contextlib.suppress(CommandFailed, VarnishAway):
                await self._admin.run("ban.list")

    async def write_lease(self, until: float, state: str) -> bool:
        if not await self.caught_up():
            return False
        if self.hooked:
            await self._control.ask("lease", {"shellac-until": f"{until:.3f}", "shellac-state": state})
        return self.hooked is not None

    async def read_state(self) -> str:
        return (await self._control.ask("lease", {})).header("shellac-answer") if self.hooked else ""

    def _send_parts(self, batch: Batch, job: _Job) -> None:
        if self.owes_flush:
            self.owes_flush, self._sent_stable = False, -1
            self._log.clear()
            self._send(job, f"shellac-ban: {EVERYTHING}\r\n", "* ")
        for field in ("keys", "soft"):
            text = batch.get(field, "")
            for chunk in _CHUNK.findall(text) if len(text) > 7000 else [text] * bool(text):
                self._send(job, f"shellac-{field}: {chunk}\r\n")
        # "*" in the log stands for keys that cannot be told.
        for ban in batch.get("bans", ()):
            self._send(job, f"shellac-ban: {ban}\r\n", "* ")
            self._new_bans.set()
        if "relayed" in batch:
            self._send(job, "", "* ")
        for host, url in batch.get("purged", ()):
            self._await(job, self._hooks.ask("purge", {"Host": host}, url, "PURGE"))

    def _send(self, job: _Job, headers: str, wildcard: str = "") -> None:
        log = self._log
        while len(log) > 1 and self._logged - log[0][1] > _LOG_BYTES:
            log.popleft()
        keep = log[0][0] if log else "none"
        self.stamps += 1
        self._logged += (0 if wildcard else len(headers)) + 16
        log.append((self.stamps, self._logged))
        stamps = f"shellac-keep: {self._prefix}{keep}\r\nshellac-stamp: {wildcard}{self._prefix}{self.stamps}\r\n"
        job.waiting += 1
        self._control.send(self._request(headers + stamps), partial(self._answered, job))

    def _request(self, headers: str) -> bytes:
        if self._sent_stable != self.stable_stamps:
            self._sent_stable = self.stable_stamps
            headers += f"shellac-stable: {self._prefix}{self.stable_stamps}\r\n"
        return f"HEAD / HTTP/1.1\r\nHost: shellac\r\nshellac-do: apply\r\n{headers}\r\n".encode("latin-1")

    def _send_stable(self) -> None:
        self._stable_timer = None
        if self.hooked and self._sent_stable != self.stable_stamps:
            self._control.send(self._request(""), lambda _: None)

    def _answered(self, job: _Job, answer: Answer) -> None:
        if answer.status != 200:
            self.owes_flush = True
            job.ok &= answer.status == REFUSED  # with no child there is no cache
        self._finish(job)

    def _await(self, job: _Job, work: Awaitable[object]) -> None:
        async def finish() -> None:
            try:
                await work
            except VarnishAway:
                job.refusal = job.refusal or "varnishd did not answer"
            finally:
                self._finish(job)

        job.waiting += 1
        spawn(finish())

    def _finish(self, job: _Job) -> None:
        job.waiting -= 1
        while self._jobs and not self._jobs[0].waiting:
            finished = self._jobs.popleft()
            finished.done(finished.ok, finished.refusal)

    async def _relay(self, request: str, job: _Job) -> None:
        status = await relay(request, _RELAY_TIMEOUT)
        if not (200 <= status < 400 or status == 404):  # 404 is how some VCL says "was not cached"
            job.refusal = f"the VCL answered {status}" if status else "the VCL did not answer in time"

    async def _ban_by_admin(self, bans: list[str], job: _Job) -> None:
        try:
            for ban in bans:
                await self._admin.ban(ban)
        except (CommandFailed, VarnishAway):
            self.owes_flush, job.ok = True, False


def _plain_bans(batch: Batch) -> Iterator[str]:
    keys = f"{batch.get('keys', '')} {batch.get('soft', '')}".split(" ")
    return itertools.chain(as_plain_bans(filter(None, keys)), batch.get("bans", ()))
