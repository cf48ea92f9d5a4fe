"""Whether a config is published as the last good one, as a candidate beside that, or not at all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...contracts.agent_status import AgentStatus, VCLFailure
from ...contracts.config import Config
from ...objects.publication import Publication
from ...vcl.errors import is_crash
from ..pods import Pod


@dataclass(frozen=True)
class Trial:
    """What came of having one pod compile a config."""

    hash: str
    pod: str = ""  # empty if no agent answered
    conclusive: bool = False  # the pod has the images, environment and volumes that the spec asks for
    failure: VCLFailure | None = None

    @property
    def refuses(self) -> bool:
        """A failure on a pod that is due to be replaced says nothing about its successor, but a crash is not risked."""
        return (self.conclusive and self.failure is not None) or is_crash(self.failure, self.hash)


def what_to_publish(published: Publication, config: Config, trial: Trial, has_old_pods: bool = False) -> Publication:
    if trial.refuses:
        return published
    # An old pod may not read a later format, and it has to find a config that it can start from.
    if has_old_pods and published.active and config["format"] > published.active["format"]:
        return published.with_candidate(config)
    if trial.conclusive or published.active == config:
        return published.with_active(config)
    return published.with_candidate(config)


def is_proven(
    wanted_hash: str, stateful_set: Mapping[str, Any], pods: Sequence[Pod], agents: Mapping[str, AgentStatus]
) -> bool:
    """Whether a candidate may replace the last good config: no pod still needs that one, and a new pod can run this."""
    staying = [pod for pod in pods if not pod.terminating and (pod.ready or pod.name in agents)]
    run_it = all(pod.name in agents and agents[pod.name]["vcl"]["hash"] == wanted_hash for pod in staying)
    return run_it and any(pod.has_runtime_of(stateful_set) for pod in staying)
