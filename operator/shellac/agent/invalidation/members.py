"""The other pods that may be serving from a cache, and so must hear of each invalidation.

The API server's list alone would not do: it lags, and it can be unreachable. A pod also counts while this one or any
peer has lately renewed its lease, and for one lease after it leaves the list without a goodbye.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..kube.endpoints import Listed
from . import timing

_NEVER = float("-inf")


def member_key(name: str, address: str) -> str:
    return f"{name}@{address}"


@dataclass(eq=False)
class Member:
    key: str
    listed_until: float = _NEVER
    has_served: bool = False  # one that is only starting has no lease, and cannot get its first without us
    heard: float = _NEVER  # when it last asked us for a lease
    leased: float = _NEVER  # when it was last known to have asked any pod for one
    answered: float = _NEVER
    connected: bool = False
    draining: bool = False
    left: bool = False
    fenced: bool = False  # its lease has been waited out, and it cannot get a new one unnoticed
    acked: float = 0
    vouches_for: frozenset[str] = field(default_factory=frozenset)

    @property
    def name(self) -> str:
        return self.key.partition("@")[0]

    @property
    def address(self) -> str:
        return self.key.partition("@")[2]


class Members:
    def __init__(self, own_key: str, on_change: Callable[[], None]) -> None:
        self.own_key = own_key
        self.known: dict[str, Member] = {}
        self.required: list[Member] = []
        self.heard_lately: frozenset[str] = frozenset()
        self.listed_once = False
        self.listeners = [on_change]
        self._last: object = None

    def get(self, key: str) -> Member:
        if key not in self.known:
            self.known[key] = Member(key)
        return self.known[key]

    def set_listed(self, pods: Iterable[Listed]) -> None:
        own_address = self.own_key.partition("@")[2]
        deadline = time.monotonic() + timing.WAIT_OUT
        for member in self.known.values():
            member.listed_until = min(member.listed_until, deadline)
        for pod in pods:
            if pod.endpoint.address != own_address:
                member = self.get(member_key(pod.endpoint.name, pod.endpoint.address))
                member.listed_until = float("inf")
                member.has_served |= pod.serving
        self.listed_once = True
        self.refresh()

    def takes_requests(self, key: str) -> bool:
        member = self.known.get(key)
        if not member or member.draining or member.left:
            return False
        return member.connected and member.answered > time.monotonic() - timing.SILENT

    def is_on_ring(self, key: str) -> bool:
        """An agent that has crashed is back soon, and its varnishd serves from its cache meanwhile."""
        member = self.known.get(key)
        if member and not (member.connected or member.draining or member.left):
            return member.answered > time.monotonic() - timing.LEASE
        return self.takes_requests(key)

    def is_majority(self, count: int) -> bool:
        """`count` includes this pod, if it is to be counted."""
        return 2 * count > len(self.required) + 1

    def refresh(self) -> None:
        now = time.monotonic()
        self.heard_lately = frozenset(key for key, each in self.known.items() if each.heard > now - timing.WAIT_OUT)
        leased = self.heard_lately.union(*(member.vouches_for for member in self.known.values())) - {self.own_key}
        for key in leased:
            member = self.get(key)
            member.has_served, member.fenced, member.leased = True, False, now
        self.known = {key: member for key, member in self.known.items() if key in leased or member.listed_until > now}
        self.required = [member for member in self.known.values() if member.has_served and not member.left]
        summary = (self.heard_lately, self.required, {key: self.is_on_ring(key) for key in self.known})
        if summary != self._last:
            self._last = summary
            for listener in self.listeners:
                listener()
