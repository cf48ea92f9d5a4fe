"""The way of a new config to the pods: one agent compiles it, a canary may follow, and only then is it published."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ...contracts import errors
from ...contracts.agent_status import vcl_problem
from ...objects import publication
from ...spec import resource
from .. import pods, status
from ..agents import AgentError, Agents
from ..applier import Applier
from ..connection import Body
from ..state import State
from . import canary

_AGENTS_TRIED = 3
_TAKE_BACK_SECONDS = 15
_CANARY_MARGIN = 60  # seconds past its end after which an agent takes a canary back by itself


@dataclass
class Delivery:
    cache: resource.Checked
    config: Body
    stateful_set: Body  # as wanted
    found: Sequence[pods.Pod]
    agents: Agents
    applier: Applier
    state: State
    new_values: Body  # the data of ConfigMaps that the agents cannot read yet, by name
    refusal: Body | None = None  # an agent's account of why the config does not compile

    def decide(self, published: publication.Publication) -> tuple[publication.Publication, status.Hold | None]:
        """What to publish now, and why that is not the config, if it is not."""
        if self.state.canary and self.state.canary.get("hash") != self.config["hash"]:
            self._end_canary()
        if published.active == self.config and not self.new_values:
            return published.with_active(self.config), None
        if published.candidate == self.config:
            proven = is_proven(self.config["hash"], self.stateful_set, self.found, self.agents.statuses(self.found))
            return (published.with_active(self.config) if proven else published), None
        if hold := self._watch_canary():
            return published, hold
        passed_canary, self.state.canary = bool(self.state.canary), {}
        with_canary = self.cache.spec["vcl"]["canary"]["enabled"] and published.active not in (None, self.config)
        with_canary &= not passed_canary

        before = self._totals(self.agents.statuses(self.found, counters=True)) if with_canary else {}
        pod, refusal = self._try_on_one_pod(with_canary)
        vouches = pod is not None and pod.has_runtime_of(self.stateful_set)
        if refusal and vouches:
            self.refusal = refusal
            return published, status.Hold("VCLRefused", str(self.cache.in_own_terms(vcl_problem(refusal))))
        if pod and not refusal and with_canary and pod.ready and not self.applier.check_mode:
            self.state.canary = {"hash": self.config["hash"], "pod": pod.name, "since": time.time(), "before": before}
            return published, status.Hold("Canary", f"the new VCL runs on {pod.name} alone")
        vouches |= published.active == self.config
        return (published.with_active if vouches else published.with_candidate)(self.config), None

    def push(self) -> None:
        """Agents also load what is published; a push only tells this run when they have."""
        self.applier.fence()
        current = [pod for pod in self.found if pod.ready and pod.has_runtime_of(self.stateful_set)]
        self.agents.on_each(current, lambda pod: self.agents.load(pod, self.config))

    def _try_on_one_pod(self, with_canary: bool) -> tuple[pods.Pod | None, Body | None]:
        query = f"hold={self.cache.spec['vcl']['canary']['duration'] + _CANARY_MARGIN:.0f}" if with_canary else ""
        trial = {"pinned": self.new_values} | self.config if self.new_values else self.config
        if self.applier.check_mode or trial != self.config:
            query = "dryRun=true"
        running = [pod for pod in self.found if pod.has_agent and not pod.terminating]
        running.sort(key=lambda pod: (not pod.has_runtime_of(self.stateful_set), not pod.ready, -pod.ordinal))
        away = None
        for pod in running[:_AGENTS_TRIED]:
            self.applier.fence()
            try:
                return pod, self.agents.load(pod, trial, query)
            except AgentError as error:
                away = error if pod.ready else away
        if away and with_canary:  # as a candidate it would reach every pod at once
            raise errors.ClusterError(f"no pod can be the canary: {away}")
        return None, None

    def _watch_canary(self) -> status.Hold | None:
        """None when there is no canary, and when it has passed."""
        running, rules = self.state.canary, self.cache.spec["vcl"]["canary"]
        if running.get("failure") and self.applier.owner and rules["enabled"]:  # a person who runs it again means it
            return status.Hold("CanaryFailed", running["failure"])
        seconds = time.time() - running.get("since", 0)
        answers = self.agents.statuses(self.found, counters=True) if "before" in running and rules["enabled"] else {}
        totals, pod = self._totals(answers), running.get("pod", "")
        if pod in answers and not (pod in totals and answers[pod]["vcl"]["hash"]):  # the verdict needs its counters
            return status.Hold("Canary", f"Varnish does not run on {pod}, which has the new VCL")
        if pod not in totals or pod not in running["before"] or answers[pod]["vcl"]["hash"] != self.config["hash"]:
            self.state.canary = {}
            return None
        final = seconds >= rules["duration"]
        if cause := canary.failure(pod, running["before"], totals, seconds, rules["maxErrorRatio"], final):
            self._end_canary()
            self.state.canary = {"hash": self.config["hash"], "failure": f"spec.vcl.canary: {cause}"}
            return status.Hold("CanaryFailed", self.state.canary["failure"])
        return None if final else status.Hold("Canary", f"the new VCL runs on {pod} alone")

    def _end_canary(self) -> None:
        for pod in self.found:
            if pod.name == self.state.canary.get("pod") and not self.applier.check_mode:
                self.applier.fence()
                with contextlib.suppress(AgentError):  # its hold runs out
                    self._take_back(pod)
        self.state.canary = {}

    def _take_back(self, pod: pods.Pod) -> None:
        """Returns once the pod has compiled the published config again, so that "taken back" is true when said."""
        self.agents.request(pod, "DELETE", "/v1/config")
        deadline = time.monotonic() + _TAKE_BACK_SECONDS
        while time.monotonic() < deadline:
            if self.agents.request(pod, "GET", "/v1/status")[1]["vcl"]["hash"] != self.state.canary.get("hash"):
                return
            time.sleep(0.2)

    @staticmethod
    def _totals(answers: dict[str, Body]) -> dict[str, dict[str, int]]:
        return {name: answer["errors"] for name, answer in answers.items() if answer.get("errors")}


def is_proven(wanted_hash: str, stateful_set: Body, found: Sequence[pods.Pod], answers: dict[str, Body]) -> bool:
    """Whether a candidate may replace the last good config: no pod still needs that one, and a new pod can run this."""
    staying = [pod for pod in found if not pod.terminating and (pod.ready or pod.name in answers)]
    run_it = all(answers.get(pod.name, {}).get("vcl", {}).get("hash") == wanted_hash for pod in staying)
    return run_it and any(pod.has_runtime_of(stateful_set) for pod in staying)
