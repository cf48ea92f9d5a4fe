"""What a pod's varnishd has room for. The pod's template tells the agent, which sizes the VCL's limits by it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

VARIABLE = "SHELLAC_CAPACITY"
# In the varnish container: the KiB that the VCL compiler may take.
COMPILER_VARIABLE = "SHELLAC_COMPILER_KIB"
_COMPILER_BYTES, _COMPILER_SHARE = 56 << 20, 0.14


def compiler_reserve(limit: int) -> int:
    """The least that the VCL compiler may take in a container with this memory limit."""
    return _COMPILER_BYTES + int(limit * _COMPILER_SHARE)


def limit_for_compiler(needed: int) -> int:
    return int((needed + 1 - _COMPILER_BYTES) / _COMPILER_SHARE) + 1


@dataclass(frozen=True)
class Capacity:
    threads: int = 2000  # those that can serve requests, in all pools

    def variable(self) -> dict[str, str]:
        return {"name": VARIABLE, "value": json.dumps(asdict(self))}

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Capacity:
        return cls(**json.loads(environment.get(VARIABLE, "{}")))
