"""The canary: one pod runs a new VCL ahead of the others, and its errors decide whether the others get it.

    NONE ──start──▶ RUNNING ──its time is up──▶ PASSED
                     │   └──errors rise, or Varnish restarts──▶ FAILED
                     └──its pod is gone, or no longer runs the VCL──▶ NONE

Nothing here does I/O. Each deploy reads the record in NAME-state and the agents' counters, and asks for the verdict.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import Enum, auto
from typing import Any

from ...contracts.agent_status import AgentStatus, Totals

_ENOUGH_FAILURES = 5  # to stop before the time is up
_UPTIME_SLACK = 3  # seconds; varnishd counts them late


class CanaryState(Enum):
    NONE = auto()
    RUNNING = auto()
    PASSED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Verdict:
    state: CanaryState
    message: str = ""


@dataclass(frozen=True)
class Canary:
    """The record of the one under way, or of the last that failed."""

    hash: str = ""
    pod: str = ""
    since: float = 0
    before: Mapping[str, Totals] = field(default_factory=dict)  # by pod, from just before the start
    failure: str = ""
    crashed: bool = False  # the config made varnishd crash, canary or not

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Canary:
        return cls(**{each.name: record[each.name] for each in fields(cls) if each.name in record})

    def record(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def verdict(self, rules: Mapping[str, Any], agents: Mapping[str, AgentStatus], now: float) -> Verdict:
        """`rules` is the spec's `vcl.canary`, and `agents` has the answers with counters."""
        if self.failure:
            return Verdict(CanaryState.FAILED, self.failure)
        if self.pod not in agents:
            return Verdict(CanaryState.NONE)
        current, running_hash = totals(agents), agents[self.pod]["vcl"]["hash"]
        if self.pod not in current or not running_hash:  # its uptime will tell of the restart
            return Verdict(CanaryState.RUNNING, f"Varnish does not run on {self.pod}, which has the new VCL")
        if self.pod not in self.before or running_hash != self.hash:
            return Verdict(CanaryState.NONE)
        time_is_up = now - self.since >= rules["duration"]
        if cause := self._failure(current, now, rules["maxErrorRatio"], 1 if time_is_up else _ENOUGH_FAILURES):
            return Verdict(CanaryState.FAILED, f"spec.vcl.canary: rolled back: {cause}")
        return Verdict(CanaryState.PASSED) if time_is_up else self.running()

    def running(self) -> Verdict:
        return Verdict(CanaryState.RUNNING, f"the new VCL runs on {self.pod} alone")

    def _failure(self, current: Mapping[str, Totals], now: float, allowed_rise: float, enough: int) -> str:
        """In a sharded cache the other pods pass on the canary's errors. So the norm is the better of their share of
        errors and the canary's own earlier one."""
        earlier = self.before[self.pod]
        if current[self.pod]["uptime"] < earlier["uptime"] + (now - self.since) - _UPTIME_SLACK:
            return f"Varnish restarted on {self.pod}"
        norm = earlier["failed"] / max(1, earlier["requests"])
        failed, requests = self._rise(current, [pod for pod in current if pod != self.pod and pod in self.before])
        if requests:
            norm = min(norm, failed / requests)
        failed, requests = self._rise(current, [self.pod])
        if failed >= enough and failed / max(1, requests) > norm + allowed_rise:
            return f"{failed} of {requests} requests failed on {self.pod}, against {norm:.0%} without it"
        return ""

    def _rise(self, current: Mapping[str, Totals], pods: list[str]) -> tuple[int, int]:
        failed = sum(max(0, current[pod]["failed"] - self.before[pod]["failed"]) for pod in pods)
        return failed, sum(max(0, current[pod]["requests"] - self.before[pod]["requests"]) for pod in pods)


def totals(agents: Mapping[str, AgentStatus]) -> dict[str, Totals]:
    return {pod: answer["errors"] for pod, answer in agents.items() if answer.get("errors")}
