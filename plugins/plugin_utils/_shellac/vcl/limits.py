"""How many fetches a pod has under way at one time. Each holds two threads, and the rest are for hits and purges."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .pools import Pool

# Shares of the pod's threads.
_RUNNING, _WAITING, _IN_ALL, _HOPS, _TO_PEERS = 0.2, 0.12, 0.32, 0.1, 0.44
# Varnish also counts streams and slow downloads, and a director may send all of those to one server.
_FEWEST_CONNECTIONS, _FEWEST_WAITING = 56, 4


@dataclass(frozen=True)
class Limits:
    of_each_server: dict[str, tuple[int, int]]  # by backend: the connections, and the fetches that may wait for one
    in_all: int  # 0 where the servers' limits add up to no more
    hops: int  # those that wait for an owner's fetch
    of_each_peer: int

    @classmethod
    def of(cls, threads: int, origins: Sequence[Pool]) -> Limits:
        """With no `origins` it is for VCL that declares its own backends."""
        in_all, total, of_each_server = math.ceil(threads * _IN_ALL), 0, {}
        # A shorter queue leaves room for the backends that are well.
        share = threads * (_RUNNING + (_WAITING if len(origins) == 1 else _WAITING / 2))
        for pool in origins:
            servers = max(1, sum(server.on for server in pool.servers))
            floor = min(_FEWEST_CONNECTIONS, int(share) - _FEWEST_WAITING)
            most = max(floor, int(threads * _RUNNING / servers), 1)
            most = pool.backend.get("connectionParameters", {}).get("maxConnections", most)
            waiting = max(int(share / servers) - most, _FEWEST_WAITING)
            of_each_server[pool.name] = most, waiting
            total += (most + waiting) * servers
        is_bounded = origins and total <= in_all
        hops, peers = (math.ceil(threads * part) for part in (_HOPS, _TO_PEERS))
        return cls(of_each_server, 0 if is_bounded else in_all, hops, peers)
