"""One pass over one cache, as a list of steps. A pass never waits for a pod.

Nothing is written before the API server has agreed to the parts that pass through from the spec, and nothing that
runs is changed before an agent has compiled the VCL. While a VCL is refused or on its canary, the cache stays as it
was; the operator still repairs drift and scales.
"""

from collections.abc import Callable

from ...contracts.errors import ClusterError, InputError
from ...contracts.reasons import Hold, Reason
from ..applier import Applier, retrying_conflicts
from ..lock import exclusively
from ..turns import Turns
from . import applying, ordering, preflight, rendering, restoring, upgrading, vcl_trial
from .deployment import Deployment
from .images import Images
from .targets import Target

Step = Callable[[Deployment], None]

TRYING: list[Step] = [
    rendering.read,
    rendering.plan_memory,
    restoring.restore_publication,
    rendering.render,
    preflight.check_continuation,
    preflight.check_ownership,
    preflight.check_with_api_server,
    upgrading.check_agent_image,
    upgrading.wait_for_turn,
    vcl_trial.grant_access,
    vcl_trial.try_vcl,
]
APPLYING: list[Step] = [
    applying.apply,
    applying.prune,
    vcl_trial.push,
]


def run_pass(
    target: Target,
    images: Images,
    new_applier: Callable[[], Applier],
    *,
    only_try: bool = False,
    only_continue: bool = False,
    turns: Turns | None = None,
) -> Deployment:
    """Runs the steps, again from fresh reads if an object changes under them, and notes the outcome in `target`."""
    passes: list[Deployment] = []

    def attempt(applier: Applier) -> Hold | None:
        passes.append(Deployment(target, applier, images, only_try, only_continue, turns))
        ordering.catch_up(target, applier)
        if target.cache.spec["paused"]:
            return Hold(Reason.PAUSED, "spec.paused is true: nothing is changed")
        return _run_steps(passes[-1])

    try:
        if turns:
            target.hold = retrying_conflicts(lambda: attempt(new_applier()))
        else:
            target.hold = exclusively(target.cache, new_applier, attempt)
    except InputError as error:
        located = error.problems if passes[-1].applier.owner else map(target.document.locate, error.problems)
        target.hold = Hold(Reason.INVALID_SPEC, "; ".join(map(str, located)))
    except ClusterError as error:
        if not passes:
            raise
        target.hold = Hold(Reason.APPLY_FAILED, str(error))
    target.changes += (change for each in passes for change in each.applier.changes)
    target.trial = passes[-1].trial
    return passes[-1]


def _run_steps(deployment: Deployment) -> Hold | None:
    for step in TRYING:
        step(deployment)
    # With a hold, these steps only withdraw the access that the trial needed.
    if deployment.hold or not deployment.only_try:
        for step in APPLYING:
            step(deployment)
    return deployment.hold
