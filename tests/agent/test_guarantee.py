"""After a 200 no pod serves the old object, whichever pod is in trouble."""

import contextlib
import itertools
import os
import signal
import socket

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until

numbers = itertools.count()


@pytest.fixture(scope="module")
def three(kube, module_namespace, site):
    spec = {"backends": [site.backend()], "cluster": {"enabled": True}}
    with PodCache(kube, module_namespace, spec, pods=3) as running:
        yield running


@pytest.fixture
def cache(three):
    three.settle()
    return three


@pytest.fixture
def changed(cache, site):
    """A page that every pod holds and the origin has changed. /kept is held too."""
    site.pages[path := f"/changed/{next(numbers)}"] = Page("old")
    wait_until(lambda: all([pod.get(page).hit for pod in cache.pods for page in (path, "/kept")]))  # noqa: C419
    site.pages[path] = Page("new")
    return path


def holds(pod, site):
    """Varnish also marks a hit that the VCL turned into a pass as a hit, so the origin is asked too."""
    before = len(site.fetches("/kept"))
    return pod.get("/kept").hit and len(site.fetches("/kept")) == before


def remembers(pod, other):
    return f'"{other.address}"' in (pod.folder / "run/vinyl/cluster.json").read_text()


def statuses(reply):
    return [result.get("status") for result in reply.json()["results"]]


def test_a_pod_that_is_cut_off_passes_and_then_replays(cache, site, changed):
    first, second, lost = cache.pods
    with lost.cut_off(first.address, second.address):
        reply = first.invalidate("PURGE", changed)
        assert (reply.status, statuses(reply)) == (200, [200, 200, 202])
        assert cache.bodies(changed) == {"new"}
        assert not lost.status()["caching"] and not holds(lost, site)
    cache.settle()
    assert cache.bodies(changed) == {"new"}
    assert holds(lost, site)


def test_a_fence_that_is_lost_gives_no_lease(cache, changed):
    first, second, lost = cache.pods
    fence = cache.kube.get("ConfigMap", "web-fence", cache.namespace)
    with lost.cut_off(first.address, second.address):
        with cache.without_api(lost):
            assert first.invalidate("PURGE", changed).status == 200
            cache.kube.delete("ConfigMap", "web-fence", cache.namespace)
            cache.kube.apply(fence | {"metadata": {"name": "web-fence"}, "data": {}}, cache.namespace)
        # Two more waits give the pod as many chances to read the new one.
        for _ in range(2):
            assert second.invalidate("PURGE", "/other").status == 200
            cache.kube.patch("ConfigMap", "web-fence", cache.namespace, {"data": None})
            assert lost.get(changed).text == "new"
        assert not lost.status()["caching"]
    cache.settle()
    assert cache.bodies(changed) == {"new"}


def test_a_pod_that_is_cut_off_again_just_after_it_caught_up_is_waited_for(cache, site):
    first, second, lost = cache.pods
    for number in range(2):
        site.pages[path := f"/again/{number}"] = Page("old")
        wait_until(lambda path=path: lost.get(path).hit and lost.status()["caching"], interval=0.005)
        site.pages[path] = Page("new")
        with lost.cut_off(first.address, second.address):
            for _ in range(2 - number):  # after two waits the others stop waiting for it
                assert first.invalidate("PURGE", path).status == 200
            assert lost.get(path).text == "new"


def test_the_purge_outlives_the_pod_that_answered_it_and_the_client(cache, site, changed):
    first, second, paused = cache.pods
    with paused.cut_off(first.address):
        for container in ("agent", "varnish"):
            paused.signal(container, signal.SIGSTOP)
        applied = second.status()["invalidations"]["applied"]
        with socket.create_connection((first.address, 8090)) as connection:
            connection.sendall(f"PURGE {changed} HTTP/1.1\r\nHost: www.example.com\r\n\r\n".encode())
        second.wait_for(lambda status: status["invalidations"]["applied"] > applied, "the purge")
        assert first.invalidate("PURGE", "/later").status == 200
        cache.remove_pod(first, drain=False)
        paused.signal("varnish", signal.SIGCONT)
        assert paused.get(changed).text == "new"
        paused.signal("agent", signal.SIGCONT)
    cache.add_pods(first.name)
    assert cache.bodies(changed) == {"new"}
    assert holds(paused, site)


def test_an_agent_that_restarts_replays_what_it_missed(cache, site, changed):
    pod = cache.pods[1]
    pod.kill("agent")
    assert cache.invalidate("PURGE", changed).status == 200
    assert pod.get(changed).text == "new"
    pod.start("agent")
    cache.settle()
    assert pod.get(changed).text == "new" and holds(pod, site)


@pytest.fixture
def down_since_a_scale_down(cache, site, changed):
    """A pod whose agent has missed a purge. Its last lease counted four pods, so one peer is no majority of those."""
    pod, (fourth,) = cache.pods[1], cache.add_pods("web-3")
    wait_until(lambda: holds(pod, site) and f'@{fourth.address}"' in pod.saved_state() and remembers(pod, fourth))
    cache.pods.remove(fourth)
    with contextlib.closing(fourth):  # off the list, it counts for as long as it asks for leases
        cache.publish_pods()
        wait_until(lambda: not remembers(pod, fourth))
        pod.kill("agent")
    assert cache.invalidate("PURGE", changed).status == 200
    return pod


