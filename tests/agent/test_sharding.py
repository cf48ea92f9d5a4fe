import gzip
import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lab import GATEWAY
from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until
from tests.support.wire import send

SNIPPETS = {
    "vclRecv": """
        set req.http.Trail = req.http.Trail + "recv,";
        set req.url = regsub(req.url, "^/short/", "/long/short/");
        if (req.url ~ "^/other/") { set req.backend_hint = other.backend(); }
        if (req.http.Refresh) { set req.hash_always_miss = true; }
    """,
    "vclHash": 'if (req.url ~ "^/by-client/") { hash_data(client.ip); }',
    "vclMiss": 'set req.http.Trail = req.http.Trail + "miss,";',
    "vclBackendFetch": 'set bereq.http.Trail = bereq.http.Trail + "fetch"; set bereq.http.Client = client.ip;',
    "vclBackendResponse": """
        set beresp.http.Trail = beresp.http.Trail + "response,";
        if (bereq.url ~ "zip") { set beresp.do_gzip = true; }
    """,
    "vclDeliver": 'set resp.http.Trail = resp.http.Trail + "deliver";',
}


@pytest.fixture(scope="module")
def other(kube, module_namespace):
    with Site(kube, module_namespace, "other", endpoints=2) as running:
        yield running


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site, other):
    spec = {
        "backends": [site.backend(), other.backend("other")],
        "cluster": {"enabled": True},
        "esi": {"enabled": True},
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


@pytest.mark.parametrize("choose", [owner_of, stranger_to])
def test_neither_snippets_nor_the_origin_see_the_hop(cache, site, choose):
    path = f"/short/{choose.__name__}"
    response = choose(cache, path).get(path, {"X-Forwarded-For": "203.0.113.9"})
    (seen,) = site.fetches("/long" + path)
    assert (seen.headers["Trail"], response.headers["Trail"]) == ("recv,miss,fetch", "response,deliver")
    assert (seen.headers["Client"], seen.headers["X-Forwarded-For"]) == (GATEWAY, f"203.0.113.9, {GATEWAY}")
    assert len(seen.headers.get_all("X-Varnish", []) + seen.headers.get_all("X-Vinyl", [])) == 1
    names = [name.lower() for name in response.headers]
    assert len(names) == len(set(names))
    assert not [name for name in [*seen.headers, *names] if name.lower().startswith(("shellac", "x-hash", "x-url"))]
    assert response.headers["Via"].count("1.1 ") == 1


def test_the_backend_that_a_snippet_chose_survives_the_hop(cache, other):
    for number in range(6):
        assert cache.bodies(f"/other/{number}") == {f"/other/{number}"}
        assert len(other.fetches(f"/other/{number}")) == 1


def test_a_forced_miss_reaches_the_origin_through_the_owner(cache, site):
    pod = stranger_to(cache, "/forced")
    pod.get("/forced")
    site.pages["/forced"] = Page("new")
    assert pod.get("/forced", {"Refresh": "yes"}).text == "new"


def test_a_hash_on_the_client_is_not_shared_between_the_clients_of_one_pod(cache, site):
    site.pages["/by-client/a"] = lambda seen: Page(seen.headers["Client"])
    for pod in cache.pods:
        for client in ("10.98.200.1", "10.98.200.2"):
            assert pod.get("/by-client/a", source=client).text == client


def test_esi_and_compression_take_effect_once(cache, site):
    page = '<p><esi:include src="/zip/part"/></p>'
    site.pages["/zip/page"] = Page(page, {"Surrogate-Control": 'content="ESI/1.0"'})
    site.pages["/zip/part"] = Page('one <esi:include src="/never"/>')
    for pod in cache.pods * 2:
        packed = pod.get("/zip/page", {"Accept-Encoding": "gzip"})
        assert gzip.decompress(packed.body) == pod.get("/zip/page").body == b'<p>one <esi:include src="/never"/></p>'
    site.pages["/zip/part"] = Page("two")
    assert cache.invalidate("PURGE", "/zip/part").status == 200
    assert cache.bodies("/zip/page") == {"<p>two</p>"}
    assert (len(site.fetches("/zip/page")), len(site.fetches("/never"))) == (1, 0)


def test_a_copy_expires_with_its_original(cache, site):
    site.pages["/aged"] = Page("aged", {"Cache-Control": "max-age=1000, stale-while-revalidate=77", "Age": "900"})
    wait_until(lambda: all(pod.get("/aged").hit for pod in cache.pods))
    for pod in cache.pods:
        held = pod.api("GET", "/v1/explain?url=http://www.example.com/aged").json()["object"]
        assert 40 < held["ttl"] <= 100.1 and held["grace"] == 77 and held["age"] >= 900


@pytest.mark.parametrize(
    ("request_headers", "response_headers"),
    [
        ({"Cookie": "session=alice"}, {}),
        ({"Authorization": "Basic YTpi"}, {"Cache-Control": "public, max-age=60"}),
        ({}, {"Set-Cookie": "session=alice"}),
        ({}, {"Cache-Control": "private, max-age=60"}),
        ({}, {"Cache-Control": "private, max-age=60", "Surrogate-Control": "max-age=60"}),
        ({}, {"Surrogate-Control": 'no-store, content="ESI/1.0"'}),
    ],
)
def test_a_private_response_reaches_no_other_client(cache, site, request_headers, response_headers):
    for pod in cache.pods:
        path = f"/private/{len(site.requests)}"
        site.pages[path] = Page("alice's", response_headers)
        assert pod.get(path, request_headers).text == "alice's"
        site.pages[path] = Page("public")
        assert cache.bodies(path) == {"public"}


def test_a_client_cannot_pass_for_a_peer(cache, site):
    forged = dict.fromkeys(("shellac-hop", "shellac-cached-only", "shellac-do", "shellac-lookup"), "true")
    forged |= {"shellac-client": "203.0.113.1", "shellac-backend": "other", "shellac-X-Forwarded-For": "203.0.113.1"}
    for number, pod in enumerate(cache.pods * 3):
        assert send(pod.address, 8082, "GET", "/forged", forged).status == 421
        assert send(pod.address, 8082, "GET", "/forged").status == 421
        assert pod.get(f"/forged/{number}", forged).status == 200
        (seen,) = site.fetches(f"/forged/{number}")
        assert seen.headers["Client"] == seen.headers["X-Forwarded-For"] == GATEWAY


def test_large_headers_and_bodies_pass(cache, site):
    large = bytes(range(256)) * 40_000
    tags = " ".join(f"node:{number}" for number in range(3000))
    site.pages["/large"] = Page(large, {"Policy": "p" * 16_000, "xkey": tags})
    for pod in cache.pods:
        response = pod.get("/large", {"Referer": "r" * 30_000})
        assert (response.body == large, len(response.headers["Policy"])) == (True, 16_000)
        assert pod.get("/upload", method="POST", body=large).status == 200
    assert len(site.fetches("/large")) == 1
    assert [seen.body == large for seen in site.fetches("/upload")] == [True] * 3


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
    for path, pod in zip(paths, itertools.cycle(cache.pods)):
        pod.get(path)
    for pod in list(cache.pods):
        cache.remove_pod(pod)
        cache.add_pods(pod.name)
    fetched = len(site.requests)
    assert {cache.get(path).status for path in paths} == {200}
    assert len(site.requests) - fetched < len(paths) / 50


def test_lookups_are_remembered_after_other_traffic_has_overwritten_the_log(kube, namespace):
    with Site(kube, namespace) as site:
        spec = {"backends": [site.backend()], "cluster": {"enabled": True}, "logging": {"level": "debug"}}
        with PodCache(kube, namespace, spec) as cache:
            paths, (pod,) = [f"/early/{number}" for number in range(100)], cache.pods
            for path in paths + ["/popular"] * 2000:
                pod.get(path)
            wait_until(lambda: "remembers 101 lookups" in pod.log())
            for _ in range(8000):
                pod.get("/popular")
            assert "/early/" not in pod.run("varnishncsa", "-n", "/var/lib/varnish/shellac", "-d", "-F", "%U")
            cache.add_pods("web-1")
            assert cache.pods[1].get("/popular").status == 200
            assert [path for path in paths if cache.get(path) and len(site.fetches(path)) != 1] == []
