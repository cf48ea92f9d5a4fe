"""The reasons that a status gives for a cache that is not Ready. Scripts and GitOps tools match these words."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    INVALID_SPEC = "InvalidSpec"
    VCL_REFUSED = "VCLRefused"
    COMPILE_FAILED = "CompileFailed"
    CANARY_FAILED = "CanaryFailed"
    APPLY_FAILED = "ApplyFailed"
    FAILED_CREATE = "FailedCreate"
    POD_FAILING = "PodFailing"
    CANARY = "Canary"
    PAUSED = "Paused"
    CREATING = "Creating"
    REPLACING_STATEFUL_SET = "ReplacingStatefulSet"
    ROLLING_OUT = "RollingOut"
    WAITING_FOR_PODS = "WaitingForPods"
    LOADING = "Loading"
    # Those of the condition UpgradePending, with which a cache is Ready all the same.
    WAITING_FOR_TURN = "WaitingForTurn"
    UPGRADE_STOPPED = "UpgradeStopped"


# A deploy ended with one of these.
FAILURES = (Reason.INVALID_SPEC, Reason.VCL_REFUSED, Reason.CANARY_FAILED, Reason.APPLY_FAILED)
# A deploy has to run again to get past these.
PENDING = (Reason.CANARY, Reason.REPLACING_STATEFUL_SET)
# Only a change of the spec, or of its ConfigMaps, ends these.
STALLED = (Reason.INVALID_SPEC, Reason.VCL_REFUSED, Reason.CANARY_FAILED, Reason.COMPILE_FAILED)
# The objects are applied, but the cluster cannot run the pods.
POD_TROUBLE = (Reason.FAILED_CREATE, Reason.POD_FAILING)


@dataclass(frozen=True)
class Hold:
    """Why the spec is not being carried out, or not yet."""

    reason: Reason
    message: str
