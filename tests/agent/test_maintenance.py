"""Maintenance mode, as the agents and the VCL carry it out. tests/cluster/test_on_call.py has the commands."""

import os
import signal

import pytest

from tests.support.lab import GATEWAY, ip, new_address
from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def staff():
    ip(f"address add {(address := new_address('site'))}/32 dev lo")
    return address


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site, staff):
    # The pods' own addresses are allowed too, which must not let a hop through.
    spec = {
        "backends": [site.backend()],
        "cluster": {"enabled": True},
        "rules": [{"grace": "0s"}],
        "maintenance": {"page": "<p>Back at 3", "allowedSources": [staff]},
    }
    with PodCache(kube, module_namespace, spec, pods=2) as running:
        spec["maintenance"]["allowedSources"] += [pod.address for pod in running.pods]
        running.update(spec)
        yield running


def switch(cache, state):
    cache.kube.patch("ConfigMap", "web-vcl", cache.namespace, {"data": {"maintenance": state}})
    for pod in cache.pods:
        pod.wait_for(lambda status: status["maintenance"] == (state == "on"), f"maintenance {state}")


def visit(pod, path, **options):
    return pod.get(path, source=GATEWAY, **options)


def test_no_visitor_reaches_the_origin_and_cached_pages_are_served(cache, site, staff):
    site.pages["/expiring"] = Page("old", {"Cache-Control": "max-age=1"})
    cached = ["/expiring", *(f"/cached/{number}" for number in range(6))]
    for path in cached:
        visit(cache.pods[0], path)
    before = [pod.api("GET", "/v1/status?counters=true").json() for pod in cache.pods]
    switch(cache, "on")
    site.requests.clear()
    wait_until(lambda: int(visit(cache.pods[0], "/expiring").headers["Age"]) > 2, "the page to expire")
    for pod, earlier in zip(cache.pods, before, strict=True):
        assert {visit(pod, path).status for path in cached} == {200}
        others = [visit(pod, f"/new/{number}") for number in range(6)]
        others += [visit(pod, "/cached/0", method=method) for method in ("POST", "PROPFIND")]
        others.append(visit(pod, "/cached/0", headers={"Cookie": "a=b"}))
        assert {(each.status, each.text, each.headers["Retry-After"]) for each in others} == {
            (503, "<p>Back at 3\n", "60")
        }
        now = pod.api("GET", "/v1/status?counters=true").json()
        assert now["vcl"] == earlier["vcl"], "it takes no compile"
        assert now["errors"]["failed"] == earlier["errors"]["failed"], "a canary would count these"
        assert pod.metric("vinyl_maintenance") == 1
    assert site.requests == []

    site.pages["*"] = Page("half done")
    assert {pod.get(path, source=staff).text for pod in cache.pods for path in ("/new/0", "/cached/0")} == {"half done"}
    assert {visit(pod, "/new/0").status for pod in cache.pods} == {503}

    del site.pages["*"]
    switch(cache, "off")
    assert {visit(pod, "/new/0").text for pod in cache.pods} == {"/new/0"}


def test_it_outlasts_a_new_agent_a_new_varnishd_and_a_new_pod(cache, site):
    switch(cache, "on")
    site.requests.clear()
    first, second = cache.pods
    os.kill(first.child_of("agent"), signal.SIGKILL)
    os.kill(second.child_of("varnish"), signal.SIGKILL)
    cache.add_pods("web-2")
    assert {visit(pod, f"/later/{number}").status for pod in cache.pods for number in range(5)} == {503}
    assert site.requests == []
