"""What cloud-vinyl's manifests ask of the VCL."""

import contextlib
import socket
import threading

import pytest
from _shellac.contracts import ports

from tests.support.local_cache import LocalCache, fresh, local_origin
from tests.support.sites import NO_HOLD_DOWN, Page

ROUTING = """
if (req.url ~ "^/api/") { set req.backend_hint = other.backend(by=URL); set req.url = "/v2" + req.url; }
"""
WHO = 'set resp.http.May = "" + (client.ip ~ vinyl_purge_allowed) + " " + (client.ip ~ vinyl_ban_allowed);'


@pytest.fixture(scope="module")
def cache(site, other):
    snippets = {"vclRecvRouting": ROUTING, "vclRecv": "set req.http.Later = req.url;", "vclDeliver": WHO}
    sources = {"purge": {"allowedSources": ["127.9.0.0/16"]}}
    spec = {"cluster": {"enabled": True}, "vcl": {"snippets": snippets}, "invalidation": sources}
    with LocalCache(spec, site, other, pods=2) as running:
        yield running


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_the_routing_snippet_runs_once_for_any_method_and_ahead_of_vcl_recv(cache, other, method):
    for pod in cache.pods * 2:
        pod.get(path := fresh("/api"), method=method)
        assert [(seen.method, seen.headers["Later"]) for seen in other.fetches(f"/v2{path}")] == [
            (method, f"/v2{path}")
        ]


def test_a_purge_names_the_url_before_the_routing(cache, other):
    cache.bodies(path := fresh("/api"))
    other.pages[f"/v2{path}"] = Page("new")
    cache.purge(path)
    assert cache.bodies(path) == {"new"}


@pytest.mark.parametrize(
    ("source", "expected"), [("127.0.0.1", "true true"), ("127.9.1.1", "true false"), ("127.8.1.1", "false false")]
)
def test_the_acls_hold_the_allowed_sources(cache, source, expected):
    assert cache.get("/", source=source).headers["May"] == expected


def test_an_acl_of_ones_own_may_have_such_a_name(site):
    snippets = {"header": 'acl vinyl_ban_allowed { "127.8.1.1"; }', "vclDeliver": WHO}
    with LocalCache({"vcl": {"snippets": snippets}}, site) as cache:
        assert cache.get("/", source="127.8.1.1").headers["May"] == "false true"


def test_each_backend_has_its_count_of_retries():
    counts = {"usual": {}, "never": {"retry": {"maxRetries": 0}}, "often": {"retry": {"maxRetries": 3}}}
    with local_origin("silent", endpoints=2) as origin:
        origin.pages["*"] = Page(takes_over=lambda _: None)
        rules = [{"match": {"pathPrefix": f"/{name}"}, "backend": name} for name in counts]
        spec = {"backends": [origin.backend(name, **fields) for name, fields in counts.items()], "rules": rules}
        with LocalCache(spec, origin) as cache:
            assert {cache.get(f"/{name}").status for name in counts} == {503}
        assert [len(origin.fetches(f"/{name}")) for name in counts] == [3, 1, 4]


@pytest.mark.parametrize(("retries", "calls", "status"), [(None, 1, 200), (0, 1, 503), (3, 3, 200)])
def test_the_retries_when_an_owner_is_silent(site, retries, calls, status):
    cluster = {"enabled": True} | ({} if retries is None else {"retry": {"maxRetries": retries}})
    with LocalCache({"cluster": cluster} | NO_HOLD_DOWN, site, pods=2) as cache:
        owner, pod, taken = cache.owner(path := fresh()), cache.non_owner(path), []
        owner.admin("stop")
        cache.pods.remove(owner)
        owner.close()

        def hang_up(server):
            with contextlib.suppress(OSError):
                while True:
                    taken.append(connection := server.accept()[0])
                    connection.close()

        with socket.create_server((owner.address, ports.PEER)) as server:
            threading.Thread(target=hang_up, args=(server,), daemon=True).start()
            assert (pod.get(path).status, len(taken)) == (status, calls)
            server.shutdown(socket.SHUT_RDWR)
