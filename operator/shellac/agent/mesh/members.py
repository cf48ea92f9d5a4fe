"""The other pods that may be serving from a cache, and so must hear of each invalidation.

The API server's list alone would not do: it lags, and it can be unreachable. A pod also counts while this one or any
peer has lately renewed its lease, and for one lease after it leaves the list without a goodbye.

A majority proves nothing if it is counted among the wrong pods. So a pod is in doubt while the list lacks it, and while
there is a sign that the list is out of date and the API server does not confirm it. In doubt it neither renews its
lease nor answers 200. An API server that is merely away is no such sign.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..kube.endpoints import Listed
from . import timing

_NEVER, _FOR_EVER = float("-inf"), float("inf")
_UNLISTED = "this pod is not an endpoint of the cache's headless Service, so it cannot tell which pods there are"
_UNCONFIRMED = "pods have left or come, and the API server does not confirm this pod's list of them"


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
        self._is_listed = False
        self._first_question, self._last_question = _FOR_EVER, _NEVER  # since the list was confirmed

    @property
    def in_question(self) -> bool:
        return self._first_question < _FOR_EVER

    @property
    def doubt(self) -> str:
        """Why there may be pods that this one does not know of, if there may."""
        if not self._is_listed:
            return _UNLISTED
        return _UNCONFIRMED if self._first_question < time.monotonic() - timing.CONFIRM else ""

    def question(self, *, overdue: bool = False) -> None:
        self._last_question = time.monotonic()
        self._first_question = min(self._first_question, _NEVER if overdue else self._last_question)

    def confirm(self, pods: Iterable[Listed], asked: float) -> None:
        """`pods` is the API server's answer to a request from that time."""
        counted = {self.own_key, *(key for key, member in self.known.items() if member.has_served)}
        if all(member_key(pod.endpoint.name, pod.endpoint.address) in counted for pod in pods if pod.serving):
            self._first_question = _FOR_EVER if self._last_question < asked else asked

    def turned_away(self, key: str) -> None:
        """A caller with an unknown token may be a new pod, whose token this one can no longer read."""
        if all(member.key != key for member in self.required):
            self.question()

    def get(self, key: str) -> Member:
        if key not in self.known:
            self.known[key] = Member(key)
        return self.known[key]

    def set_listed(self, pods: Iterable[Listed]) -> None:
        own_address = self.own_key.partition("@")[2]
        deadline = time.monotonic() + timing.WAIT_OUT
        for member in self.known.values():
            member.listed_until = min(member.listed_until, deadline)
        self._is_listed = False
        for pod in pods:
            if pod.endpoint.address == own_address:
                self._is_listed = True
            else:
                member = self.get(member_key(pod.endpoint.name, pod.endpoint.address))
                member.listed_until = _FOR_EVER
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
        # The pods that replace these could be a majority of their own.
        if sum(member.left and member.listed_until == _FOR_EVER for member in self.known.values()) > len(self.required):
            self.question()
        summary = (self.heard_lately, self.required, {key: self.is_on_ring(key) for key in self.known})
        if summary != self._last:
            self._last = summary
            for listener in self.listeners:
                listener()
