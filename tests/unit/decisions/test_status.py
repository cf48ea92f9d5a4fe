"""The status of a cache of two pods, from what is observed."""

from dataclasses import replace

import pytest
from _shellac.cluster.status import Observation, build_status, condition_of, recorded_hold, stamped
from _shellac.contracts.agent_status import AgentStatus, read_status
from _shellac.contracts.reasons import Hold, Reason

from tests.support.observed import agent, cache, pod, stateful_set

WELL = Observation(stateful_set(2), [pod(0), pod(1)], {"web-0": agent(), "web-1": agent()}, "good")
BROKEN = agent("old", {"hash": "good", "field": "spec.vcl.template", "line": 3, "cause": "no such backend"})
NO_IMAGE = {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "v:9": ErrImagePull: not found'}


def second(body=None, answer=None, **changes):
    answers = {"web-0": agent()} | ({"web-1": answer} if answer else {})
    return replace(WELL, pods=[pod(0), *([body] if body else [])], agents=answers, **changes)


# What is observed, then the phase, the reason of Ready, and a part of the message.
CASES = {
    "all is well": (WELL, "Ready", "Serving", ""),
    "no StatefulSet": (Observation(), "Pending", "Creating", "does not exist"),
    "no replicas": (Observation(stateful_set(0)), "Stopped", "ScaledToZero", ""),
    "a pod starts": (second(pod(1, ready=None)), "Pending", "WaitingForPods", "1 of 2"),
    "a pod is outdated": (second(pod(1, "old"), agent()), "Pending", "RollingOut", ""),
    "the controller lags": (
        replace(WELL, stateful_set=stateful_set(2, observedGeneration=0)),
        "Pending",
        "RollingOut",
        "",
    ),
    "a pod loads": (second(pod(1), agent("old")), "Pending", "Loading", "on web-1"),
    "an agent does not answer": (second(pod(1)), "Pending", "Loading", "on web-1"),
    "no node": (second(pod(1, ready=None, unschedulable=1)), "Degraded", "PodFailing", "scheduled: no room"),
    "no image": (second(pod(1, ready=None, waiting=NO_IMAGE)), "Degraded", "PodFailing", "image v:9: not found"),
    "no volume": (second(pod(1, ready=None), warnings={"web-1": "no Secret"}), "Degraded", "PodFailing", "no Secret"),
    "no quota for one": (second(warnings={"web": "quota"}), "Degraded", "FailedCreate", "quota"),
    "no quota for any": (Observation(stateful_set(2), warnings={"web": "quota"}), "Pending", "FailedCreate", "quota"),
    "the VCL fails": (second(pod(1), BROKEN), "Error", "CompileFailed", "spec.vcl.template: line 3: no such"),
    "it fails on a pod that is going": (second(pod(1, "old"), BROKEN), "Pending", "RollingOut", ""),
    "no endpoint": (
        replace(WELL, agents=dict.fromkeys(WELL.agents, agent(endpoints=0))),
        "Degraded",
        "Serving",
        "app: no",
    ),
    "an agent is locked out": (second(pod(1), agent(apiError={"message": "401"})), "Degraded", "Serving", "web-1: 401"),
    "a pod is in doubt": (second(pod(1), agent(membersInDoubt="why")), "Degraded", "Serving", "web-1: no lease: why"),
    "an agent's task failed": (second(pod(1), agent(failedTasks=["lease"])), "Degraded", "Serving", "failed: lease"),
}


def test_invalidation_is_not_guaranteed_while_a_pod_is_in_doubt():
    status = build_status(cache(replicas=2), second(pod(1), agent(membersInDoubt="why")), None)
    condition = condition_of(status, "InvalidationGuaranteed")
    assert (condition["status"], condition["reason"], condition["message"]) == ("False", "MembersInDoubt", "web-1: why")


def test_refusals_show_in_the_message_and_their_number_changes_nothing():
    def status(count, last):
        refusals = {"count": count, "lastCause": last, "recentCauses": ["no profile", "no token"]}
        return build_status(cache(replicas=2), second(pod(1), agent(refusals=refusals)), None)

    first = status(2, "no token")
    assert (first["phase"], first["message"]) == ("Ready", "invalidations were refused: no profile; no token")
    assert status(900, "no profile") == first


@pytest.mark.parametrize(("seen", "phase", "reason", "message"), CASES.values(), ids=CASES)
def test_the_phase_and_the_reason(seen, phase, reason, message):
    status = build_status(cache(replicas=2), seen, None)
    ready = condition_of(status, "Ready")
    assert (status["phase"], ready["reason"], ready["status"]) == (
        phase,
        reason,
        str(reason in ("Serving", "ScaledToZero")),
    )
    assert message in status["message"]
    assert (status["readyPeers"], status["totalPeers"]) == (sum(each.ready for each in seen.pods), len(seen.pods))


@pytest.mark.parametrize(
    ("reason", "phase", "progressing", "stalled"),
    [
        (Reason.INVALID_SPEC, "Error", "False", "True"),
        (Reason.VCL_REFUSED, "Error", "False", "True"),
        (Reason.CANARY_FAILED, "Error", "False", "True"),
        (Reason.APPLY_FAILED, "Error", "False", None),
        (Reason.CANARY, "Pending", "True", None),
        (Reason.PAUSED, "Pending", "False", None),
    ],
)
def test_a_hold_outranks_what_is_observed_and_can_be_read_back(reason, phase, progressing, stalled):
    status = build_status(cache(), WELL, Hold(reason, "why"))
    conditions = [condition_of(status, name).get("status") for name in ("Ready", "Progressing", "Stalled")]
    assert (status["phase"], conditions) == (phase, ["False", progressing, stalled])
    assert recorded_hold(status) == Hold(reason, "why")


@pytest.mark.parametrize(("untested", "synced"), [(True, "Unknown"), (False, "True")])
def test_with_no_pod_only_a_vcl_that_has_compiled_is_synced(untested, synced):
    status = build_status(cache(replicas=0), Observation(stateful_set(0), untested=untested), None)
    assert condition_of(status, "VCLSynced")["status"] == synced


def test_only_a_condition_that_turns_gets_a_new_time():
    before = build_status(cache(), WELL, None)
    before["conditions"] = [each | {"lastTransitionTime": "then"} for each in before["conditions"]]
    after = stamped(build_status(cache(), second(pod(1)), None), {"metadata": {"generation": 7}, "status": before})
    turned = {each["type"] for each in after["conditions"] if each["lastTransitionTime"] != "then"}
    assert (turned, after["observedGeneration"]) == ({"Ready", "VCLSynced", "Progressing"}, 7)


def test_pods_with_public_addresses_are_told_what_to_set():
    public = pod(1)
    public.body["status"]["podIP"] = "2001:db8::1"
    status = build_status(cache(replicas=2), second(public, agent()), None)
    assert (status["phase"], "spec.invalidation.purge.allowedSources" in status["message"]) == ("Ready", True)


@pytest.mark.parametrize(
    ("reason", "cause", "said"),
    [("OOMKilled", "was killed", "was killed for lack of memory"), ("Error", "panicked: here", "panicked: here")],
)
def test_a_recent_crash_is_told_and_leaves_the_cache_ready(reason, cause, said):
    restarted = pod(1)
    container = {"name": "varnish", "state": {"running": {}}, "lastState": {"terminated": {"reason": reason}}}
    restarted.body["status"]["containerStatuses"] = [container]
    status = build_status(cache(), second(restarted, agent(crashes={"count": 1, "recentCause": cause})), None)
    assert (status["phase"], status["message"]) == ("Ready", f"varnishd in web-1 {said}")
    assert condition_of(status, "VarnishCrashed")["status"] == "True"
    assert condition_of(build_status(cache(), WELL, None), "VarnishCrashed") == {}


def test_an_answer_that_lacks_a_part_of_a_status_is_none():
    whole = dict.fromkeys(AgentStatus.__required_keys__)
    assert "version" not in whole and read_status(whole) == whole
    assert read_status({name: None for name in whole if name != "refusals"}) is None
