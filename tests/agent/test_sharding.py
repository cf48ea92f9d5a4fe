import itertools
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until

SNIPPETS = {"vclRecv": 'set req.url = regsub(req.url, "^/short/", "/long/short/");'}
UNPADDED = Page("x" * 4000)  # The padding of a lighter page takes room in the log too.


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    spec = {
        "backends": [site.backend()],
        "cluster": {"enabled": True},
        "vcl": {"snippets": SNIPPETS},
        "drain": {"delay": "200ms"},
    }
    with PodCache(kube, module_namespace, spec, pods=3) as running:
        yield running


def owner_of(cache, path):
    name = cache.pods[0].api("GET", f"/v1/explain?url=http://www.example.com{path}").json()["owner"]
    return next(pod for pod in cache.pods if pod.name == name)


def stranger_to(cache, path):
    return next(pod for pod in cache.pods if pod is not owner_of(cache, path))


def test_each_url_is_fetched_once_for_the_whole_cache(cache, site):
    paths = [f"/once/{number}" for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda job: job[1].get(job[0]).text, itertools.product(paths, cache.pods))
        assert list(answers) == [path for path in paths for _ in cache.pods]
    assert [len(site.fetches(path)) for path in paths] == [1] * 60
    assert {owner_of(cache, path) for path in paths} == set(cache.pods)


def test_a_hot_object_is_answered_by_the_pod_that_got_the_request(cache):
    pod = stranger_to(cache, "/hot")
    wait_until(lambda: pod.get("/hot").hit)
    assert pod.api("GET", "/v1/explain?url=http://www.example.com/hot").json()["object"]["storage"] == "hot"


def test_a_copy_expires_with_its_original(cache, site):
    site.pages["/aged"] = Page("aged", {"Cache-Control": "max-age=1000, stale-while-revalidate=77", "Age": "900"})
    wait_until(lambda: all(pod.get("/aged").hit for pod in cache.pods))
    for pod in cache.pods:
        held = pod.api("GET", "/v1/explain?url=http://www.example.com/aged").json()["object"]
        assert 40 < held["ttl"] <= 100.1 and held["grace"] == 77 and held["age"] >= 900


def test_pods_that_disagree_on_the_ring_still_make_one_hop(cache, site):
    first, _, third = cache.pods
    paths = [path for number in range(60) if owner_of(cache, path := f"/disagree/{number}") is third]
    with first.cut_off(third.address):
        first.wait_for(lambda status: not status["peers"][2]["connected"], "the loss of a peer")
        wait_until(lambda: all(owner_of(cache, path) is not third for path in paths))
        assert [first.get(path).text for path in paths] == paths
        holders = [third.api("GET", f"/v1/explain?url=http://www.example.com{path}").json() for path in paths]
    assert {holder["outcome"] for holder in holders} == {"miss"}
    cache.settle()


def test_an_owner_that_dies_during_a_response_costs_only_a_retry(cache, site):
    owner, pod, hold = owner_of(cache, "/dying"), stranger_to(cache, "/dying"), threading.Event()
    site.pages["/dying"] = Page("x" * 50_000, hold_body=hold)
    with ThreadPoolExecutor() as pool:
        response = pool.submit(pod.get, "/dying")
        wait_until(lambda: site.fetches("/dying"))
        site.pages["/dying"] = Page("whole")
        owner.kill("varnish")
        assert response.result().text == "whole"
    hold.set()
    assert [pod.get(f"/dead/{number}").status for number in range(20)] == [200] * 20
    owner.start("varnish")
    cache.settle()


def test_a_frozen_pod_leaves_the_ring(cache):
    frozen = cache.pods[2]
    for container in ("agent", "varnish"):
        frozen.signal(container, signal.SIGSTOP)
    wait_until(lambda: frozen not in {owner_of(cache, f"/frozen/{number}") for number in range(30)})
    assert [cache.get(f"/frozen/{number}").status for number in range(30)] == [200] * 30
    for container in ("agent", "varnish"):
        frozen.signal(container, signal.SIGCONT)
    cache.settle()


