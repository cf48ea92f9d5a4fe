"""A pod that does not own a page answers as bare varnishd does, but for what docs/reference/http.md lists."""

import contextlib
import gzip
import hashlib
import http.client
import itertools
import random
import threading

import pytest

from tests.support.local_cache import LocalCache, LocalPod
from tests.support.sites import PORT, Page
from tests.support.waiting import wait_until
from tests.support.wire import exchange

numbers = itertools.count()
# Of a response: the transactions' numbers and times, Shellac's own header, and how the body is framed.
MAY_DIFFER = {
    "x-varnish",
    "x-vinyl",
    "via",
    "age",
    "date",
    "cache-status",
    "connection",
    "transfer-encoding",
    "content-length",
    "accept-ranges",
}
MAY_DIFFER_AT_THE_ORIGIN = {"x-varnish", "x-vinyl", "via", "surrogate-capability"}


@pytest.fixture(scope="module")
def cache(site):
    spec = {"cluster": {"enabled": True, "hotCopies": {"size": "16Mi"}}, "varnishParameters": {"default_ttl": "120"}}
    with LocalCache(spec, site, pods=2) as running:
        yield running


@pytest.fixture(scope="module")
def bare(site):
    with contextlib.closing(LocalPod("bare")) as pod:
        pod.start_bare(f'vcl 4.1; backend app {{ .host = "{site.servers["site-0"].address}"; .port = "{PORT}"; }}')
        yield pod


def chunked(page):
    def write(handler):
        handler.send_response(page.status)
        for name, value in (page.headers | {"Transfer-Encoding": "chunked", "Connection": "close"}).items():
            handler.send_header(name, value)
        handler.end_headers()
        pieces = [page.body[at : at + 70_000] for at in range(0, len(page.body), 70_000)]
        for piece in [*pieces, b""] if handler.command != "HEAD" else ():
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    return Page(takes_over=write)


def generated(seed):
    """A target, its page, and the requests for it."""
    draw = random.Random(seed)
    tail = draw.choice(
        ["", "", "?a=1&b", "/%C3%BC//./x;y", "?q=" + "x" * 7000, "/" + "y" * 14000, "?" + "z=%20&" * 3000]
    )
    status = draw.choice([200] * 8 + [203, 301, 302, 307, 404, 410, 400, 401, 421, 425, 429, 500, 503])
    controls = ["max-age=600", "max-age=600", "s-maxage=600, max-age=0", "max-age=0", "private", "no-store", "public"]
    headers = {"Cache-Control": draw.choice(controls), "Content-Type": "text/plain", "ETag": '"1"'}
    extras = [
        {"Set-Cookie": "a=1"},
        {"Vary": "X-Kind"},
        {"Age": "590"},
        {"Age": "700"},
        {"Location": "/a"},
        {"Via": "1.1 app"},
    ]
    extras += [{"X-Long": "v" * 7000}, {"Retry-After": "7"}, {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}]
    for extra in draw.sample(extras, draw.randint(0, 2)):
        headers |= extra
    body = draw.randbytes(draw.choice([0, 1, 5000, 5000, 200_000, 1_100_000, 3_000_000]))
    if draw.random() < 0.2:
        headers, body = headers | {"Content-Encoding": "gzip"}, gzip.compress(body, 1)
    page = Page(body, headers, status)
    asked = [
        {},
        {},
        {"Range": "bytes=0-0"},
        {"Range": "bytes=-100"},
        {"Range": "bytes=9999999-"},
        {"If-None-Match": '"1"'},
    ]
    asked += [
        {"Accept-Encoding": "gzip"},
        {"X-Kind": "b"},
        {"Cookie": "c=" + "k" * 7000},
        {"Authorization": "Basic eDp5"},
    ]
    asked += [
        {"X-Forwarded-For": "192.0.2.1", "Via": "1.1 edge"},
        {"If-Modified-Since": "Tue, 02 Jan 2024 00:00:00 GMT"},
    ]
    methods = ["GET"] * 6 + ["HEAD", "POST"]
    requests = [(draw.choice(methods), draw.choice(asked)) for _ in range(4)]
    is_chunked = draw.random() < 0.3
    if is_chunked or "Content-Encoding" in headers:
        # Whether Varnish can cut a range out of a body of unknown length depends on how far the fetch has come.
        requests = [(method, {} if "Range" in each else each) for method, each in requests]
    if status != 200 or "600" not in headers["Cache-Control"] or "Set-Cookie" in headers or headers.get("Age") == "700":
        # Once a page is known not to be stored, its ranges go to the origin, which bare varnishd asks for all of it.
        requests[1:] = [(method, {} if "Range" in each else each) for method, each in requests[1:]]
    return f"/generated/{seed}{tail}", chunked(page) if is_chunked else page, requests


