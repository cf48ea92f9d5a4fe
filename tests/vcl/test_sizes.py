"""No response is cut short, whatever its size, its framing and how full the cache is."""

import contextlib
import http.client
import threading

import pytest
from _shellac.contracts import ports

from tests.support.local_cache import LocalCache, fresh, local_origin
from tests.support.sites import Page
from tests.support.waiting import wait_until
from tests.support.wire import exchange

MIB = 2**20
SPEC = {
    "storage": [
        {"name": "main", "type": "malloc", "size": "24Mi"},
        {"name": "Transient", "type": "malloc", "size": "16Mi"},
    ]
}
CONTENT = bytes(range(256)) * (40 * MIB // 256)
FRAMINGS = pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunked"])


def download(size, control="max-age=3600", chunked=False):
    """A file whose origin knows ranges."""

    def write(handler):
        first, _, last = handler.headers.get("Range", f"bytes=0-{size - 1}").removeprefix("bytes=").partition("-")
        body, is_part = memoryview(CONTENT)[int(first) : int(last) + 1], "Range" in handler.headers
        handler.send_response(206 if is_part else 200)
        handler.send_header("Cache-Control", control)
        handler.send_header("Connection", "close")
        if is_part:
            handler.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        is_chunked = chunked and not is_part
        handler.send_header(*(("Transfer-Encoding", "chunked") if is_chunked else ("Content-Length", len(body))))
        handler.end_headers()
        for piece in (b"%x\r\n" % len(body), body, b"\r\n0\r\n\r\n") if is_chunked else (body,):
            handler.wfile.write(piece)

    return Page(takes_over=write)


def own_vcl(site, response=""):
    backend = f'backend app {{ .host = "{site.servers["site-0"].address}"; .port = "{site.port}"; }}'
    fetch = 'sub vcl_backend_fetch { set bereq.http.Runs = bereq.http.Runs + "1"; }'
    parts = "vcl 4.1;", 'include "shellac.vcl";', backend, fetch, f"sub vcl_backend_response {{ {response} }}"
    return {"fullOverride": "\n".join(parts)}


@pytest.fixture(scope="module", params=["one pod", "a hop", "own VCL"])
def cache(request):
    with local_origin() as site:
        spec = {"cluster": {"enabled": request.param == "a hop"}}
        spec = {"vcl": own_vcl(site)} if request.param == "own VCL" else spec
        with LocalCache(SPEC | spec, site, pods=1 + (request.param == "a hop")) as running:
            site.pages["*"] = Page("x" * 20_000)
            running.site = site
            yield running


def connected(pod):
    return contextlib.closing(http.client.HTTPConnection(pod.address, ports.TRAFFIC, timeout=60))


def paths_of_last_pod(cache):
    """With two pods, the first reaches these by a hop."""
    while True:
        path = fresh()
        if len(cache.pods) == 1 or cache.owner(path) is cache.pods[-1]:
            yield path


def served(cache, page):
    path = next(paths_of_last_pod(cache))
    cache.site.pages[path] = page
    return path


def fill(cache):
    with connected(cache.pods[-1]) as connection:
        for _ in range(1300 * len(cache.pods)):
            exchange(connection, "GET", fresh())


@pytest.fixture(scope="module")
def full(cache):
    fill(cache)
    return cache


@FRAMINGS
def test_a_full_cache_makes_room_for_a_file(full, chunked):
    path = served(full, download(2 * MIB, chunked=chunked))
    assert full.get(path).body == CONTENT[: 2 * MIB]
    assert full.get(path).headers["Cache-Status"] == "Shellac; hit"


@FRAMINGS
def test_a_file_larger_than_the_storage_is_whole_and_evicts_little(full, chunked):
    popular = [served(full, Page("x" * 20_000)) for _ in range(100)]
    assert all(full.pods[-1].get(each).status == 200 for each in popular)
    path = served(full, download(40 * MIB, chunked=chunked))
    for _ in range(2):
        response = full.get(path)
        assert response.body == CONTENT and response.headers["Cache-Status"].endswith("detail=size")
    assert all(full.pods[-1].get(each).hit for each in popular)
    assert {seen.headers["Runs"] for seen in full.site.fetches(path)} <= {None, "1"}


@FRAMINGS
def test_a_file_that_is_too_large_gets_its_ranges_from_the_origin(full, chunked):
    path, first = served(full, download(40 * MIB, chunked=chunked)), 40 * MIB - 2000
    for _ in range(2):
        response = full.get(path, {"Range": f"bytes={first}-{first + 999}"})
        assert (response.status, response.body) == (206, CONTENT[first : first + 1000])
        assert "Range" in full.site.fetches(path)[-1].headers


@pytest.mark.parametrize("control", ["no-store", "private, max-age=60"])
def test_a_private_file_is_fetched_once_for_each_range(cache, control):
    path = served(cache, download(40 * MIB, control))
    for first in range(0, 5 * MIB, MIB):
        response = cache.get(path, {"Range": f"bytes={first}-{first + 999}"})
        assert (response.status, response.body) == (206, CONTENT[first : first + 1000])
    assert ["Range" in seen.headers for seen in cache.site.fetches(path)] == [False, True, True, True, True]


def test_no_range_is_promised_of_a_body_that_may_be_shorter(cache):
    response = cache.get(served(cache, download(300_000, "no-store", chunked=True)), {"Range": "bytes=0-999999"})
    assert response.body == CONTENT[:300_000]


@pytest.mark.parametrize(
    ("size", "control"), [(20 * MIB, "private"), (3 * MIB, "max-age=3600")], ids=["private", "stored"]
)
def test_slow_clients_get_whole_files(full, size, control):
    """All have their headers before any reads on, and the marks of private pages have had their chance at Transient."""
    marked = served(full, Page("", {"Cache-Control": "private", "X-Large": "x" * 60_000}))
    with connected(full.pods[0]) as connection:
        for number in range(600):
            full.site.pages[f"{marked}?{number}"] = full.site.pages[marked]
            exchange(connection, "GET", f"{marked}?{number}")
    with contextlib.ExitStack() as stack:
        paths, responses = [served(full, download(size, control)) for _ in range(30)], []
        for path in paths:
            connection = stack.enter_context(connected(full.pods[0]))
            connection.request("GET", path, headers={"Host": "www.example.com"})
            responses.append(connection.getresponse())
        assert all(response.read() == CONTENT[:size] for response in responses)
    assert control != "private" or {len(full.site.fetches(path)) for path in paths} == {1}


def test_more_slow_clients_than_transient_has_whole_buffers_for(site):
    storage = [SPEC["storage"][0], {"name": "Transient", "type": "malloc", "size": "2Mi"}]
    site.pages["*"] = download(12 * MIB, "private")
    with LocalCache({"storage": storage}, site) as cache, contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connected(cache.pods[0])) for _ in range(30)]
        for connection in connections:
            connection.request("GET", fresh(), headers={"Authorization": "Bearer a"})
        responses = [connection.getresponse() for connection in connections]
        assert all(response.read() == CONTENT[: 12 * MIB] for response in responses)


