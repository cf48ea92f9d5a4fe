"""When one resource's playbook or observer is next due. Times are those of the monotonic clock."""

import math
from dataclasses import dataclass

from _shellac.contracts.run_result import RunResult

NEVER = math.inf
_MAX_BACKOFF_SECONDS = 300
# Lets the events of one rollout step arrive together, and an agent follow its endpoints first.
_OBSERVE_DELAY_SECONDS = 0.5
_OBSERVE_RETRY_SECONDS = 10
_FREE_REPAIRS = 20
_CALM_SECONDS = 30


@dataclass
class Schedule:
    has_observer: bool
    run_at: float = NEVER
    observe_at: float = NEVER
    last_run: float = -math.inf
    failures: int = 0
    repairs: int = 0

    def observe_soon(self, now: float, delay: float | None = _OBSERVE_DELAY_SECONDS) -> None:
        if self.has_observer and delay is not None:
            self.observe_at = min(self.observe_at, now + delay)

    def count_repair(self, now: float) -> float:
        """Return how long to hold the repair back: should another controller keep undoing it, the two must not spin."""
        self.repairs = self.repairs + 1 if now - self.last_run < _CALM_SECONDS else 0
        return min(0.25 * max(self.repairs - _FREE_REPAIRS, 0), 5)

    def ran(self, result: RunResult, now: float) -> None:
        self.last_run = now
        self.failures = self.failures + 1 if result.error and result.retry else 0
        if self.failures:
            self.run_at = now + min(2 ** (self.failures - 1), _MAX_BACKOFF_SECONDS)
        else:
            self.run_at = NEVER if result.run_after is None else now + result.run_after
        self.observe_soon(now, result.observe_after)

    def observed(self, result: RunResult, now: float) -> None:
        if result.error:
            self.observe_at = now + _OBSERVE_RETRY_SECONDS
            return
        self.observe_soon(now, result.observe_after)
        if result.run_after is not None and not self.failures:
            self.run_at = min(self.run_at, max(now + result.run_after, self.last_run + 1))
