"""The canary's verdict. web-1 has run the new VCL since the time 0, and should for 30 s."""

import pytest
from _shellac.cluster.deploy.canary import Canary, CanaryState

from tests.support.observed import agent

NONE, RUNNING, PASSED, FAILED = CanaryState
RULES = {"duration": 30, "maxErrorRatio": 0.05}


def totals(failed, requests, uptime):
    return {"failed": failed, "requests": requests, "uptime": uptime}


def verdict(seconds, own, other=(0, 100), failed_before=0, uptime=None, running="new"):
    """`own` and `other` are each pod's failures and requests since the start."""
    before = dict.fromkeys(("web-0", "web-1"), totals(failed_before, 1000, 500))
    answers = {
        "web-0": agent("old", errors=totals(failed_before + other[0], 1000 + other[1], 500 + seconds)),
        "web-1": agent(running, errors=totals(failed_before + own[0], 1000 + own[1], uptime or 500 + seconds)),
    }
    return Canary("new", "web-1", 0, before).verdict(RULES, answers, seconds)


CASES = {
    "no errors so far": (verdict(10, (0, 100)), RUNNING),
    "none to the end": (verdict(30, (0, 100)), PASSED),
    "no traffic at all": (verdict(30, (0, 0), (0, 0)), PASSED),
    "four errors do not end it early": (verdict(10, (4, 4)), RUNNING),
    "five do": (verdict(10, (5, 5)), FAILED),
    "at the end one is enough": (verdict(30, (1, 2)), FAILED),
    "a rise up to the limit": (verdict(30, (5, 100)), PASSED),
    "a rise above it": (verdict(30, (6, 100)), FAILED),
    "an origin that was failing before, for every pod": (verdict(30, (20, 100), (20, 100), 200), PASSED),
    "other pods that pass the canary's errors on": (verdict(30, (50, 100), (50, 100)), FAILED),
    "an origin that has recovered for the others": (verdict(30, (20, 100), (0, 100), 200), FAILED),
    "a restart of Varnish": (verdict(10, (0, 0), uptime=2), FAILED),
    "an uptime that is counted late": (verdict(10, (0, 0), uptime=508), RUNNING),
    "a pod that has gone back to the old VCL": (verdict(30, (0, 100), running="old"), NONE),
    "a Varnish that is not running": (verdict(99, (0, 0), running=""), RUNNING),
    "a pod that is gone": (Canary("new", "web-1").verdict(RULES, {}, 30), NONE),
    "a failure is remembered": (Canary("new", failure="errors").verdict(RULES, {}, 0), FAILED),
}


@pytest.mark.parametrize(("given", "state"), CASES.values(), ids=CASES)
def test_the_verdict(given, state):
    assert given.state == state


def test_a_failure_gives_the_figures():
    assert verdict(30, (6, 100)).message.endswith(
        "rolled back: 6 of 100 requests failed on web-1, against 0% without it"
    )


def test_the_record_has_the_released_form():
    record = {"hash": "new", "pod": "web-1", "since": 5.0, "before": {"web-1": totals(0, 1, 2)}}
    for each in (record, {"hash": "new", "failure": "errors"}, {}):
        assert Canary.read(each).record() == each