@pytest.mark.parametrize("is_generated", [True, False], ids=["generated", "own VCL"])
def test_what_is_private_or_surely_fits_is_streamed(site, is_generated):
    """Varnish 7.7 keeps back what came along with the headers until more comes, so half a page is longer than that."""
    hold, endless = threading.Event(), {"Content-Length": None, "Connection": "close"}
    passing = "if (beresp.http.Pass) { return (pass(10s)); }"
    vcl = {"snippets": {"vclBackendResponse": passing}} if is_generated else own_vcl(site, passing)
    kinds = [{"Cache-Control": "private"}, {"Pass": "yes"}, {"Content-Type": "text/event-stream"}]
    with LocalCache(SPEC | {"vcl": vcl}, site) as cache, contextlib.ExitStack() as stack:
        stack.callback(hold.set)
        for headers in ({}, *(kind | endless for kind in kinds)):
            site.pages[path := fresh()] = Page("x" * 400_000, headers, hold_body=hold)
            connection = stack.enter_context(connected(cache.pods[0]))
            connection.timeout = 20
            connection.request("GET", path)
            assert connection.getresponse().read(1000) == b"x" * 1000


def test_a_refresh_that_nobody_reads_does_not_hang(cache):
    path = served(cache, Page("old", {"Cache-Control": "max-age=1, stale-while-revalidate=600"}))
    pod, done = cache.pods[-1], threading.Event()
    pod.get(path)
    file = download(12 * MIB, "private")
    cache.site.pages[path] = Page(takes_over=lambda handler: (file.takes_over(handler), done.set()))
    wait_until(lambda: pod.get(path) and len(cache.site.fetches(path)) > 1, "a refresh")
    assert done.wait(20)


def test_a_range_of_an_unknown_whole_is_passed_on(cache):
    path = served(cache, Page("56789", {"Content-Range": "bytes 5-9/*"}, 206))
    response = cache.get(path, {"Range": "bytes=5-9", "Cookie": "a=b"})
    assert (response.status, response.headers["Content-Range"], response.text) == (206, "bytes 5-9/*", "56789")
