"""When a backend's release is over. `a1` is the first revision of the workload a, and `!` marks a purge."""

import pytest
from shellac.agent.kube.revisions import Revision, after_change

STORIES = {
    "a rolling update": ["a1", "a1 a2", "a2 !", "a2"],
    "a rollback half-way": ["a1", "a1 a2", "a1 !"],
    "a second release half-way": ["a1", "a1 a2", "a1 a3 !", "a3 !"],
    "the strategy Recreate": ["a1", "", "a2 !"],
    "a pod that starts during the rollout": ["a1 a2", "a2 !"],
    "scaling to zero, or the only pod replaced": ["a1", "", "a1"],
    "the same beside another workload": ["a1 b1", "b1", "a1 b1", "a1", "a1 b1"],
    "one of two workloads released": ["a1 b1", "a1 a2 b1", "a2 b1 !"],
    "a Service that is pointed elsewhere": ["a1", "b1 !", "a1 !"],
}


@pytest.mark.parametrize("story", STORIES.values(), ids=list(STORIES))
def test_a_release_ends(story):
    known = []
    for step in story:
        known, has_ended = after_change(known, {Revision(*word) for word in step.rstrip("!").split()})
        assert has_ended == step.endswith("!"), step
