"""What a deploy publishes once an agent has given a config up after a crash."""

from types import SimpleNamespace

import pytest
from _shellac.cluster.deploy.vcl_trial import try_vcl
from _shellac.contracts.reasons import Reason
from _shellac.objects.publication import Publication
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl.errors import CRASHED

from tests.support.cluster import cache_manifest


def cache(ttl):
    spec = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}], "rules": [{"ttl": ttl}]}
    return check(cache_manifest("web", "shop", spec))


GOOD, BAD = build_config(cache("1s")), build_config(cache("2s"))


def after_a_pass(published, error=None, record=None):
    answers = {"web-0": {"vcl": {"hash": GOOD["hash"], "error": error}}}
    deployment = SimpleNamespace(
        **{"cache": cache("2s"), "config": BAD, "published": published, "hold": None, "only_try": False},
        **{"pods": [], "has_agents": True, "agents": SimpleNamespace(statuses=lambda _: answers)},
        state=SimpleNamespace(canary=record or {}),
        is_asked_anew=False,
        config_maps=SimpleNamespace(unwritten_values={}),
    )
    try_vcl(deployment)
    return deployment


@pytest.mark.parametrize("published", [Publication(BAD, history=[GOOD]), Publication(GOOD, BAD)])
def test_the_last_good_config_is_published_and_stays(published):
    first = after_a_pass(published, {"field": "spec", "line": 0, "cause": CRASHED, "hash": BAD["hash"]})
    second = after_a_pass(first.to_publish, record=first.state.canary)
    for each in (first, second):
        assert (each.to_publish.configs, each.to_publish.history) == ([GOOD], [])
        assert each.hold.reason == Reason.VCL_REFUSED and CRASHED in each.hold.message


@pytest.mark.parametrize(("cause", "config"), [("it does not compile", BAD), (CRASHED, GOOD)])
def test_another_error_takes_nothing_back(cause, config):
    deployment = after_a_pass(Publication(BAD, history=[GOOD]), {"field": "", "cause": cause, "hash": config["hash"]})
    assert (deployment.to_publish.active, deployment.hold) == (BAD, None)
