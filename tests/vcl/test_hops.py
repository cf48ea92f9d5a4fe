"""A page that comes from its owner is as if one pod had made it."""

import gzip

import pytest

from tests.support.local_cache import LocalCache
from tests.support.sites import Page
from tests.support.wire import send

CLIENT = "127.0.0.1"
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
def cache(site, other):
    spec = {"cluster": {"enabled": True}, "esi": {"enabled": True}, "vcl": {"snippets": SNIPPETS}}
    with LocalCache(spec, site, other, pods=3) as running:
        yield running


@pytest.mark.parametrize("choose", [LocalCache.owner, LocalCache.non_owner])
def test_neither_snippets_nor_the_origin_see_the_hop(cache, site, choose):
    path = f"/short/{choose.__name__}"
    response = choose(cache, path).get(path, {"X-Forwarded-For": "203.0.113.9"})
    (seen,) = site.fetches("/long" + path)
    assert (seen.headers["Trail"], response.headers["Trail"]) == ("recv,miss,fetch", "response,deliver")
    assert (seen.headers["Client"], seen.headers["X-Forwarded-For"]) == (CLIENT, f"203.0.113.9, {CLIENT}")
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
    pod = cache.non_owner("/forced")
    pod.get("/forced")
    site.pages["/forced"] = Page("new")
    assert pod.get("/forced", {"Refresh": "yes"}).text == "new"


def test_a_hash_on_the_client_is_not_shared_between_the_clients_of_one_pod(cache, site):
    site.pages["/by-client/a"] = lambda seen: Page(seen.headers["Client"])
    for pod in cache.pods:
        for client in ("127.0.0.2", "127.0.0.3"):
            assert pod.get("/by-client/a", source=client).text == client


def test_esi_and_compression_take_effect_once(cache, site):
    page = '<p><esi:include src="/zip/part"/></p>'
    site.pages["/zip/page"] = Page(page, {"Surrogate-Control": 'content="ESI/1.0"'})
    site.pages["/zip/part"] = Page('one <esi:include src="/never"/>')
    for pod in cache.pods * 2:
        packed = pod.get("/zip/page", {"Accept-Encoding": "gzip"})
        assert gzip.decompress(packed.body) == pod.get("/zip/page").body == b'<p>one <esi:include src="/never"/></p>'
    site.pages["/zip/part"] = Page("two")
    cache.purge("/zip/part")
    assert cache.bodies("/zip/page") == {"<p>two</p>"}
    assert (len(site.fetches("/zip/page")), len(site.fetches("/never"))) == (1, 0)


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
        assert seen.headers["Client"] == seen.headers["X-Forwarded-For"] == CLIENT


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


def test_a_get_with_a_body_is_answered(cache):
    assert {pod.get(f"/with-body/{number}", body=b"{}").status for number in range(10) for pod in cache.pods} == {200}
