"""Whether a VCL is published."""

import pytest
from _shellac.cluster.deploy.publishing import Trial, is_proven, what_to_publish
from _shellac.objects.publication import Publication
from _shellac.spec.config import build_config

from tests.support.observed import agent, cache, pod, stateful_set

OLD, NEW = build_config(cache()), build_config(cache(preset="api"))
FAILURE = {"field": "spec.vcl", "line": 1, "cause": "no"}

# The active config and the trial, then the active one and the candidate.
DECISIONS = {
    "it compiles": (OLD, Trial("", "web-0", True), NEW, None),
    "it does not": (OLD, Trial("", "web-0", True, FAILURE), OLD, None),
    "no agent answers": (OLD, Trial(""), OLD, NEW),
    "a new cache": (None, Trial(""), None, NEW),
    "it compiles on an image that is being replaced": (OLD, Trial("", "web-0", False), OLD, NEW),
    "it does not compile there": (OLD, Trial("", "web-0", False, FAILURE), OLD, NEW),
    "only its values are new": (NEW, Trial(""), NEW, None),
}


@pytest.mark.parametrize(("before", "trial", "active", "candidate"), DECISIONS.values(), ids=DECISIONS)
def test_what_is_published(before, trial, active, candidate):
    published = what_to_publish(Publication(before), NEW, trial)
    assert (published.active, published.candidate) == (active, candidate)
    assert published.history == ([OLD] if (before, active) == (OLD, NEW) else [])


@pytest.mark.parametrize(("later_format", "has_old_pods"), [(True, True), (True, False), (False, True)])
def test_old_pods_keep_an_active_config_that_they_can_read(later_format, has_old_pods):
    config = NEW | {"format": OLD["format"] + later_format}
    published = what_to_publish(Publication(OLD), config, Trial("", "web-2", True), has_old_pods)
    assert published.configs == ([OLD, config] if later_format and has_old_pods else [config])


# The pods, and what each of their agents runs.
PROOFS = {
    "every pod runs it": ([pod(0), pod(1)], ["new", "new"], True),
    "one has fallen back": ([pod(0), pod(1)], ["new", "old"], False),
    "a ready one does not answer": ([pod(0), pod(1)], ["new"], False),
    "one that has not started needs nothing": ([pod(0), pod(1, ready=None)], ["new"], True),
    "nor does one that is going": ([pod(0), pod(1, terminating=True)], ["new", "old"], True),
    "only pods with the old image run it": ([pod(0, "old")], ["new"], False),
    "there is no pod": ([], [], False),
}


@pytest.mark.parametrize(("pods", "running", "proven"), PROOFS.values(), ids=PROOFS)
def test_a_candidate_becomes_the_last_good_config(pods, running, proven):
    answers = {f"web-{number}": agent(each) for number, each in enumerate(running)}
    assert is_proven("new", stateful_set(), pods, answers) is proven
