"""A slow or hung origin takes a bounded share of the threads."""

import contextlib
import http.client
import re
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest
from _shellac.contracts.capacity import Capacity

from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until
from tests.support.wire import exchange

CLIENTS = 130
# The lab's pods set thread_pool_min, so the limit would not lower the maximum to this by itself.
SMALL = {"resources": {"limits": {"memory": "256Mi"}}, "varnishParameters": {"thread_pool_max": "122"}}


def capacity_of(cache):
    return Capacity.read({each["name"]: each.get("value") for each in cache.containers["agent"]["env"]})


@pytest.fixture(scope="module")
def other_site(kube, module_namespace):
    with Site(kube, module_namespace, "other") as running:
        yield running


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site, other_site):
    backends = [site.backend(), other_site.backend("other", connectionParameters={"maxConnections": 2})]
    rules = [{"match": {"pathPrefix": "/other"}, "backend": "other"}]
    spec = SMALL | {"backends": backends, "rules": rules, "cluster": {"enabled": True}}
    with PodCache(kube, module_namespace, spec, pods=2) as running:
        yield running


def test_with_a_hung_origin_hits_purges_and_other_backends_go_on(cache, site):
    kept = [f"/kept/{number}" for number in range(10)]
    for path in kept:
        cache.owner(path).get(path)
    flushes = [pod.metric("vinyl_cache_flush_total") for pod in cache.pods]
    threads = capacity_of(cache).threads
    with contextlib.ExitStack() as stack:
        # An ingress keeps its connections, and each stays with the thread pool that accepted it.
        standing = [http.client.HTTPConnection(pod.address, 8080, timeout=30) for pod in cache.pods for _ in range(4)]
        for connection in standing:
            exchange(stack.enter_context(contextlib.closing(connection)), "GET", kept[0])
        site.requests.clear()
        pool = stack.enter_context(ThreadPoolExecutor(2 * CLIENTS))
        stack.enter_context(site.hanging("*"))
        calls = [pool.submit(pod.get, f"/{pod.name}/{n}", timeout=90) for n in range(CLIENTS) for pod in cache.pods]
        # As they arrive, the clients may take every thread for a moment. What matters is how many they keep.
        wait_until(lambda: sum(not call.done() for call in calls) <= 2 * threads * 0.42, "the surplus to be refused")
        assert {exchange(connection, "GET", kept[0]).status for connection in standing} == {200}
        assert {pod.get(path).status for pod in cache.pods for path in (*kept, f"/other/{pod.name}")} == {200}
        assert cache.invalidate("PURGE", "/unrelated").json()["results"] == [
            {"pod": pod.name, "status": 200} for pod in cache.pods
        ]
        assert all(pod.passes_probe() for pod in cache.pods)
        assert len(site.requests) <= 2 * threads * 0.26
        refused = next(call.result() for call in calls if call.done())
        assert (refused.status, refused.headers["Retry-After"]) == (503, "5")
    assert [pod.metric("vinyl_cache_flush_total") for pod in cache.pods] == flushes
    wait_until(lambda: all(pod.metric("vinyl_fetches_shed_total") for pod in cache.pods))


def test_an_origin_that_hangs_in_its_bodies_leaves_threads_too(cache, site):
    pod, hold = cache.pods[0], threading.Event()
    pod.get("/kept")
    site.pages["/stalls"] = Page("half and half", hold_body=hold)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(hold.set)
        calls = []
        for _ in range(CLIENTS):  # one by one, so that each has its headers, waits or is refused before the next comes
            calls.append(pool.submit(pod.get, "/stalls", {"Cookie": "a=b"}, timeout=120))
            wait_until(
                lambda: len(site.fetches("/stalls")) + sum(map(Future.done, calls)) >= len(calls) - 8, interval=0.005
            )
        assert pod.get("/kept").status == 200 and pod.passes_probe()
        assert cache.invalidate("PURGE", "/unrelated").status == 200
    assert {call.result().status for call in calls} == {200, 503}


@pytest.mark.parametrize("has_lease", [True, False])
def test_requests_past_the_bound_wait_their_turn(cache, site, has_lease):
    """Run twice, it also shows that every turn is given back."""
    pod, hold = cache.pods[0], threading.Event()
    most, waiting = map(
        int, re.search(r"max_connections = (\d+); .wait_limit = (\d+)", pod.api("GET", "/v1/vcl").text).groups()
    )
    site.pages["*"] = Page("slow", hold=hold)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(most + waiting) as pool:
        stack.callback(site.pages.clear)
        if not has_lease:
            stack.enter_context(pod.frozen("agent"))
            wait_until(lambda: is_passing(pod, site), "the lease to run out")
        site.requests.clear()
        headers = {"Cookie": "a=b"} if has_lease else {}
        calls = [pool.submit(pod.get, f"/queued/{number}", headers) for number in range(most + waiting)]
        wait_until(lambda: fetches_in(pod) >= len(calls) and len(site.requests) >= most, "a queue")
        assert len(site.requests) == most
        hold.set()
        assert {call.result().status for call in calls} == {200}
    cache.settle()


def is_passing(pod, site):
    site.pages["/probe"] = Page("probe")
    pod.get("/probe")
    fetched = len(site.fetches("/probe"))
    return pod.get("/probe") and len(site.fetches("/probe")) > fetched


def fetches_in(pod):
    counters = pod.run("varnishstat", "-n", "/var/lib/varnish/shellac", "-1", "-I", "MEMPOOL.busyobj.live")
    return int(counters.split()[1])


def test_max_connections_has_a_queue_too(cache, other_site):
    pod = cache.pods[0]
    other_site.pages["/other/few"] = Page("slow", hold=(hold := threading.Event()))
    with ThreadPoolExecutor(6) as pool:
        calls = [pool.submit(pod.get, "/other/few", method="POST") for _ in range(6)]
        wait_until(lambda: fetches_in(pod) + sum(call.done() for call in calls) >= 6)
        wait_until(lambda: len(other_site.fetches("/other/few")) == 2)
        hold.set()
        statuses = sorted(call.result().status for call in calls)
    assert statuses == [200] * 6
