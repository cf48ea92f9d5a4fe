"""Renews this pod's right to serve from its cache. The VCL passes to the origin once the lease has run out.

A lease runs from the moment that the pod asked, so no pause or delay can stretch it. It is granted when the pod has
caught up with a majority of the pods: an invalidation is only answered 200 when those that missed it are no majority,
so any majority holds one that has it. Failing a majority, a clear fence grants it. Neither does while
the members are in doubt.
"""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from _shellac.contracts.frames import COMMITTED, SEQ, Vector

from ...kube.client import ApiError
from ..tasks import spawn, woken
from ..varnish.admin import VarnishUnreachable
from ..varnish.flushes import Flush
from . import timing
from .fence import Fence
from .journal import Journal
from .local_cache import LocalCache
from .members import Member, Members
from .mesh import Mesh

log = logging.getLogger(__name__)


class State(Enum):
    """Whether the pod may serve is a matter of time, which `held` tells. The state says what the next grant takes."""

    STARTING = auto()  # It is not known yet what the agent before this one had applied. Then JOINING or RENEWING.
    JOINING = auto()  # The cache has no position. A majority's answers and a flush lead to RENEWING.
    RENEWING = auto()  # A majority or a clear fence grants the lease.
    IN_DOUBT = auto()  # It ran out while the members were in doubt. Only a majority and a flush lead back.
    GIVEN_UP = auto()  # The pod has drained. This is final.


@dataclass
class _Round:
    started: float
    vectors: dict[Member, Vector] = field(default_factory=dict)
    granted: bool = False


