"""Sends the invalidations that this pod takes to every pod, and says when they are safe.

Those that arrive together travel as one batch. A batch is safe when every pod has acknowledged it; or when those that
have not are no majority, the fence is raised, and their leases have had time to run out.
"""

import asyncio
import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from _shellac.contracts.frames import GROUP_SEPARATOR, Ack, Batch, Extras, encode

from ...kube.client import ApiError
from ..tasks import keep_running, spawn
from ..telemetry.metrics import Metrics
from . import timing
from .fence import Fence
from .journal import Journal
from .members import Member, Members
from .mesh import Mesh

MOST_PENDING = 10_000
_MOST_PENDING_BYTES = 8 << 20
_BATCH_BYTES = 256 << 10
_GATHER_SECONDS = 0.005
_WAITED_OUT = "it did not answer; it passes to the origin until it has caught up"
_UNREACHED = "it did not answer, and may go on serving from its cache"


@dataclass(frozen=True)
class DeliveryReport:
    results: tuple[dict[str, Any], ...]
    caveat: str = ""  # why there is no guarantee although every pod answered
    removed: int | None = None  # objects on all pods together, where Varnish can tell
    notes: tuple[str, ...] = ()
    found: bool = False  # whether any pod that answered had such an object

    @cached_property
    def reply(self) -> dict[str, Any]:
        succeeded = sum("error" not in result for result in self.results)
        complete = succeeded == len(self.results) and not self.caveat
        status = "ok" if complete else "partial" if succeeded else "failed"
        reply = {"status": status, "total": len(self.results), "succeeded": succeeded, "results": list(self.results)}
        counts = dict.fromkeys(("removed", "objectsPurged"), self.removed)  # The second is cloud-vinyl's name.
        optional = counts | {"warning": self.caveat or None, "notes": list(self.notes) or None}
        return reply | {name: value for name, value in optional.items() if value is not None}

    @cached_property
    def status(self) -> int:
        return {"ok": 200, "partial": 207, "failed": 503}[self.reply["status"]]

    @cached_property
    def body(self) -> bytes:
        return json.dumps(self.reply).encode() + b"\n"


Reply = Callable[[DeliveryReport], None]


@dataclass(slots=True)
class _Sending:
    # With each: whether its groups of keys are soft ones, and where they are among those.
    replies: list[tuple[Reply, bool, range]] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # in groups
    soft: list[str] = field(default_factory=list)
    extras: Extras = field(default_factory=Extras)
    timer: asyncio.TimerHandle | None = None
    ban_requests: int = 0
    size: int = 0
    seq: int = 0
    sent: float = 0.0
    applied_here: bool | None = None
    refusals: dict[str, str] = field(default_factory=dict)
    hard_groups: int = 0
    removed: dict[str, list[int]] = field(default_factory=dict)  # by pod, for each group; empty if all are 0
    safe_at: float = float("inf")


