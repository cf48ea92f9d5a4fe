"""The way of a new config to the pods: one agent compiles it, a canary may follow, and only then is it published."""

import contextlib
import functools
import time

from ...contracts.agent_status import VCLFailure, vcl_problem
from ...contracts.config import Config
from ...contracts.errors import ClusterError
from ...contracts.reasons import Hold, Reason
from ...objects.publication import Publication
from ...vcl.errors import is_crash
from ..agents import AgentError
from ..applier import key_of
from .canary import Canary, CanaryState, Verdict, totals
from .deployment import Deployment
from .publishing import Trial, is_proven, what_to_publish

_AGENTS_TRIED = 3
_ROLLBACK_SECONDS = 15
_CANARY_MARGIN = 60  # seconds past its end after which an agent rolls a canary back by itself


def grant_access(deployment: Deployment) -> None:
    """An agent has to read the new config's ConfigMaps and Secrets in order to compile it."""
    if deployment.has_agents:
        deployment.save_state(deployment.recorded + list(map(key_of, deployment.trial_access)))
        for body in deployment.trial_access:
            deployment.applier.apply(body)


def try_vcl(deployment: Deployment) -> None:
    """Decides what to publish, and sets a hold if that is not the new config."""
    published, config = deployment.published, deployment.config
    deployment.to_publish = published
    if Canary.read(deployment.state.canary).hash not in ("", config["hash"]) and not deployment.only_try:
        _end_canary(deployment)
    if crash := _crash(deployment):
        _take_back(deployment, crash)
    elif published.active == config and not deployment.config_maps.unwritten_values:
        deployment.to_publish = published.with_active(config)
    elif published.candidate == config:
        answers = deployment.agents.statuses(deployment.pods)
        if is_proven(config["hash"], deployment.stateful_set, deployment.pods, answers):
            deployment.to_publish = published.with_active(config)
    elif deployment.only_try:
        _conclude(deployment, _compile(deployment, "dryRun=true"))
    else:
        _try_with_canary(deployment)


def push(deployment: Deployment) -> None:
    """Agents also load what is published; a push only tells this run when they have."""
    config, applier = deployment.config, deployment.applier
    new_values = deployment.config_maps.unwritten_values and not deployment.hold
    is_new = deployment.published.wanted_hash != config["hash"] or new_values
    if deployment.has_agents and deployment.to_publish.active == config and is_new and not applier.check_mode:
        current = [pod for pod in deployment.pods if pod.ready and pod.has_runtime_of(deployment.stateful_set)]
        applier.meanwhile(lambda: deployment.agents.on_each(current, lambda pod: deployment.agents.load(pod, config)))


def _crash(deployment: Deployment) -> str:
    """What there is to say if the config has made varnishd crash. A person who runs it again means it."""
    config, record = deployment.config, Canary.read(deployment.state.canary)
    if record.crashed and record.hash == config["hash"]:
        return "" if deployment.is_asked_anew else record.failure
    has_run = config["hash"] in (record.hash, deployment.published.wanted_hash)
    answers = deployment.agents.statuses(deployment.pods) if has_run and deployment.has_agents else {}
    for vcl in (answer["vcl"] for answer in answers.values()):
        if vcl["error"] and vcl["hash"] != config["hash"] and is_crash(vcl["error"], config["hash"]):
            return _said(deployment, vcl["error"])
    return ""


def _take_back(deployment: Deployment, crash: str) -> None:
    """Pods that have crashed are back on the config before. This is for the others, and for new ones."""
    published, config = deployment.published, deployment.config
    if not deployment.only_try:
        _end_canary(deployment)
    if published.active == config and published.history:
        deployment.to_publish = Publication(history=published.history[1:]).with_active(published.history[0])
    elif published.active and published.candidate == config:
        deployment.to_publish = published.with_active(published.active)
    deployment.state.canary = Canary(config["hash"], failure=crash, crashed=True).record()
    deployment.hold = Hold(Reason.VCL_REFUSED, crash)


def _said(deployment: Deployment, failure: VCLFailure) -> str:
    return str(deployment.cache.in_own_terms(vcl_problem(failure)))


def _try_with_canary(deployment: Deployment) -> None:
    config, verdict = deployment.config, _verdict(deployment)
    if verdict.state == CanaryState.RUNNING:
        deployment.hold = Hold(Reason.CANARY, verdict.message)
    elif verdict.state == CanaryState.FAILED:
        _end_canary(deployment)
        deployment.state.canary = Canary(config["hash"], failure=verdict.message).record()
        deployment.hold = Hold(Reason.CANARY_FAILED, verdict.message)
    else:
        deployment.state.canary = {}
        replaces_one = deployment.published.active not in (None, config)
        if deployment.cache.spec["vcl"]["canary"]["enabled"] and replaces_one and verdict.state == CanaryState.NONE:
            _start_canary(deployment)
        else:
            _conclude(deployment, _earlier_trial(deployment) or _compile(deployment, ""))


