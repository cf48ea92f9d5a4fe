"""A fault in one of Shellac's parts, each alone, leaves the site no worse off than bare Varnish would."""

import contextlib
import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import Pod, PodCache
from tests.support.sites import NO_HOLD_DOWN, Page
from tests.support.waiting import wait_until

numbers = itertools.count()


def spec_for(site, **fields):
    return {"backends": [site.backend()], "cluster": {"enabled": True}, **fields}


@pytest.fixture(scope="module")
def three(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site) | NO_HOLD_DOWN, pods=3) as running:
        yield running


@pytest.fixture
def cache(three, site):
    three.update(spec_for(site))
    three.settle()
    return three


def owned_by(cache, pod, count):
    paths = (f"/page/{number}" for number in numbers)
    return list(itertools.islice((path for path in paths if cache.owner(path) is pod), count))


def kill_agents(cache):
    restarts = [pod.status()["agentRestarts"] for pod in cache.pods]
    for pod in cache.pods:
        os.kill(pod.child_of("agent"), signal.SIGKILL)
    return lambda: all(pod.status()["agentRestarts"] > count for pod, count in zip(cache.pods, restarts, strict=True))


def test_agents_that_all_crash_come_back_and_no_page_is_lost(cache, site):
    """A page that was refreshed in the background is one that the VCL asks the agent about."""
    site.pages["/refreshed"] = Page("old", {"Cache-Control": "max-age=1"})
    cache.get("/refreshed")
    site.pages["/refreshed"] = Page("new")
    owner = cache.owner("/refreshed")
    wait_until(lambda: owner.get("/refreshed").text == "new")
    paths = [f"/page/{next(numbers)}" for _ in range(10)]
    for path in paths:
        cache.get(path)
    for _ in range(3):
        # No agent has noted this one in its varnishd yet.
        wait_until(lambda: cache.invalidate("PURGE", "/unrelated").status == 200)
        are_back = kill_agents(cache)
        assert all(pod.passes_probe() for pod in cache.pods)
        assert {pod.get("/while-away").status for pod in cache.pods} == {200}
        wait_until(are_back, "new agents", ignore=(OSError,))
    cache.settle()
    assert all("was killed by signal 9; restarting it" in pod.log() for pod in cache.pods)
    assert [pod.metric("vinyl_cache_flush_total") for pod in cache.pods] == [0, 0, 0]
    with site.down():
        assert cache.invalidate("PURGE", "/unrelated").status == 200
        assert {pod.get(path).status for pod in cache.pods for path in ("/refreshed", *paths)} == {200}


def test_an_agent_that_hangs_is_replaced_and_one_that_cannot_start_is_tried_again(cache):
    hung, looping, _ = cache.pods
    restarts = hung.metric("vinyl_agent_restarts_total")
    os.kill(hung.child_of("agent"), signal.SIGSTOP)
    (looping.folder / "run/vinyl/drained").mkdir()  # Each agent then fails as it starts.
    os.kill(looping.child_of("agent"), signal.SIGKILL)

    def serves():
        assert all(pod.passes_probe() and pod.get("/meanwhile").status == 200 for pod in cache.pods)
        return "the agent hangs" in hung.log() and looping.log().count("exited with 1; restarting it") > 1

    wait_until(serves, "both faults to show", interval=0.3)
    (looping.folder / "run/vinyl/drained").rmdir()
    cache.settle()
    assert hung.metric("vinyl_agent_restarts_total") == restarts + 1


def test_a_pod_whose_first_agent_cannot_start_fails_for_all_to_see(cache):
    with contextlib.closing(Pod(cache, "web-9")) as pod:
        (pod.folder / "run/vinyl/drained").mkdir()
        pod.start("agent")
        assert pod.processes["agent"].wait(60) == 1
        assert "cannot start" in pod.log()


def test_a_varnishd_that_hangs_leaves_the_ring_and_its_fetches_go_elsewhere(cache, site):
    *healthy, victim = cache.pods
    slow, *paths = owned_by(cache, victim, 21)
    site.pages[slow] = Page("slow", hold=(hold := threading.Event()))
    victim.get("/kept")
    flushes = victim.metric("vinyl_cache_flush_total")
    with ThreadPoolExecutor(41) as pool:
        under_way = pool.submit(healthy[0].get, slow)
        wait_until(lambda: site.fetches(slow), "the owner's fetch")
        with victim.frozen("varnish"):
            hold.set()
            waiting = [pool.submit(pod.get, path) for pod in healthy for path in paths]
            wait_until(lambda: [cache.ring_size(pod) for pod in healthy] == [2, 2], "the rings to shrink")
            assert not victim.status()["ready"] and not victim.passes_probe()
            assert healthy[0].invalidate("PURGE", "/unrelated").status == 200
            assert {each.result().status for each in (under_way, *waiting)} == {200}
    cache.settle()
    assert victim.passes_probe() and victim.metric("vinyl_cache_flush_total") == flushes


def test_an_owner_that_waits_long_for_the_origin_is_asked_again_and_fetches_once(cache, site):
    asker, owner, _ = cache.pods
    (path,) = owned_by(cache, owner, 1)
    site.pages[path] = Page("slow", hold=(hold := threading.Event()))
    with ThreadPoolExecutor(1) as pool:
        response = pool.submit(asker.get, path)
        steps = ("varnishncsa", "-n", "/var/lib/varnish/shellac", "-d", "-F", "%s %U")
        wait_until(lambda: owner.run(*steps).splitlines().count(f"425 {path}") == 2, "the check", interval=0.5)
        hold.set()
        assert response.result().text == "slow"
    assert len(site.fetches(path)) == 1


def test_a_crash_of_varnishd_is_reported_with_its_cause(cache):
    pod = cache.pods[0]
    os.kill(pod.child_of("varnish"), signal.SIGKILL)
    pod.wait_for(lambda status: "killed" in status["crashes"]["recentCause"], "the kill")
    os.kill(pod.child_of("varnish"), signal.SIGSEGV)
    pod.wait_for(lambda status: "panicked" in status["crashes"]["recentCause"], "the panic")
    cache.settle()
    assert pod.metric("vinyl_varnish_crashes_total") == 2
    assert pod.metric("vinyl_cache_flush_total", reason="started") >= 2
    assert "emptying the cache: varnishd has just started" in pod.log()
    assert cache.invalidate("POST", "/ban", body={"expression": "obj.status != 0"}).status == 200
    assert [each.metric("vinyl_cache_flush_total", reason="requested") for each in cache.pods] == [1, 1, 1]


@pytest.mark.parametrize(
    ("choice", "origin_well", "origin_down", "reply"),
    [("pass", "new", 503, 200), ("staleIfError", "new", 200, 207), ("serve", "old", 200, 207)],
)
def test_a_pod_without_a_lease(cache, site, choice, origin_well, origin_down, reply):
    cache.update(spec_for(site, invalidation={"whenCutOff": choice}))
    first, _, lost = cache.pods
    (path,) = owned_by(cache, lost, 1)
    site.pages[path] = Page("old")
    assert lost.get(path).text == "old"
    site.pages[path] = Page("new")
    with lost.frozen("agent"):
        # The reply comes once that pod's lease has run out.
        assert first.invalidate("PURGE", "/unrelated").status == reply
        assert lost.get(path).text == origin_well
        with site.down():
            assert [lost.get(path).status for _ in range(2)] == [origin_down] * 2
