"""What an agent says about its pod at /v1/status, and the one reader of that."""

from collections.abc import Iterable
from typing import Any, NotRequired, TypedDict, cast

from .errors import Problem


class VCLFailure(TypedDict):
    """Why a config does not load."""

    field: str
    line: int
    cause: str
    hash: NotRequired[str]


class VCLStatus(TypedDict):
    hash: str  # empty while no VCL is active
    name: str
    loaded: int
    error: VCLFailure | None
    invalidation: bool


class EndpointStatus(TypedDict):
    name: str
    address: str
    port: int
    ready: bool


class BackendStatus(TypedDict):
    name: str
    ready: int
    total: int
    problem: str
    endpoints: list[EndpointStatus]


class PeerStatus(TypedDict):
    name: str
    address: str
    ready: bool
    connected: bool


class InvalidationStatus(TypedDict):
    pending: int
    applied: int


class TargetStatus(TypedDict):
    """One of `invalidation.forward`. Every pod holds the whole backlog, and counts what it has sent itself."""

    name: str
    backlog: int  # batches
    lag: float  # the age of the oldest, in seconds
    lastError: str
    failures: dict[str, int]  # by status; 0 is no answer
    widened: int
    lastWidened: str  # why


class RefusalStatus(TypedDict):
    """The invalidations that were answered with a 4xx status. No cause quotes a credential."""

    count: int  # since the agent started
    lastCause: str
    recentCauses: list[str]  # a few, of the last 15 minutes


class CrashStatus(TypedDict):
    """The times that varnishd ended by itself or was killed."""

    count: int  # in this pod
    recentCause: str  # empty after an hour without one


class ApiFailure(TypedDict):
    status: int  # 0 for no answer
    message: str


class Totals(TypedDict):
    """Since varnishd started."""

    requests: int
    failed: int
    uptime: int


class Traffic(TypedDict):
    """Visitors' requests by outcome, and what they cost. `total` and `fetches` count from the start of varnishd."""

    recent: dict[str, int]
    total: dict[str, int]
    fetches: int  # from origins
    identityHeaders: NotRequired[dict[str, int]]  # the recent requests that were passed for each
    failedFetches: NotRequired[dict[str, int]]  # the recent ones, by cause


class AgentStatus(TypedDict):
    pod: str
    version: NotRequired[str]
    format: int  # the newest config format that the agent reads
    ready: bool
    draining: bool
    caching: bool
    membersInDoubt: NotRequired[str]  # why the pod gets no lease and answers no invalidation with 200
    vcl: VCLStatus
    backends: list[BackendStatus]
    certificateProblems: list[str]  # of backends that have other endpoints left
    peers: list[PeerStatus]
    invalidations: InvalidationStatus
    refusals: RefusalStatus
    forwarding: NotRequired[list[TargetStatus]]
    apiError: ApiFailure | None
    failedTasks: list[str]
    maintenance: bool
    crashes: CrashStatus
    agentRestarts: int  # since its container started
    # These come with ?counters=true, and are empty while varnishd does not run.
    counters: NotRequired[dict[str, int]]
    errors: NotRequired[Totals]
    traffic: NotRequired[Traffic]


def read_status(answer: dict[str, Any]) -> AgentStatus | None:
    """None for an answer that lacks a part of a status."""
    return cast(AgentStatus, answer) if AgentStatus.__required_keys__ <= answer.keys() else None


def recent_refusals(statuses: Iterable[AgentStatus]) -> list[str]:
    """The same list whichever pod refused, and however often."""
    return sorted({cause for status in statuses for cause in status["refusals"]["recentCauses"]})


def vcl_problem(failure: VCLFailure) -> Problem:
    line = failure.get("line")
    return Problem(failure["field"], f"line {line}: {failure['cause']}" if line else failure["cause"])


def agent_problems(status: AgentStatus) -> list[str]:
    """What is wrong with an agent whose pod may still be serving."""
    problems = [f"no lease: {status['membersInDoubt']}"] if "membersInDoubt" in status else []
    problems += [f"a background task of the agent failed: {task}" for task in status["failedTasks"]]
    problems += status["certificateProblems"]
    return [status["apiError"]["message"], *problems] if status["apiError"] else problems
