"""Decides which pod sends what to each target, and keeps the backlogs alike on all pods.

An agent sends its own batches, once the local promise holds. The others hold them too, until they hear that the target
has them, and send them in its place if it falls silent. An agent that is new to the others gets their backlogs.
"""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from _shellac.contracts.agent_status import TargetStatus
from _shellac.contracts.frames import Batch, Forwarding, TargetState, encode
from _shellac.invalidation.model import Invalidation, bare_host

from ....kube.client import ApiError
from ...config.switchboard import Loaded
from ...mesh import timing
from ...mesh.delivery import Delivery
from ...mesh.journal import Journal
from ...mesh.mesh import Mesh
from ...settings import AGENT_DIR, Settings, replace_file
from ...tasks import keep_running, until, woken
from .backlog import ASKED, LOST, Entry
from .courier import Courier
from .marks import Marks
from .providers import Provider, Site

_FILE = AGENT_DIR / "backlogs.json"  # for the next agent
_TICK = 1.0
# By then a pod that had missed the silent agent's last batch has it, or has lost its lease.
_ORPHANED_AFTER = timing.WAIT_OUT + _TICK
_STAGGER = 1.0  # between the pods that would send the same
_SHARED_TIMES = 3  # The connection to a new agent may not be up yet.
_MARK_STAYS = 10.0  # after the backlog has emptied, so that a busy cache does not write all the time
_LOST_AFTER = 15.0