def test_an_agent_that_restarts_after_a_scale_down_keeps_its_cache(cache, site, changed, down_since_a_scale_down):
    pod = down_since_a_scale_down
    pod.start("agent")
    cache.settle()
    assert pod.get(changed).text == "new"
    assert holds(pod, site), pod.log()


def test_a_pod_that_hears_too_few_of_its_former_peers_empties_its_cache(cache, changed, down_since_a_scale_down):
    pod = down_since_a_scale_down
    with pod.cut_off(cache.pods[2].address):
        pod.start("agent")
        pod.wait_for(lambda status: status["caching"], "a lease")
        assert pod.get(changed).text == "new" and not pod.get("/kept").hit


def test_a_new_agent_applies_invalidations_and_renews_the_lease_before_any_compile(cache, changed):
    pod = cache.pods[1]
    os.kill(pod.processes["varnish"].pid, signal.SIGSTOP)  # the child serves on, but no VCL can be loaded
    try:
        pod.kill("agent")
        pod.start("agent")
        pod.wait_for(lambda status: sum(peer["connected"] for peer in status["peers"]) == 3, "its peers")
        end = pod.lease_end()
        cache.pods[0].wait_for(lambda status: all(peer["connected"] for peer in status["peers"]), "the new agent")
        assert cache.invalidate("PURGE", changed).status == 200
        assert pod.get(changed).text == "new"
        wait_until(lambda: pod.lease_end() > end, "a renewal")
        assert not pod.status()["vcl"]["hash"] and pod.get("/kept").hit
    finally:
        os.kill(pod.processes["varnish"].pid, signal.SIGCONT)


def test_a_pod_that_missed_more_than_its_peers_keep_empties_its_cache(cache, changed):
    pod = cache.pods[1]
    pod.kill("agent")
    assert cache.invalidate("PURGE", changed).status == 200
    for _ in range(4):
        assert (
            cache.invalidate("POST", "/purge/xkey", body={"keys": [f"{key:k>7000}" for key in range(100)]}).status
            == 200
        )
    pod.start("agent")
    cache.settle()
    assert pod.get(changed).text == "new" and not pod.get("/kept").hit


def test_there_is_no_200_where_the_guarantee_cannot_be_given(cache, changed):
    first, second, third = cache.pods
    with first.cut_off(second.address, third.address), cache.without_api(first):
        reply = first.invalidate("PURGE", changed)
        assert (reply.status, reply.json()["status"], reply.json()["succeeded"]) == (207, "partial", 1)
        assert not first.status()["caching"] and second.status()["caching"]
    wait_until(lambda: cache.bodies(changed) == {"new"}, "delivery after the reply")


def test_a_purge_that_arrives_after_its_207_is_not_undone_by_a_copy_from_a_slower_pod(cache, changed):
    owner = cache.owner(changed)
    sender, copier = (pod for pod in cache.pods if pod is not owner)
    applied = copier.status()["invalidations"]["applied"]
    with contextlib.ExitStack() as cuts:
        cuts.enter_context(cache.without_api(sender))
        cuts.enter_context(sender.cut_off(owner.address, copier.address))
        assert sender.invalidate("PURGE", changed).status == 207
        with owner.frozen("agent"):
            cuts.close()
            copier.wait_for(lambda status: status["invalidations"]["applied"] > applied, "the purge")
            wait_until(lambda: copier.get(changed).text == "new", "the new page, once the owner has no lease")
    wait_until(lambda: cache.bodies(changed) == {"new"}, "delivery after the reply")


def test_with_no_api_server_agents_restart_and_purges_go_on(cache, changed):
    pod = cache.pods[2]
    wait_until(lambda: remembers(pod, cache.pods[0]))
    with contextlib.ExitStack() as outage:
        for each in cache.pods:
            outage.enter_context(cache.without_api(each))
        pod.kill("agent")
        pod.start("agent")
        cache.settle()
        assert statuses(pod.invalidate("PURGE", changed)) == [200] * 3
        assert cache.bodies(changed) == {"new"}


def test_the_survivor_of_two_pods_goes_on_caching_and_the_other_comes_back_clean(cache, site, changed):
    cache.remove_pod(cache.pods[2], drain=False)
    survivor, lost = cache.pods
    wait_until(lambda: survivor.invalidate("PURGE", "/probe").json()["total"] == 2)
    with lost.cut_off(survivor.address):
        assert statuses(survivor.invalidate("PURGE", changed)) == [200, 202]
        assert survivor.status()["caching"] and holds(survivor, site)
        assert lost.get(changed).text == "new"
        cache.remove_pod(survivor, drain=False)
    cache.settle()
    assert lost.get(changed).text == "new"