def test_replacing_every_pod_refetches_nothing_but_what_was_purged(cache, site):
    paths = [f"/short/kept/{number}" for number in range(150)]
    for path, pod in zip(paths, itertools.cycle(cache.pods)):
        pod.get(path)
    owners = {path: owner_of(cache, path).name for path in paths}
    for pod in list(cache.pods):
        cache.remove_pod(pod)
        cache.settle()
        assert all(owner_of(cache, path).name == name for path, name in owners.items() if name != pod.name)
        site.pages["/long" + paths[0]] = Page(pod.name)
        assert cache.invalidate("PURGE", paths[0]).status == 200
        cache.add_pods(pod.name)
        assert cache.bodies(paths[0]) == {pod.name}
    assert {cache.get(path).status for path in paths} == {200}
    assert [path for path in paths[1:] if len(site.fetches("/long" + path)) != 1] == []


def test_a_handoff_that_overwrites_the_log_loses_nothing_of_the_next(cache, site):
    """Each pod's log holds its own share of these, but not the handoffs before its own as well."""
    paths = [f"/short/many/{number}" for number in range(1000)]
    site.pages |= {f"/long{path}": UNPADDED for path in paths}
    for path, pod in zip(paths, itertools.cycle(cache.pods)):
        pod.get(path)
    for pod in list(cache.pods):
        cache.remove_pod(pod)
        cache.add_pods(pod.name)
    fetched = len(site.requests)
    assert {cache.get(path).status for path in paths} == {200}
    assert len(site.requests) - fetched < len(paths) / 50


def echo(handler):
    assert handler.headers["Upgrade"] == "websocket" and "Upgrade" in handler.headers["Connection"]
    handler.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
    for line in handler.rfile:
        handler.wfile.write(line)


def test_a_websocket_works_on_a_cached_url_and_through_a_drain(cache, site):
    site.pages["/socket"] = lambda seen: Page(takes_over=echo) if seen.headers["Upgrade"] else Page("a page")
    pod = cache.non_owner("/socket")
    assert pod.get("/socket").text == "a page"
    with (
        ThreadPoolExecutor() as pool,
        socket.create_connection((pod.address, 8080), 30) as connection,
        connection.makefile("rb") as lines,
    ):
        connection.sendall(
            b"GET /socket HTTP/1.1\r\nHost: www.example.com\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
        )
        assert lines.readline().startswith(b"HTTP/1.1 101")
        while lines.readline().strip():
            pass
        removal = pool.submit(cache.remove_pod, pod)
        wait_until(lambda: pod.get("/socket").headers["Connection"] == "close", "the drain")
        connection.sendall(b"still there\n")
        assert lines.readline() == b"still there\n"
        assert not removal.done()
    removal.result()


def test_lookups_are_remembered_after_other_traffic_has_overwritten_the_log(kube, namespace):
    with Site(kube, namespace) as site:
        spec = {"backends": [site.backend()], "cluster": {"enabled": True}, "logging": {"level": "debug"}}
        with PodCache(kube, namespace, spec) as cache:
            paths, (pod,) = [f"/early/{number}" for number in range(100)], cache.pods
            site.pages["*"] = UNPADDED
            for path in paths + ["/popular"] * 2000:
                pod.get(path)
            wait_until(lambda: "remembers 101 lookups" in pod.log())
            for _ in range(8000):
                pod.get("/popular")
            assert "/early/" not in pod.run("varnishncsa", "-n", "/var/lib/varnish/shellac", "-d", "-F", "%U")
            cache.add_pods("web-1")
            assert cache.pods[1].get("/popular").status == 200
            assert [path for path in paths if cache.get(path) and len(site.fetches(path)) != 1] == []