class Forwarder:
    def __init__(
        self,
        origin: str,
        settings: Settings,
        mesh: Mesh,
        delivery: Delivery,
        journal: Journal,
        marks: Marks,
        read_token: Callable[[Mapping[str, str]], bytes],
    ) -> None:
        self.couriers: dict[str, Courier] = {}
        self._origin, self._settings, self._read_token = origin, settings, read_token
        self._mesh, self._delivery, self._journal, self._marks = mesh, delivery, journal, marks
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._heard: dict[tuple[str, str], float] = {}  # by target and agent
        self._unexplained: dict[tuple[str, str], float] = {}
        self._owed_at: dict[str, float] = {}
        self._started, self._shares_due, self._told_soon = time.monotonic(), 0, False
        self._saved: object = None
        self._owes = asyncio.Event()

    def configure(self, active: Loaded, identity: str) -> None:
        given = active.choice.spec["invalidation"]
        hosts = list(dict.fromkeys(map(bare_host, given["hosts"])))
        site = Site(self._settings.namespace, self._settings.cache, identity, hosts, active.rendered.lookups.rewrites)
        targets = {target["name"]: target for target in given["forward"]}
        for name in self.couriers.keys() - targets.keys():
            del self.couriers[name]
            self._tasks.pop(name).cancel()
        for name, target in targets.items():
            if courier := self.couriers.get(name):
                courier.target, courier.provider = target, Provider(target, site)
            else:
                courier = Courier(target, Provider(target, site), self._ready, self._read_token, self._tell_soon)
                self.couriers[name], self._tasks[name] = courier, keep_running(courier.run)
                self._started = time.monotonic()
                self._resume(courier)
        self._save()

    def take_batch(self, batch: Batch) -> None:
        if self.couriers:
            entry = Entry.of(batch)
            for courier in self.couriers.values():
                courier.backlog.add(entry)
            if entry.origin == self._origin and len(self._owed_at) < len(self.couriers):
                self._owes.set()

    def wake(self) -> None:
        """More of this agent's batches may have become safe to send."""
        for courier in self.couriers.values():
            courier.wake.set()

    def take_frame(self, frame: Forwarding) -> None:
        now = time.monotonic()
        for name, state in frame["targets"].items():
            if courier := self.couriers.get(name):
                if self._heard.get((name, frame["origin"]), -math.inf) < now - timing.SILENT:
                    self._shares_due = _SHARED_TIMES
                self._heard[name, frame["origin"]] = now
                self._merge(courier, state)

    def statuses(self) -> list[TargetStatus]:
        return [courier.status() for courier in self.couriers.values()]

    def has_reached(self, origin: str, seq: int) -> dict[str, bool]:
        return {name: each.backlog.done.get(origin, 0) >= seq for name, each in self.couriers.items()}

    def widenings(self, invalidation: Invalidation) -> list[str]:
        entry = Entry("", 0, 0, bans=tuple(invalidation.bans), prefixes=tuple(invalidation.prefixes))
        causes = {name: courier.provider.widening(entry) for name, courier in self.couriers.items()}
        return [
            f"{name} loses all of this cache's pages, since {cause}"
            for name, cause in causes.items()
            if cause not in ("", ASKED)
        ]

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_TICK)
            if self.couriers:
                self._tell(with_entries=self._shares_due > 0)
                self._shares_due = max(self._shares_due - 1, 0)
                self._heard = {key: at for key, at in self._heard.items() if at > time.monotonic() - 60}
                self._save()

    async def keep_marks(self) -> None:
        while True:
            await woken(self._owes, _TICK)
            if self.couriers:
                await self._update_marks(_MARK_STAYS)

    async def drain(self) -> None:
        """What cannot be sent in a moment is left to the others."""
        if self.couriers:
            await until(lambda: not any(self._origin in each.backlog.entries for each in self.couriers.values()), 2)
            self._tell(with_entries=True)
            await self._update_marks(0)

    def _ready(self, courier: Courier) -> dict[str, float]:
        now = time.monotonic()
        heard = {origin: at for (name, origin), at in self._heard.items() if name == courier.name}
        rank = sum(origin < self._origin and at > now - timing.SILENT for origin, at in heard.items())
        ready = {self._origin: float(self._delivery.settled)}
        for origin, entries in courier.backlog.entries.items():
            silent_for = now - heard.get(origin, self._started)
            if origin != self._origin and silent_for > _ORPHANED_AFTER + rank * _STAGGER:
                # One whose config has no such target is silent too, and goes on taking invalidations.
                old_enough = (seq for seq, entry in entries.items() if entry.time < time.time() - _ORPHANED_AFTER)
                ready[origin] = max(old_enough, default=0)
        return ready

    async def _update_marks(self, stays: float) -> None:
        now, remove = time.monotonic(), set()
        for name, courier in self.couriers.items():
            if self._origin in courier.backlog.entries:
                self._owed_at[name] = now
        self._owed_at = {name: at for name, at in self._owed_at.items() if at >= now - stays and name in self.couriers}
        own = {(name, self._origin) for name in self._owed_at}
        for name, origin in self._marks.stored - own:
            if origin == self._origin or self._is_settled(name, origin, now):
                remove.add((name, origin))
        with contextlib.suppress(ApiError):
            await self._marks.update(own - self._marks.stored, remove)

    def _is_settled(self, name: str, origin: str, now: float) -> bool:
        """Whether another agent's mark can go. If no pod knows that agent, all that it may have owed is owed again."""
        courier = self.couriers.get(name)
        if courier and (
            origin in courier.backlog.entries or self._heard.get((name, origin), -math.inf) > now - _LOST_AFTER
        ):
            return False
        if courier and origin in courier.backlog.done:
            return True
        if self._unexplained.setdefault((name, origin), now) > now - _LOST_AFTER:
            return False
        del self._unexplained[name, origin]
        if courier:
            courier.backlog.add(Entry(origin, 1, time.time() - _LOST_AFTER, everything=LOST))
        return not courier

    def _state(self, courier: Courier, with_entries: bool) -> TargetState:
        entries: list[Any] = list(courier.backlog.all()) if with_entries else []
        return {"done": courier.backlog.done, "notBefore": courier.not_before, "entries": entries}

    def _merge(self, courier: Courier, state: TargetState) -> None:
        courier.not_before = max(courier.not_before, state["notBefore"])
        courier.backlog.advance(state["done"])
        for fields in state["entries"]:
            courier.backlog.add(Entry.read(fields))

    def _tell(self, *, with_entries: bool = False) -> None:
        self._told_soon = False
        for name, courier in self.couriers.items():
            targets = {name: self._state(courier, with_entries)}
            self._mesh.broadcast(encode({"type": "forwarding", "origin": self._origin, "targets": targets}))

    def _tell_soon(self) -> None:
        if not self._told_soon:
            self._told_soon = True
            asyncio.get_running_loop().call_later(0.05, self._tell)

    def _save(self) -> None:
        """Batches that come after this are in the journal's log."""
        summary = [(name, len(each.backlog), dict(each.backlog.done)) for name, each in self.couriers.items()]
        if summary != self._saved and (summary or _FILE.exists()):
            targets = {name: self._state(courier, with_entries=True) for name, courier in self.couriers.items()}
            with contextlib.suppress(OSError):
                replace_file(_FILE, json.dumps({"time": time.time(), "targets": targets}))
                self._saved = summary

    def _resume(self, courier: Courier) -> None:
        with contextlib.suppress(OSError, ValueError, KeyError):
            saved = json.loads(_FILE.read_text())
            self._merge(courier, saved["targets"][courier.name])
            for batch in self._journal.logged_since(saved["time"] - timing.WAIT_OUT):
                courier.backlog.add(Entry.of(batch))