class Delivery:
    def __init__(
        self,
        origin: str,
        members: Members,
        mesh: Mesh,
        journal: Journal,
        fence: Fence,
        metrics: Metrics,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_answer = on_answer
        self._answered = self._guaranteed = 0
        self.pending = 0
        self.leases_bind = True  # whether a pod stops serving from its cache when its lease runs out
        self._origin = origin
        self._pod = members.own_key.partition("@")[0]
        self._members = members
        self._mesh = mesh
        self._journal = journal
        self._fence = fence
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._open: _Sending | None = None
        self._sent: deque[_Sending] = deque()
        self._bytes = 0
        self._seq = self._committed = self._announced = self._fenced = 0
        self._watching = self._raising = self._commit_due = False
        self._all_well: tuple[list[Member], DeliveryReport] | None = None

    @property
    def full(self) -> bool:
        return self.pending >= MOST_PENDING or self._bytes > _MOST_PENDING_BYTES

    @property
    def last(self) -> int:
        """The number of the latest batch that was answered."""
        return self._answered

    @property
    def settled(self) -> int:
        """Up to this batch no pod serves what they invalidated: each got a 200, or has reached all since."""
        if self._members.doubt:
            return self._guaranteed
        return max(self._guaranteed, int(min([self._answered, *(each.acked for each in self._members.required)])))

    def submit(self, groups: list[str], soft: bool, extras: Extras, is_ban: bool, reply: Reply) -> None:
        """`groups` of keys are ways to name the same objects. `extras` are a batch's other parts."""
        if extras:
            self._send_open()  # on its own, since the user's VCL may refuse it
        if not (sending := self._open):
            sending = self._open = _Sending()
            if self._sent:  # requests gather while another batch is under way, but do not wait for a slow one
                sending.timer = self._loop.call_later(_GATHER_SECONDS, self._send_open)
        gathered = sending.soft if soft else sending.keys
        sending.replies.append((reply, soft, range(len(gathered), len(gathered) + len(groups))))
        gathered += groups
        sending.ban_requests += is_ban
        sending.size += sum(map(len, groups))
        self.pending += 1
        if extras or not self._sent or sending.size > _BATCH_BYTES:
            sending.extras = extras
            self._send_open()

    def _send_open(self) -> None:
        sending, self._open = self._open, None
        if not sending:
            return
        if sending.timer:
            sending.timer.cancel()
        sending.seq = self._seq = self._seq + 1
        sending.sent, self._announced = time.monotonic(), self._committed
        batch: Batch = {
            "type": "batch",
            "origin": self._origin,
            "seq": sending.seq,
            "time": int(time.time()),
            "committed": self._committed,
            "requests": [len(sending.replies), sending.ban_requests],
            "format": 2,
            "keys": GROUP_SEPARATOR.join(sending.keys),
            "soft": GROUP_SEPARATOR.join(sending.soft),
            **sending.extras,
        }
        frame = encode(batch)
        sending.hard_groups, sending.keys, sending.soft, sending.size = len(sending.keys), [], [], len(frame)
        self._bytes += sending.size
        self._sent.append(sending)
        self._mesh.broadcast(frame)
        self._journal.accept(batch, frame, partial(self._applied_here, sending))
        if not self._watching:
            self._watching = True
            keep_running(self._watch)

    def _applied_here(self, sending: _Sending, ok: bool, refusal: str, removed: list[int] | None) -> None:
        sending.applied_here = ok
        if removed is not None:
            sending.removed[self._pod] = removed
        if refusal:
            sending.refusals[self._pod] = refusal
        self._answer_acknowledged()

    def take_ack(self, member: Member, frame: Ack | None) -> None:
        if frame and self._sent and frame["seq"] >= self._sent[0].seq:
            sending = self._sent[frame["seq"] - self._sent[0].seq]
            if frame.get("refusal"):
                sending.refusals[member.name] = frame["refusal"]
            if (removed := frame.get("removed")) is not None:
                sending.removed[member.name] = removed
        self._answer_acknowledged()

    def _answer_acknowledged(self) -> None:
        required = self._members.required
        while self._sent and (sending := self._sent[0]).applied_here:
            missing = [member for member in required if member.acked < sending.seq]
            if missing and (self._members.is_majority(len(missing)) or not all(each.fenced for each in missing)):
                return
            self._answer(safe=True)
        if not self._sent:
            self._send_open()

    async def _watch(self) -> None:
        while self._sent:
            await asyncio.sleep(0.05)
            now = time.monotonic()
            self._answer_acknowledged()
            slow = [sending for sending in self._sent if sending.sent < now - timing.SLOW]
            if slow and slow[-1].seq > self._fenced and not self._raising:
                self._raising = True
                spawn(self._raise_fence())
            for sending in slow:
                minority = not self._members.is_majority(len(self._missing(sending)) + (not sending.applied_here))
                if minority and sending.seq <= self._fenced:
                    sending.safe_at = min(sending.safe_at, now + timing.WAIT_OUT)
            while self._sent and self._answer_overdue(self._sent[0], now):
                self._answer_acknowledged()
        self._watching = False

    def _answer_overdue(self, sending: _Sending, now: float) -> bool:
        if now >= sending.safe_at:
            for member in self._missing(sending):
                # If it has asked nobody since this was sent, no peer has cleared it of this entry in the fence.
                member.fenced = member.leased < sending.sent
            self._answer(safe=True)
        elif now > sending.sent + (timing.GIVE_UP if sending.safe_at < float("inf") else timing.WAIT_OUT):
            self._answer(safe=False)
        else:
            return False
        return True

    async def _raise_fence(self) -> None:
        seq = self._seq
        try:
            await self._fence.raise_to(seq)
            self._fenced = seq
        except ApiError:
            await asyncio.sleep(0.25)
        finally:
            self._raising = False

    def _missing(self, sending: _Sending) -> list[Member]:
        return [member for member in self._members.required if member.acked < sending.seq]

    def _answer(self, *, safe: bool) -> None:
        sending = self._sent.popleft()
        self.pending -= len(sending.replies)
        self._bytes -= sending.size
        outcome = self._outcome(sending, safe and self.leases_bind)
        if safe:  # Otherwise a pod that gets it later would trust a copy from one that still lacks it.
            self._committed = sending.seq
            self._journal.commit(self._origin, sending.seq)
        self._answered = sending.seq
        if safe and self.leases_bind and not outcome.caveat:
            self._guaranteed = sending.seq
        self._on_answer()
        if not self._commit_due:  # the next batch carries it, if one comes soon
            self._commit_due = True
            self._loop.call_later(0.005, self._announce_commit)
        counts = [each for each in sending.removed.values() if any(each)]
        for reply, soft, groups in sending.replies:
            if counts:
                first = sending.hard_groups if soft else 0
                removed = sum(max((each[first + n] for n in groups), default=0) for each in counts)
                reply(replace(outcome, removed=None if outcome.removed is None else removed, found=removed > 0))
            else:
                reply(outcome)
        for result in outcome.results:
            self._metrics.broadcast(result["pod"], result.get("status") == 200, len(sending.replies))

    def _announce_commit(self) -> None:
        self._commit_due = False
        if self._announced < self._committed:
            self._announced = self._committed
            self._mesh.broadcast(encode({"type": "commit", "origin": self._origin, "seq": self._committed}))

    def _outcome(self, sending: _Sending, safe: bool) -> DeliveryReport:
        required = self._members.required
        all_well = sending.applied_here and not sending.refusals and not self._missing(sending)
        # Varnish cannot tell what a ban, or the user's VCL, removes.
        uncounted = "bans" in sending.extras or "relayed" in sending.extras
        is_counted = not uncounted and len(sending.removed) > len({member.name for member in required} - {self._pod})
        doubt = self._members.doubt
        all_well = all_well and is_counted and not doubt
        if all_well and self._all_well and self._all_well[0] is required:
            return self._all_well[1]
        applied = {self._pod: bool(sending.applied_here)}
        for member in required:  # a pod and the one that replaces it have the same name
            applied[member.name] = applied.get(member.name, True) and member.acked >= sending.seq
        results: list[dict[str, Any]] = []
        for pod, done in sorted(applied.items()):
            if pod in sending.refusals or not (done or safe):
                results.append({"pod": pod, "error": sending.refusals.get(pod, _UNREACHED)})
            else:
                results.append(
                    {"pod": pod, "status": 200} if done else {"pod": pod, "status": 202, "note": _WAITED_OUT}
                )
        outcome = DeliveryReport(tuple(results), doubt, removed=0 if is_counted else None)
        if all_well:
            self._all_well = (required, outcome)
        return outcome
