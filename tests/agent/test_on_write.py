"""invalidation.onWrite, on three sharded pods."""

import http.client
import threading

import pytest
from shellac.agent.invalidation.writes import changed_urls

from tests.support.lab import GATEWAY
from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until
from tests.support.wire import exchange

SNIPPETS = {
    "vclRecv": "set req.http.Client = client.ip;",
    "vclDeliver": 'set resp.http.Seen = resp.http.Seen + "once";',
}


@pytest.fixture(scope="module")
def spec(site):
    return {"backends": [site.backend()], "cluster": {"enabled": True}, "vcl": {"snippets": SNIPPETS}}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec):
    with PodCache(kube, module_namespace, spec | {"invalidation": {"onWrite": True}}, pods=3) as running:
        yield running


def written(cache, site, path, method="POST", also=(), status=200, headers=None):
    """What the pods serve for each path after a write to the first."""
    for each in (path, *also):
        site.pages[each] = Page("old")
        wait_until(lambda each=each: all([pod.get(each).hit for pod in cache.pods]))  # noqa: C419
        site.pages[each] = lambda seen: Page("new") if seen.method == "GET" else Page("done", headers or {}, status)
    response = cache.get(path, method=method, body="a=b")
    assert response.status == status
    return [cache.bodies(each) for each in (path, *also)]


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_a_write_purges_its_url_on_every_pod(cache, site, method):
    assert written(cache, site, f"/{method}", method, ["/other"]) == [{"new"}, {"old"}]


def test_it_purges_the_urls_that_its_response_names(cache, site):
    headers = {"Location": "https://www.example.com/b/there?x=1#top", "Content-Location": "here"}
    assert written(cache, site, "/a/form", "POST", ["/b/there?x=1", "/a/here"], 303, headers) == [{"new"}] * 3


@pytest.mark.parametrize(
    ("status", "location", "urls"),
    [
        (204, "", ["/a/b"]),
        (201, "../c?d", ["/a/b", "/c?d"]),
        (302, "//SITE.test:8443", ["/a/b", "/"]),
        (302, "https://other.test/c", ["/a/b"]),
        (302, "https://site.test@other.test/c", ["/a/b"]),
        (302, "http://[", ["/a/b"]),
        (302, "mailto:a@site.test", ["/a/b"]),
        (403, "/c", []),
        (500, "", []),
    ],
)
def test_which_urls_a_write_has_changed(status, location, urls):
    request, response = (
        "POST /a/b HTTP/1.1\r\nhost: site.test\r\n\r\n",
        f"HTTP/1.1 {status} X\r\nLocation: {location}\r\n\r\n",
    )
    assert changed_urls(request, response) == [("site.test", url) for url in urls]


def test_the_client_waits_until_every_pod_has_purged(cache, site):
    first, silent, _ = cache.pods
    site.pages["/held"] = Page("old")
    wait_until(lambda: silent.get("/held").hit)
    site.pages["/held"] = Page("new")
    with silent.cut_off(first.address):
        assert first.get("/held", method="POST", body="a=b").status == 200
        assert silent.get("/held").text == "new"
    cache.settle()


def test_the_detour_changes_neither_the_request_nor_the_response(cache, site):
    upload, hold = "x" * 5_000_000, threading.Event()
    site.pages["/upload"] = Page("y" * 3_000_000, {"Set-Cookie": "a=b"}, hold_body=hold)
    connection = http.client.HTTPConnection(cache.pods[0].address, 8080, timeout=30)
    connection.request("POST", "/upload", upload, {"X-Forwarded-For": "192.0.2.1", "shellac-addresses": "forged"})
    response = connection.getresponse()
    start = response.read(1000)
    hold.set()
    assert len(start + response.read()) == 3_000_000
    assert (response.headers["Seen"], response.headers["Set-Cookie"]) == ("once", "a=b")
    assert exchange(connection, "GET", "/upload", {"Cookie": "pass=1", "X-Forwarded-For": "192.0.2.1"}).status == 200
    write, read = site.fetches("/upload")
    assert (write.body.decode(), write.headers["Client"], write.headers["shellac-addresses"]) == (upload, GATEWAY, None)
    for name in ("X-Forwarded-For", "Via"):
        assert write.headers.get_all(name) == read.headers.get_all(name)


def test_writes_go_on_while_the_agent_is_down(cache, site):
    pod = cache.pods[0]
    pod.kill("agent")
    wait_until(lambda: pod.get("/form", method="POST", body="a=b").status == 200)
    pod.start("agent")
    cache.settle()


def test_it_is_off_by_default(cache, site, spec):
    cache.update(spec)
    assert written(cache, site, "/unchanged") == [{"old"}]
