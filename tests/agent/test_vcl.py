"""Each field of the structured spec, read back from a running varnishd."""

import collections
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page, Site
from tests.support.waiting import wait_until

PASS = {"Cookie": "a=b"}
DIRECTORS = ("shard", "round_robin", "random", "hash", "fallback")
BASE = {"proxyProtocol": {"enabled": True}, "varnishParameters": {"default_ttl": "77"}}


@pytest.fixture(scope="module")
def trio(kube, module_namespace):
    with Site(kube, module_namespace, "trio", endpoints=3) as running:
        yield running


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, BASE | {"backends": [site.backend()]}) as running:
        yield running


@pytest.fixture
def configure(cache, site):
    return lambda **spec: cache.update(BASE | {"backends": [site.backend()]} | spec)


def served_by(cache, paths, headers=None):
    return [cache.get(path, PASS | (headers or {})).headers.get("X-Endpoint") for path in paths]


class TestDirectors:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def directors(cls, cache, trio):
        steady = {"shard": {"warmup": 0, "rampup": "0s", "by": "URL", "replicas": 100, "healthy": "ALL"}}
        options = {"shard": steady, "hash": {"hash": {"header": "X-User"}}}
        backends = [trio.backend(f"by_{kind}", director={"type": kind, **options.get(kind, {})}) for kind in DIRECTORS]
        for name, rampup in (("warming", "0s"), ("ramping", "1h")):
            backends.append(trio.backend(name, director={"shard": {"warmup": 0.5, "rampup": rampup}}))
        rules = [{"match": {"pathPrefix": f"/{each['name']}/"}, "backend": each["name"]} for each in backends]
        cache.update(BASE | {"backends": backends, "rules": rules})

    def test_shard_keeps_a_url_on_one_server_whatever_the_host(self, cache, trio):
        paths = [f"/by_shard/{number}" for number in range(30)]
        first = served_by(cache, paths)
        assert set(first) == set(trio.servers) and first == served_by(cache, paths, {"Host": "other.example.com"})

    def test_shard_warms_the_next_server_once_it_has_ramped_up(self, cache):
        assert [len(set(served_by(cache, [path] * 40))) for path in ("/warming/a", "/ramping/a")] == [2, 1]

    def test_round_robin_takes_turns(self, cache):
        assert list(collections.Counter(served_by(cache, ["/by_round_robin/"] * 9)).values()) == [3, 3, 3]

    def test_random_spreads_in_no_order(self, cache, trio):
        order = served_by(cache, ["/by_random/"] * 60)
        assert set(order) == set(trio.servers) and order != order[:3] * 20

    def test_hash_follows_its_header(self, cache):
        paths = [f"/by_hash/{number}" for number in range(4)]
        users = [set(served_by(cache, paths, {"X-User": str(user)})) for user in range(12)]
        assert {len(servers) for servers in users} == {1} and len(set.union(*users)) > 1

    def test_every_director_follows_readiness_with_no_reload(self, cache, trio):
        def in_use(kind):
            answers = (served_by(cache, [f"/by_{kind}/{n}"], {"X-User": str(n)})[0] for n in range(40))
            return set(answers)

        name = cache.pods[0].status()["vcl"]["name"]
        assert in_use("fallback") == {"trio-0"}
        for ready in (False, True, False, True):
            trio.mark("trio-0", ready)
            wait_until(lambda ready=ready: in_use("fallback") == {"trio-0" if ready else "trio-1"})
            for kind in DIRECTORS[:4]:
                assert in_use(kind) == {"trio-1", "trio-2"} | ({"trio-0"} if ready else set()), kind
        assert cache.pods[0].status()["vcl"]["name"] == name


def test_weights_share_the_default_traffic_and_zero_is_a_standby(kube, cache, site, trio, configure):
    with Site(kube, cache.namespace, "standby") as standby:
        configure(
            backends=[site.backend(weight=1), trio.backend("heavy", weight=4), standby.backend("spare", weight=0)]
        )
        shares = collections.Counter(name.partition("-")[0] for name in served_by(cache, ["/"] * 300))
        assert shares.keys() == {"site", "trio"} and 25 < shares["site"] < 100
        with Site(kube, cache.namespace, "empty", endpoints=0) as empty:
            configure(backends=[empty.backend(weight=1), standby.backend("spare", weight=0)])
            assert served_by(cache, ["/"]) == ["standby-0"]