def observed(pod, site, target, requests):
    before, responses = len(site.requests), []
    with contextlib.closing(http.client.HTTPConnection(pod.address, 8080, 30)) as connection:
        for method, headers in requests:
            response = exchange(connection, method, target, headers, b"x" * 3000 if method == "POST" else None)
            kept = sorted(
                (name.lower(), value) for name, value in response.headers.items() if name.lower() not in MAY_DIFFER
            )
            responses.append(
                (
                    response.status,
                    kept,
                    hashlib.sha256(response.body).hexdigest(),
                    int(response.headers["Age"] or 0) // 100,
                )
            )
    fetches = [
        (
            seen.method,
            seen.path,
            seen.body,
            sorted(each for each in seen.headers.items() if each[0].lower() not in MAY_DIFFER_AT_THE_ORIGIN),
        )
        for seen in site.requests[before:]
    ]
    return responses, fetches


def test_generated_exchanges_give_what_bare_varnishd_gives(cache, bare, site):
    statuses = set()
    for seed in range(120):
        target, page, requests = generated(seed)
        site.pages[target] = page
        pod = cache.non_owner(target)
        expected = observed(bare, site, target, requests)
        for ours, theirs in zip(observed(pod, site, target, requests), expected, strict=True):
            assert ours == theirs, (seed, requests)
        statuses |= {response[0] for response in expected[0]}
        del site.pages[target]
    assert statuses >= {200, 206, 304, 416, 421, 425, 503}


def test_a_copy_expires_with_the_owners_page(cache, site):
    path = f"/expiring/{next(numbers)}"
    site.pages[path] = Page("old", {"Cache-Control": "max-age=1000, must-revalidate", "Age": "997"})
    pod = cache.non_owner(path)
    assert pod.get(path).text == "old"
    site.pages[path] = Page("new")
    ages = []

    def is_new():
        response = pod.get(path)
        ages.append(int(response.headers["Age"]))
        return response.text == "new"

    wait_until(is_new, "the page to expire", 20)
    assert max(ages) <= 1000


@pytest.mark.parametrize(
    ("accept", "headers"),
    [
        ("text/event-stream", "Content-Type: text/event-stream"),
        ("*/*", "Content-Type: text/event-stream"),
        ("*/*", "Cache-Control: no-cache"),
    ],
)
def test_a_stream_arrives_piece_by_piece(cache, site, accept, headers):
    path, received = f"/stream/{next(numbers)}", threading.Semaphore(0)

    def write(handler):
        handler.wfile.write(f"HTTP/1.1 200 OK\r\n{headers}\r\nTransfer-Encoding: chunked\r\n\r\n".encode())
        for number in range(3):
            handler.wfile.write(b"8\r\ndata: %d\n\r\n" % number)
            received.acquire(timeout=60)
        handler.wfile.write(b"0\r\n\r\n")

    site.pages[path] = Page(takes_over=write)
    with contextlib.closing(http.client.HTTPConnection(cache.non_owner(path).address, 8080, 20)) as connection:
        connection.request("GET", path, headers={"Host": "www.example.com", "Accept": accept})
        response = connection.getresponse()
        for number in range(3):
            assert response.readline() == b"data: %d\n" % number
            received.release()
        assert response.read() == b""


def test_a_large_stream_evicts_no_hot_copy(cache, site):
    pod = cache.non_owner("/hot")
    large = next(path for number in numbers if cache.non_owner(path := f"/large/{number}") is pod)
    site.pages[large] = chunked(Page(bytes(30_000_000), {"Cache-Control": "max-age=60"}))
    pod.get("/hot")
    assert len(pod.get(large).body) == len(pod.get(large).body) == 30_000_000
    assert pod.get("/hot").hit
