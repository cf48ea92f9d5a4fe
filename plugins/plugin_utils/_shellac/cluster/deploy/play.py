"""A deploy by a person's playbook: try the VCL, apply, wait."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...contracts.errors import ClusterError, InputError
from ...contracts.reasons import FAILURES, Reason
from ...vcl.errors import is_crash
from ..agents import list_pods
from ..applier import Applier
from ..connection import Cluster
from ..holdings import owner_of
from ..observer import ObservedStatus, observe_status
from .images import Images
from .ordering import catch_up
from .steps import run_pass
from .targets import Target, in_parallel

_POLL_SECONDS = 0.7
_RETRY_ANNOTATION = "shellac.varnish/retried"
# Seconds for which these may last before the wait ends. A pod with no node is waited for, since a node may be coming.
_CREATE_PATIENCE, _PULL_PATIENCE = 5, 20


def _has_agents(api: Cluster, target: Target) -> bool:
    """Without one there is nothing to try the VCL on. On an error, the pass that follows reports it."""
    try:
        return any(pod.has_agent for pod in list_pods(api, target.cache.namespace, target.cache.name))
    except ClusterError:
        return True


@dataclass
class Play:
    api: Cluster
    images: Images
    check_mode: bool = False
    progress: Callable[[str], None] = lambda line: None
    _stuck_since: dict[str, float] = field(default_factory=dict)

    def try_vcl(self, target: Target) -> None:
        if _has_agents(self.api, target):
            self._pass(target, only_try=True)

    def apply(self, target: Target) -> None:
        """One pass, which may leave a canary or a rollout unfinished."""
        self._pass(target)
        target.applied = True

    def resume(self, target: Target) -> None:
        """Takes up what an earlier run has applied."""
        self._pass(target, only_continue=True)

    def wait(self, targets: Sequence[Target], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        waiting = list(filter(_is_unfinished, targets))
        while waiting:
            in_parallel(lambda target: self._watch(target, seconds, time.monotonic() > deadline), waiting)
            if waiting := list(filter(_is_unfinished, waiting)):
                time.sleep(_POLL_SECONDS)

    def _pass(self, target: Target, **options: bool) -> None:
        def new_applier() -> Applier:
            return Applier(self.api, check_mode=self.check_mode, whose=owner_of(target.cache))

        # Once this run's images are recorded, a later run may record others.
        is_recorded = target.accepted and not (target.hold and target.hold.reason == Reason.CANARY)
        try:
            run_pass(
                target, Images(keeps_agent=True) if is_recorded else self.images, new_applier, turns=None, **options
            )
        except ClusterError as error:
            target.failure = str(error)
        if target.trial and target.trial.refuses and target.trial.failure:
            target.failure = str(target.locate(target.trial.failure))
        elif target.hold and target.hold.reason in FAILURES:
            target.failure = target.hold.message

    def _watch(self, target: Target, seconds: float, time_is_up: bool) -> None:
        said = target.observed.message if target.observed else ""
        try:
            catch_up(target, Applier(self.api))
            observed = target.observed = observe_status(Applier(self.api), target.cache, target.hold)
            if observed.ready:
                catch_up(target, Applier(self.api))  # What is ready may be a later run's work.
        except (ClusterError, InputError) as error:
            if not isinstance(error, ClusterError) or error.status in (401, 403, 410) or time_is_up:
                target.failure = str(error)
            return
        if observed.ready:
            return
        if observed.message not in ("", said):
            self.progress(f"{target}: {observed.message}")
        if not target.hold and (failure := observed.seen.vcl_error()):
            if is_crash(failure, failure["hash"]):
                self._pass(target)  # It publishes the last good config again.
            target.failure = str(target.locate(failure))
        elif time_is_up:
            target.failure = f"not ready after {seconds:g} s: {observed.message}"
        elif cause := self._stuck_on(target, observed):
            target.failure = cause
        elif observed.run_after is not None:
            self._pass(target)

    def _stuck_on(self, target: Target, observed: ObservedStatus) -> str:
        stateful_set = observed.seen.stateful_set or {}
        # A pod with an earlier template may be about to be replaced by one that works.
        current = [pod for pod in observed.seen.staying if pod.has_template_of(stateful_set)]
        if refusing := next((pod for pod in current if pod.refuses_to_start), None):
            return f"{refusing.name}: {refusing.trouble()}"
        if observed.run_after is not None:
            return ""
        lacks_image = any(pod.lacks_image for pod in current)
        not_created = observed.reason == Reason.FAILED_CREATE
        if not (lacks_image or not_created):
            self._stuck_since.pop(str(target), None)
            return ""
        if not_created and str(target) not in self._stuck_since:
            # The cause may be gone while the controller backs off. Any change makes it try again at once.
            with contextlib.suppress(ClusterError):
                self.api.patch(stateful_set, {"metadata": {"annotations": {_RETRY_ANNOTATION: f"{time.time():.0f}"}}})
        since = self._stuck_since.setdefault(str(target), time.monotonic())
        patience = _CREATE_PATIENCE if not_created else _PULL_PATIENCE
        return observed.message if time.monotonic() - since > patience else ""


def _is_unfinished(target: Target) -> bool:
    paused = target.hold and target.hold.reason == Reason.PAUSED
    return not (target.failure or paused or (target.observed and target.observed.ready))