def _verdict(deployment: Deployment) -> Verdict:
    canary, rules = Canary.read(deployment.state.canary), deployment.cache.spec["vcl"]["canary"]
    # A person who runs a failed change again means it.
    if not (canary.hash and rules["enabled"]) or (canary.failure and deployment.is_asked_anew):
        return Verdict(CanaryState.NONE)
    answers = {} if canary.failure else deployment.agents.statuses(deployment.pods, counters=True)
    return canary.verdict(rules, answers, time.time())


def _start_canary(deployment: Deployment) -> None:
    before = totals(deployment.agents.statuses(deployment.pods, counters=True))
    seconds = deployment.cache.spec["vcl"]["canary"]["duration"] + _CANARY_MARGIN
    # As a candidate the config would reach every pod at once, so an agent has to answer.
    trial = _compile(deployment, f"hold={seconds:.0f}", needs_answer=True)
    serves = any(pod.name == trial.pod and pod.ready for pod in deployment.pods)
    needs_new_pod = not trial.conclusive if trial.failure else not serves
    if needs_new_pod and any(pod.ready for pod in deployment.pods) and not deployment.applier.check_mode:
        # Once published, it would go to each new pod with no canary. So those pods start with the present config.
        deployment.hold = Hold(Reason.CANARY, "the new VCL waits for a new pod to be its canary")
        deployment.rolls_out = True
        return None
    if trial.failure or not serves or deployment.applier.check_mode:
        return _conclude(deployment, trial)
    canary = Canary(deployment.config["hash"], trial.pod, time.time(), before)
    deployment.state.canary = canary.record()
    deployment.hold = Hold(Reason.CANARY, canary.running().message)


def _conclude(deployment: Deployment, trial: Trial) -> None:
    deployment.trial = trial
    has_old_pods = not all(pod.has_runtime_of(deployment.stateful_set) for pod in deployment.pods)
    deployment.to_publish = what_to_publish(deployment.published, deployment.config, trial, has_old_pods)
    if trial.refuses and trial.failure:
        deployment.hold = Hold(Reason.VCL_REFUSED, _said(deployment, trial.failure))
        if is_crash(trial.failure, trial.hash):
            _take_back(deployment, deployment.hold.message)


def _earlier_trial(deployment: Deployment) -> Trial | None:
    """That of the role's step before this one, if its pod is still there to stand for the others."""
    trial = deployment.target.trial
    current = [pod.name for pod in deployment.pods if pod.has_runtime_of(deployment.stateful_set)]
    return trial if trial and trial.hash == deployment.config["hash"] and trial.pod in current else None


def _compile(deployment: Deployment, query: str, needs_answer: bool = False) -> Trial:
    applier, wanted = deployment.applier, deployment.stateful_set
    config: Config = deployment.config.copy()
    if deployment.config_maps.unwritten_values:  # the agents cannot read them yet
        config.setdefault("pinned", deployment.config_maps.unwritten_values)
    if applier.check_mode or config != deployment.config:
        query = "dryRun=true"
    running = [pod for pod in deployment.pods if pod.has_agent and not pod.terminating]
    running.sort(key=lambda pod: (not pod.has_runtime_of(wanted), not pod.ready, -pod.ordinal))
    # In check mode the agents have not been given access to what the new config reads.
    if applier.check_mode and any((change.after or {}).get("kind") == "Role" for change in applier.changes):
        running = []
    unreachable = None
    for pod in running[:_AGENTS_TRIED]:
        try:
            failure = applier.meanwhile(functools.partial(deployment.agents.load, pod, config, query))
            return Trial(config["hash"], pod.name, pod.has_runtime_of(wanted), failure)
        except AgentError as error:
            unreachable = error if pod.ready else unreachable
    if unreachable and needs_answer:
        raise ClusterError(f"no pod can be the canary: {unreachable}")
    return Trial(config["hash"])


def _end_canary(deployment: Deployment) -> None:
    """Returns once its pod has compiled the published config again, so that "rolled back" is true when it is said."""
    canary, agents = Canary.read(deployment.state.canary), deployment.agents
    deployment.state.canary = {}
    pod = next((pod for pod in deployment.pods if pod.name == canary.pod), None)
    if not pod or deployment.applier.check_mode:
        return
    deployment.applier.before_write()
    with contextlib.suppress(AgentError):  # the agent rolls back by itself in the end
        agents.request(pod, "DELETE", "/v1/config")
        deadline = time.monotonic() + _ROLLBACK_SECONDS
        while time.monotonic() < deadline and agents.request(pod, "GET", "/v1/status")[1]["vcl"]["hash"] == canary.hash:
            time.sleep(0.2)
