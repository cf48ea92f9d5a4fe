"""The agents' connections to each other. Each dials every other, asks on that connection, and answers on theirs.

hello (namespace, key from the token)   ->  welcome (the position, or none before a first lease)
batch                                   ->  ack, once it is applied
ping (the position)                     ->  the batches that the asker missed, then pong (the position)
commit, leaving, bye, handoff, forwarding
                                        <-  vouch (the pods that have asked for a lease lately)
"""

import asyncio
import contextlib
import hmac
import itertools
import time
from collections.abc import Callable
from functools import partial

from _shellac.contracts import ports
from _shellac.contracts.frames import (
    COMMITTED,
    SEQ,
    Ack,
    Batch,
    CallAnswer,
    Forwarding,
    Frame,
    Hello,
    Ping,
    Result,
    WarmingCall,
    Welcome,
    encode,
)

from ..kube.tokens import Tokens
from ..tasks import keep_running, settle, woken
from . import timing
from .channel import Channel
from .journal import Journal
from .local_cache import LocalCache
from .members import Member, Members

_KEPT_OUTCOMES = 1000


class Mesh:
    def __init__(
        self,
        origin: str,
        namespace: str,
        members: Members,
        journal: Journal,
        cache: LocalCache,
        tokens: Tokens,
        *,
        on_ack: Callable[[Member, Ack | None], None],
        on_batch: Callable[[Batch], None],
        on_warming: Callable[[Member, WarmingCall, Callable[[Result], None]], object],
        is_stalled: Callable[[], bool],  # whether this pod's varnishd hangs
        on_forwarding: Callable[[Forwarding], None] = lambda _: None,
    ) -> None:
        self.resumed = False  # whether it is known what the agent before this one had applied
        self.joined = False  # whether this pod's position means anything yet
        self._on_ack, self._on_batch, self._on_warming, self._is_stalled = on_ack, on_batch, on_warming, is_stalled
        self._on_forwarding = on_forwarding
        self.origin = origin
        self._namespace = namespace
        self._members = members
        self._journal = journal
        self._cache = cache
        self._tokens = tokens
        self._leaving = False
        self._dialing: dict[Member, asyncio.Event] = {}
        self._outgoing: dict[Member, Channel] = {}
        self._incoming: set[Channel] = set()
        self._vouched: frozenset[str] = frozenset()
        self._calls: dict[int, asyncio.Future[CallAnswer | None]] = {}
        self._replayed: dict[tuple[str, int], tuple[str, list[int] | None]] = {}
        self._call_numbers = itertools.count()
        members.listeners.append(self._members_changed)

    def accept(self) -> Channel:
        return Channel(self._serve, self._incoming.discard)

    def broadcast(self, frame: bytes) -> None:
        for channel in self._outgoing.values():
            channel.send(frame)

    def announce_leaving(self) -> None:
        self._leaving = True
        self.broadcast(encode({"type": "leaving"}))

    async def call(self, member: Member, frame: Ping | WarmingCall, timeout: float) -> CallAnswer | None:
        if not (channel := self._outgoing.get(member)):
            return None
        number = next(self._call_numbers)
        future = self._calls[number] = asyncio.get_running_loop().create_future()
        frame["call"] = number
        channel.send(encode(frame))
        try:
            deadline = time.monotonic() + timeout
            while not future.done() and self._outgoing.get(member) is channel and time.monotonic() < deadline:
                await asyncio.wait([future], timeout=min(0.5, timeout))
            return future.result() if future.done() else None
        finally:
            del self._calls[number]

    def _members_changed(self) -> None:
        for member in self._members.known.values():
            if member not in self._dialing:
                self._dialing[member] = asyncio.Event()
                keep_running(self._keep_connected, member)
        if self._vouched != self._members.heard_lately:
            self._vouched = self._members.heard_lately
            for channel in self._incoming:
                self._vouch(channel)

    def _vouch(self, channel: Channel) -> None:
        channel.send(encode({"type": "vouch", "for": sorted(self._vouched)}))

    async def _keep_connected(self, member: Member) -> None:
        wake = self._dialing[member]
        while self._members.known.get(member.key) is member:
            lost = asyncio.Event()
            channel = Channel(partial(self._hear, member), lambda _, lost=lost: lost.set())  # type: ignore[misc]
            with contextlib.suppress(OSError):
                async with asyncio.timeout(1):
                    await asyncio.get_running_loop().create_connection(lambda c=channel: c, member.address, ports.MESH)  # type: ignore[misc]
                channel.send(encode(self._hello(member)))
                while not await woken(lost, 1) and self._members.known.get(member.key) is member:
                    pass
            channel.close()
            self._outgoing.pop(member, None)
            member.connected, member.vouches_for = False, frozenset()
            self._members.refresh()
            await woken(wake, timing.REDIAL)
        del self._dialing[member]

    def _hello(self, member: Member) -> Hello:
        own, key = self._members.own_key, next(iter(self._tokens.keys("mesh")), "")
        return {"type": "hello", "from": own, "to": member.key, "namespace": self._namespace, "key": key}

    def _hear(self, member: Member, channel: Channel, frame: Frame, line: bytes) -> None:
        if frame["type"] == "ack":
            if frame["ok"]:
                member.acked = max(member.acked, frame["seq"])
            self._on_ack(member, frame)
        elif frame["type"] == "batch":
            if self.joined and frame["seq"] == self._journal.seq(frame["origin"]) + 1:
                self._journal.accept(frame, line + b"\n", partial(self._note_replayed, frame["origin"], frame["seq"]))
        elif frame["type"] == "answer":
            member.answered = time.monotonic()
            if future := self._calls.get(frame["call"]):
                settle(future, frame)
        elif frame["type"] == "vouch":
            member.vouches_for = frozenset(frame["for"])
            self._members.refresh()
        elif frame["type"] == "welcome":
            self._welcomed(member, channel, frame)

    def _welcomed(self, member: Member, channel: Channel, frame: Welcome) -> None:
        channel.peer, self._outgoing[member] = member.key, channel
        member.connected, member.answered, member.draining = True, time.monotonic(), frame["leaving"]
        position = frame["vector"]
        if position is None:  # it will empty its cache before it gets a lease
            member.acked = self._journal.seq(self.origin)
        else:
            member.acked = position[self.origin][SEQ] if self.origin in position else 0
            channel.send(b"".join(e.frame for e in self._journal.missed_by(position) if e.origin == self.origin))
        self._members.refresh()
        self._on_ack(member, None)

    def _serve(self, channel: Channel, frame: Frame, line: bytes) -> None:
        if not channel.peer:
            if frame["type"] == "hello":
                self._greet(channel, frame)
            else:
                channel.close()
        elif frame["type"] == "batch":
            self._journal.accept(
                frame, line + b"\n", partial(self._acknowledge, channel, frame["origin"], frame["seq"])
            )
            self._on_batch(frame)
        elif frame["type"] == "commit":
            self._journal.commit(frame["origin"], frame["seq"])
        elif frame["type"] == "forwarding":
            self._on_forwarding(frame)
        elif frame["type"] == "ping":
            self._answer_ping(channel, frame)
        elif frame["type"] == "leaving" or frame["type"] == "bye":
            member = self._members.get(channel.peer)
            member.draining, member.left = True, frame["type"] == "bye"
            self._members.refresh()
        elif frame["type"] == "recent" or frame["type"] == "handoff":
            self._on_warming(self._members.get(channel.peer), frame, partial(_answer, channel, frame["call"]))

    def _note_replayed(self, origin: str, seq: int, _ok: bool, refusal: str, removed: list[int] | None) -> None:
        """A replay can overtake the batch itself, whose acknowledgement still has to say what came of it."""
        self._replayed[origin, seq] = refusal, removed
        if len(self._replayed) > _KEPT_OUTCOMES:
            del self._replayed[next(iter(self._replayed))]

    def _acknowledge(
        self, channel: Channel, origin: str, seq: int, ok: bool, refusal: str, removed: list[int] | None
    ) -> None:
        if removed is None:
            refusal, removed = self._replayed.pop((origin, seq), (refusal, None))
        if ok and not refusal and removed is not None and not any(removed):
            channel.send(b'{"type":"ack","seq":%d,"ok":true,"removed":[]}\n' % seq)
        else:
            channel.send(encode({"type": "ack", "seq": seq, "ok": ok, "refusal": refusal, "removed": removed}))

    def _admits(self, frame: Hello) -> bool:
        """A copy of the cache that was restored into another namespace has the token too."""
        is_near = (
            frame["namespace"] == self._namespace if "namespace" in frame else frame["from"] in self._members.known
        )
        if not is_near or frame["to"] != self._members.own_key:
            return False
        shown = str(frame["key"]).encode()
        if not any(hmac.compare_digest(shown, key.encode()) for key in self._tokens.keys("mesh")):
            self._members.turned_away(frame["from"])
            return False
        return True

    def _greet(self, channel: Channel, frame: Hello) -> None:
        if not (self._admits(frame) and self.resumed):
            channel.close()
            return
        channel.peer = frame["from"]
        member = self._members.get(channel.peer)
        if wake := self._dialing.get(member):
            wake.set()
        position = {origin: list(known) for origin, known in self._journal.advertised().items()}
        welcome = encode({"type": "welcome", "vector": position if self.joined else None, "leaving": self._leaving})
        self._incoming.add(channel)
        self._vouch(channel)
        # The position acknowledges all that it covers, so that has to be applied first.
        self._cache.apply(None, lambda ok, *_: channel.send(welcome) if ok else channel.close())

    def _answer_ping(self, channel: Channel, frame: Ping) -> None:
        member = self._members.get(channel.peer)
        member.heard, member.left, member.draining = time.monotonic(), False, frame["leaving"]
        self._members.refresh()  # the others hear of it before any later acknowledgement of ours
        if (theirs := frame["vector"]) is not None:
            channel.send(b"".join(entry.frame for entry in self._journal.missed_by(theirs)))
            for origin, position in theirs.items():
                self._journal.commit(origin, position[COMMITTED])
        _answer(channel, frame["call"], {"vector": self._journal.advertised()})

    async def ping(self, member: Member, timeout: float) -> CallAnswer | None:
        vector = self._journal.advertised() if self.joined else None
        leaving = self._leaving or self._is_stalled()  # Either way the others take this pod off their rings.
        return await self.call(member, {"type": "ping", "vector": vector, "leaving": leaving}, timeout)


def _answer(channel: Channel, call: int, result: Result) -> None:
    channel.send(encode({"type": "answer", "call": call, **result}))