def test_probes_take_a_server_out_and_a_reload_keeps_its_health(cache, trio, configure):
    trio.pages["/health"] = lambda seen: Page(status=500 if seen.endpoint == "trio-1" else 202)
    probe = {
        "url": "/health",
        "interval": "100ms",
        "timeout": "3s",
        "window": 4,
        "threshold": 2,
        "expectedResponse": 202,
    }
    backend = trio.backend(probe=probe, director={"type": "round_robin"})
    configure(backends=[backend])
    wait_until(lambda: set(served_by(cache, ["/"] * 6)) == {"trio-0", "trio-2"})
    assert "Current states  good:  4 threshold:  2 window:  4" in wait_until(
        lambda: (listing := cache.pods[0].admin("backend.list", "-p")).count("good:  4") == 2 and listing
    )
    trio.pages["/health"] = Page(status=202, hold=(hold := threading.Event()))  # the new VCL's first probes hang
    configure(backends=[backend | {"probe": probe | {"timeout": "50s"}}])
    assert set(served_by(cache, ["/"] * 6)) == {"trio-0", "trio-2"}
    hold.set()


def test_connection_parameters(cache, site, configure):
    hold = threading.Event()
    site.pages |= {"/slow": Page(hold=hold), "/stalls": Page("half and half", hold_body=hold)}
    limits = {"firstByteTimeout": "300ms", "betweenBytesTimeout": "300ms", "connectTimeout": "100ms"}
    buffered = {"snippets": {"vclBackendResponse": "set beresp.do_stream = false;"}}
    configure(backends=[site.backend(connectionParameters=limits)], vcl=buffered)
    assert [cache.get(path, timeout=9).status for path in ("/slow", "/stalls")] == [503, 503]
    assert len(site.fetches("/slow")) == 1
    with cache.pods[0].cut_off(site.servers["site-0"].address):
        assert cache.get("/unreachable", timeout=9).status == 503  # three tries at varnishd's default take 10.5 s
    configure(backends=[site.backend(connectionParameters={"maxConnections": 1})])
    with ThreadPoolExecutor() as pool:
        first = pool.submit(cache.get, "/slow", PASS)
        wait_until(lambda: len(site.fetches("/slow")) == 2)
        assert cache.get("/second").status == 503
        hold.set()
        assert first.result().status == 200


def test_every_snippet_hook_runs(cache, site, configure):
    snippets = {
        "header": 'sub stamp { set resp.http.Trail = req.http.Trail + "," + var.global_get("init"); }',
        "vclInit": 'var.global_set("init", "init");',
        "vclRecv": """
            set req.http.Trail = "recv";
            if (req.url == "/synth") { return (synth(418, var.global_get("fini"))); }
            if (req.url == "/pipe") { return (pipe); }
            if (req.url == "/error") { set req.backend_hint = shellac_none; }""",
        **{
            f"vcl{hook}": f'set req.http.Trail = req.http.Trail + ",{hook}";'
            for hook in ("Hash", "Hit", "Miss", "Pass")
        },
        "vclPipe": 'set bereq.http.Hook = "pipe";',
        "vclBackendFetch": 'set bereq.http.Hook = "fetch";',
        "vclBackendResponse": 'set beresp.http.Hook = "response";',
        "vclBackendError": 'set beresp.http.Hook = "error";',
        "vclDeliver": "call stamp;",
        "vclSynth": "call stamp; set resp.http.Fini = resp.reason;",
        "vclFini": 'var.global_set("fini", "fini");',
    }
    configure(vcl={"snippets": snippets})
    trails = [cache.get("/hooks", headers).headers["Trail"] for headers in ({}, {}, PASS)]
    assert trails == [f"recv,Hash,{step},init" for step in ("Miss", "Hit", "Pass")]
    assert [cache.get(path).headers.get("Hook") for path in ("/hooks", "/error", "/pipe")] == [
        "response",
        "error",
        None,
    ]
    assert [site.fetches(path)[0].headers["Hook"] for path in ("/hooks", "/pipe")] == ["fetch", "pipe"]
    assert cache.get("/synth").headers["Trail"] == "recv,Hash,init"
    cache.pods[0].kill("varnish")  # threads hold on to a VCL that they have run, which puts its vcl_fini off
    cache.pods[0].start("varnish")
    wait_until(lambda: cache.get("/hooks").hit, ignore=(OSError,))
    config = cache.config(BASE | {"backends": [site.backend()], "vcl": {"snippets": snippets}})
    assert cache.pods[0].api("PUT", "/v1/config?dryRun=true", config).status == 200
    wait_until(lambda: cache.get("/synth").headers["Fini"] == "fini")


def test_the_proxy_protocol_gives_the_origin_the_clients_address(cache, site, configure):
    configure()
    with socket.create_connection((cache.pods[0].address, 8081), 10) as connection:
        connection.sendall(b"PROXY TCP4 203.0.113.5 192.0.2.1 4000 6081\r\nGET /proxied HTTP/1.1\r\nHost: a\r\n\r\n")
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 200")
    assert site.fetches("/proxied")[0].headers["X-Forwarded-For"] == "203.0.113.5"
    assert cache.pods[0].admin("param.show", "default_ttl").count("77.000")
