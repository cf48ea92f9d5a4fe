"""The next step of a rollout, from the pods as they are."""

import pytest
from _shellac.cluster.deploy.rollout import fewest_pods, next_step

from tests.support.observed import NOW, cache, pod, stateful_set

THREE = {"replicas": 3}
DELAYED = THREE | {"updateStrategy": {"type": "DelayedRollingUpdate", "delayedRollingUpdate": {"delaySeconds": 60}}}
SCALED = {"autoscaling": {"enabled": True, "minReplicas": 1, "maxReplicas": 4}, "resources": {"requests": {"cpu": 1}}}
SHARED_CLAIM = {"pod": {"volumes": [{"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}]}}
OLD = [pod(number, "old") for number in range(3)]

# The spec and the pods, then the replicas, the partition and the seconds until the next step.
STEPS = {
    "at rest": (THREE, [pod(0), pod(1), pod(2)], 3, 0, None),
    "a plain rollout is left to the controller": (THREE, OLD, 3, 0, None),
    "a partition is kept": (THREE | {"updateStrategy": {"rollingUpdate": {"partition": 2}}}, OLD, 3, 2, None),
    "OnDelete has no partition and no second pod": ({"updateStrategy": {"type": "OnDelete"}}, OLD[:1], 1, None, None),
    "a lone pod gets a second": ({}, OLD[:1], 2, 0, 2),
    "which stays while the first is gone": ({}, [pod(1)], 2, 0, 2),
    "and while the first has only just turned ready": ({}, [pod(0, ready=1), pod(1)], 2, 0, 2),
    "and then goes": ({}, [pod(0, ready=3), pod(1)], 1, 0, None),
    "a lone pod that does not serve gets none": ({}, [pod(0, "old", None)], 1, 0, None),
    "room for the second is waited for": ({}, [OLD[0], pod(1, ready=None, unschedulable=59)], 2, 0, 2),
    "but not for ever": ({}, [OLD[0], pod(1, ready=None, unschedulable=60)], 1, 0, None),
    "two pods cannot share a claim": (SHARED_CLAIM, OLD[:1], 1, 0, None),
    "a delayed rollout starts with the last pod": (DELAYED, OLD, 3, 2, 2),
    "it waits for that to be ready": (DELAYED, [*OLD[:2], pod(2, ready=None)], 3, 2, 2),
    "and then for the rest of the delay": (DELAYED, [*OLD[:2], pod(2, ready=45)], 3, 2, 15),
    "and goes on": (DELAYED, [*OLD[:2], pod(2, ready=60)], 3, 1, 2),
    "a terminating pod counts as gone": (DELAYED, [*OLD[:2], pod(2, "old", terminating=True)], 3, 2, 2),
}


@pytest.mark.parametrize(("spec", "pods", "replicas", "partition", "again_after"), STEPS.values(), ids=STEPS)
def test_the_next_step(spec, pods, replicas, partition, again_after):
    step = next_step(cache(**spec).spec, stateful_set(), stateful_set(), pods, NOW)
    assert (step.replicas, step.partition, step.again_after, step.evict) == (replicas, partition, again_after, None)


@pytest.mark.parametrize(
    ("pods", "evicted"),
    [
        (OLD, "web-0"),
        ([pod(0, claims=["ssd"]), *OLD[1:]], "web-1"),
        ([pod(0, ready=1, claims=["ssd"]), *OLD[1:]], None),
        ([*OLD[:2], pod(2, "old", None)], None),
        (OLD[1:], None),
    ],
)
def test_a_pod_that_lacks_a_new_claim_is_evicted_only_while_the_others_serve(pods, evicted):
    step = next_step(cache(**THREE).spec, stateful_set(claims=["ssd"]), stateful_set(), pods, NOW)
    assert (step.evict and step.evict.name) == evicted


def test_the_autoscaler_decides_the_count_but_may_not_take_the_second_pod_away():
    spec = cache(**SCALED).spec
    at_rest = next_step(spec, stateful_set(), stateful_set(4), [pod(number) for number in range(4)], NOW)
    rolling = next_step(spec, stateful_set(), stateful_set(1), OLD[:1], NOW)
    assert [(step.replicas, fewest_pods(spec, step)) for step in (at_rest, rolling)] == [(4, 1), (2, 2)]


@pytest.mark.parametrize(
    ("spec", "template", "evicted"),
    [
        (THREE, "bad", "web-2"),
        (THREE, "new", None),
        (THREE | {"updateStrategy": {"rollingUpdate": {"partition": 3}}}, "bad", None),
    ],
)
def test_a_broken_pod_of_an_earlier_spec_is_not_waited_for(spec, template, evicted):
    pods = [*OLD[:2], pod(2, template, None, waiting={"reason": "ImagePullBackOff"})]
    step = next_step(cache(**spec).spec, stateful_set(), stateful_set(), pods, NOW)
    assert (step.evict and step.evict.name) == evicted
