"""One client's fetches are limited for the whole cache, wherever its requests arrive."""

import itertools

import pytest

from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.sites import Page

numbers = itertools.count()
LIMIT = 10
RULES = [
    {"match": {"pathPrefix": "/limited"}, "rateLimit": {"requests": LIMIT, "per": "10h"}},
    {"match": {"pathPrefix": "/dry"}, "rateLimit": {"requests": LIMIT, "per": "10h", "dryRun": True}},
]


@pytest.fixture(scope="module")
def pods(kube, module_namespace, site):
    with PodCache(
        kube, module_namespace, {"backends": [site.backend()], "cluster": {"enabled": True}, "rules": RULES}, 3
    ) as running:
        yield running


@pytest.fixture(scope="module", params=["sharded", "not sharded"])
def cache(request, pods, site):
    pods.update({"backends": [site.backend()], "cluster": {"enabled": request.param == "sharded"}, "rules": RULES})
    pods.settle()
    return pods


def fresh(prefix="/limited"):
    return f"{prefix}/{next(numbers)}"


@pytest.mark.parametrize("spread", [1, 3], ids=["on one pod", "on all pods"])
@pytest.mark.parametrize(("method", "body"), [("GET", None), ("POST", b"x" * 2000)], ids=["misses", "forms"])
def test_the_limit_is_for_the_whole_cache(cache, site, spread, method, body):
    client, before = new_address("site"), len(site.requests)
    responses = [
        cache.pods[number % spread].get(
            fresh(), {"X-Forwarded-For": f"192.0.2.{number}"}, method, body=body, source=client
        )
        for number in range(2 * LIMIT)
    ]
    assert [each.status for each in responses] == [200] * LIMIT + [429] * LIMIT
    assert [seen.body for seen in site.requests[before:]] == [body or b""] * LIMIT
    assert not [name for seen in site.requests[before:] for name in seen.headers if name.startswith("shellac")]
    assert (responses[-1].headers["Retry-After"], responses[-1].headers["Cache-Status"]) == (
        "3600",
        "Shellac; detail=limited",
    )


def test_hits_are_free_and_others_are_not_affected(cache):
    client, cached, uncached = new_address("site"), fresh(), fresh()
    cache.bodies(cached)
    assert {pod.get(cached, source=client).status for pod in cache.pods * LIMIT} == {200}
    assert [cache.get(fresh(), source=client).status for _ in range(LIMIT + 1)].count(429) == 1
    for pod in cache.pods:
        assert [pod.get(path, source=client).status for path in (uncached, cached, fresh("/free"))] == [429, 200, 200]
    assert cache.bodies(uncached) == {uncached}


def test_an_upload_and_a_pipe_are_counted_on_their_pod(cache, site):
    for method, body in (("PUT", bytes(200_000)), ("PROPFIND", None)):
        client, path = new_address("site"), fresh()
        site.pages[path] = lambda seen: Page(str(len(seen.body)))
        responses = [cache.get(path, method=method, body=body, source=client) for _ in range(LIMIT + 1)]
        assert [each.status for each in responses] == [200] * LIMIT + [429]
        assert responses[0].text == str(len(body or b""))


def test_a_dry_run_only_counts(cache):
    def counted():
        return sum(pod.metric("vinyl_rate_limit_dry_run_total") for pod in cache.pods)

    client, before = new_address("site"), counted()
    assert {pod.get(fresh("/dry"), source=client).status for pod in cache.pods * LIMIT} == {200}
    assert counted() - before == 2 * LIMIT


def test_a_pod_that_hangs_costs_no_request(pods):
    with pods.pods[2].frozen("varnish"):
        assert {pods.get(fresh(), method="POST", body=b"x", source=new_address("site")).status for _ in range(12)} == {
            200
        }
