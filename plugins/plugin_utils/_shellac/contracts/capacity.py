"""What a pod's varnishd has room for. The pod's template tells the agent, which sizes the VCL's limits by it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

VARIABLE = "SHELLAC_CAPACITY"


@dataclass(frozen=True)
class Capacity:
    threads: int = 2000  # those that can serve requests, in all pools
    object_memory: int = 0  # bytes for stored objects and their index; 0 without a memory limit
    stores: tuple[str, ...] = ()  # the storages that take from that memory

    def variable(self) -> dict[str, str]:
        return {"name": VARIABLE, "value": json.dumps(asdict(self))}

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Capacity:
        if VARIABLE not in environment:
            return cls()
        given = json.loads(environment[VARIABLE])
        return cls(given["threads"], given["object_memory"], tuple(given["stores"]))