class Lease:
    def __init__(self, members: Members, mesh: Mesh, journal: Journal, cache: LocalCache, fence: Fence) -> None:
        self.index = ""  # how the active VCL gives objects their keys; those indexed otherwise cannot be purged
        self._members = members
        self._mesh = mesh
        self._journal = journal
        self._cache = cache
        self._fence = fence
        self._state = State.STARTING
        self._wake = asyncio.Event()
        self._until = 0.0
        self._indexed_as = ""
        self._last_members: list[str] = []
        self._missed: Vector = {}  # what the fence showed that this pod lacks
        self._cleared: list[Vector] = []  # the peers' positions when a majority last answered
        self._ahead: dict[Member, Vector] = {}
        self._first_try: float | None = None
        self._first_majority: float | None = None  # of the current pods, since the lease ran out
        self._fence_due = 0.0
        self._reading_fence = self._confirming = False

    @property
    def held(self) -> bool:
        return time.time() < self._until and self._state is not State.GIVEN_UP

    def renew_soon(self) -> None:
        self._wake.set()

    async def run(self) -> None:
        was_held = False
        while self._state is not State.GIVEN_UP:
            if self._state is State.STARTING and self._cache.has_shellac_vcl is not None:
                with contextlib.suppress(VarnishUnreachable):
                    self._resume(await self._cache.read_state())
            self._members.refresh()
            self._journal.advance()
            if self._state is not State.STARTING and self._members.listed_once:
                self._start_round()
            if was_held != (was_held := self.held):
                log.log(logging.INFO if was_held else logging.WARNING, "caching is %s", "on" if was_held else "off")
            await woken(self._wake, timing.RENEW_EVERY if self._mesh.joined else 0.1)

    async def give_up(self) -> None:
        self._state = State.GIVEN_UP
        await self._cache.write_lease(0, "{}")

    def _enter(self, state: State) -> None:
        if self._state is not State.GIVEN_UP:
            self._state = state
        self._mesh.resumed, self._mesh.joined = True, state is not State.JOINING

    def _resume(self, text: str) -> None:
        """varnishd keeps the state of the agent before this one, whose cache this one has inherited."""
        self._enter(State.JOINING)
        with contextlib.suppress(ValueError, KeyError, TypeError):
            state = json.loads(text)
            self._until, self._indexed_as, self._last_members = state["until"], state["index"], state["members"]
            self._journal.resume(state["vector"], self._until)
            self._enter(State.RENEWING)
            if state.get("inQuestion"):
                self._members.question(overdue=True)

    def _start_round(self) -> None:
        current = _Round(time.time())
        self._first_try = self._first_try or current.started
        for member in self._members.known.values():
            if member.connected:
                spawn(self._ask(member, current))
        if self._members.in_question:
            spawn(self._confirm_members())
        self._grant_if_due(current)
        if self._mesh.joined and self._until - current.started < timing.LEASE - 2 * timing.RENEW_EVERY:
            spawn(self._ask_fence())
        elif current.started > self._fence_due:
            spawn(self._look_at_fence())

    async def _ask(self, member: Member, current: _Round) -> None:
        if not (answer := await self._mesh.ping(member, timing.LEASE)):
            return
        vector = current.vectors[member] = answer["vector"]
        for origin, position in vector.items():
            self._journal.commit(origin, position[COMMITTED])
        # Being behind may only mean that a batch is on its way; a round later it means that it cannot be replayed.
        earlier = self._ahead.pop(member, {})
        if self._mesh.joined and self._journal.behind(earlier):
            self._journal.flush(Flush.MISSED_INVALIDATIONS, vector)
        elif self._mesh.joined and self._journal.behind(vector):
            self._ahead[member] = vector
        self._members.refresh()
        self._grant_if_due(current)

    async def _confirm_members(self) -> None:
        if self._confirming:
            return
        self._confirming, asked = True, time.monotonic()
        try:
            with contextlib.suppress(ApiError):
                self._members.confirm(await self._fence.list_pods(), asked)
        finally:
            self._confirming = False

    def _knows_members(self) -> bool:
        """An open question only lets a lease go on: once it has run out, others may have stopped waiting for it."""
        in_doubt = bool(self._members.doubt) or (self._members.in_question and not self.held)
        if in_doubt and not self.held and self._state is State.RENEWING:
            self._enter(State.IN_DOUBT)
        return not in_doubt

    def _grant_if_due(self, current: _Round) -> None:
        if self._state is State.GIVEN_UP:
            return
        required = self._members.required
        answered = {member: current.vectors[member] for member in required if member in current.vectors}
        if self._state is not State.JOINING:
            answered = {member: vector for member, vector in answered.items() if not self._journal.behind(vector)}
        if current.granted or not self._knows_members() or not self._members.is_majority(len(answered) + 1):
            return
        if self._state is State.JOINING:
            # Every pod should know of this one before it caches; one that is dead is not waited for long.
            if len(answered) < len(required) and current.started < (self._first_try or 0) + timing.SILENT:
                return
            self._journal.flush(Flush.JOINED, *current.vectors.values())
            self._indexed_as = self.index
        elif not (self.held or required) and current.started < (self._first_try or 0) + 2 * timing.REDIAL:
            return  # A new agent's list may be an old copy, so a pod that it lacks gets the time to call.
        elif self._state is State.IN_DOUBT:
            self._journal.flush(Flush.MEMBERS_IN_DOUBT, self._missed, *current.vectors.values())
        elif self._journal.behind(self._missed):
            self._journal.flush(Flush.MISSED_INVALIDATIONS, self._missed)
        elif not self.held and not self._same_company(answered):
            # The other answers may yet save the cache, and until then the pod only passes.
            self._first_majority = self._first_majority or current.started
            if self._same_company(required) and current.started < self._first_majority + timing.SILENT:
                return
            self._journal.flush(Flush.PEERS_GONE)
        current.granted, self._missed, self._cleared = True, {}, list(answered.values())
        self._first_majority = None
        self._enter(State.RENEWING)
        self._fence.caught_up(current.started)
        self._last_members = [member.key for member in required]
        spawn(self._grant(current.started))

    def _same_company(self, pods: Iterable[Member]) -> bool:
        """Whether these pods also make a majority of those that there were when the lease ran out."""
        recent = time.time() - self._until < timing.ADVERTISED / 2
        known = sum(pod.key in self._last_members for pod in pods)
        return recent and 2 * (known + 1) > len(self._last_members) + 1

    async def _look_at_fence(self) -> None:
        """While all is well, so that there is a version to compare it with later."""
        self._fence_due = time.time() + timing.LEASE
        with contextlib.suppress(ApiError):
            await self._fence.look()
            self._fence_due = time.time() + timing.LOOK_AT_FENCE

    async def _ask_fence(self) -> None:
        if self._reading_fence:
            return
        self._reading_fence, started = True, time.time()
        try:
            record, is_whole = await self._fence.read()
        except ApiError:
            return
        finally:
            self._reading_fence = False
        is_recent = started - self._until < timing.ADVERTISED / 2
        is_whole = is_whole and self._knows_members() and self._state is State.RENEWING
        if self._journal.behind(record):
            self._missed = record
        elif is_whole and not self._journal.behind(self._missed) and self._is_cleared(record) and is_recent:
            await self._grant(started)

    def _is_cleared(self, record: Vector) -> bool:
        """Having caught up is not enough: whoever raised the fence may have stopped waiting for this pod."""
        return all(
            origin == self._mesh.origin
            or any(origin in vector and vector[origin][SEQ] >= position[SEQ] for vector in self._cleared)
            for origin, position in record.items()
        )

    async def _grant(self, since: float) -> None:
        if self._indexed_as != self.index:
            self._indexed_as = self.index
            self._journal.flush(Flush.PROFILES_CHANGED)
        until = max(since + timing.LEASE, self._until)
        state = {"until": until, "index": self.index, "members": self._last_members}
        state |= {"inQuestion": self._members.in_question, "vector": self._journal.advertised()}
        text = json.dumps(state, separators=(",", ":"))
        with contextlib.suppress(VarnishUnreachable):
            if self._state is not State.GIVEN_UP and await self._cache.write_lease(until, text):
                self._until = max(until, self._until)
