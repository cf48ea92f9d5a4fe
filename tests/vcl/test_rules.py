"""The rules for lifetimes, passes, cookies and parameters."""

import contextlib
import http.client
import threading

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page


@pytest.fixture(scope="module")
def cache(site):
    rules = [
        {"match": {"host": "*.shop.example"}, "ttl": "1000s", "grace": "11s"},
        {"match": {"pathPrefix": '/a.b"{{7*7}}'}, "ttl": "2000s"},
        {"match": {"pathRegex": r"\.css$"}, "ttl": "3000s", "ignoreCookies": ["*"]},
        {"match": {"contentType": "image/svg+xml"}, "ttl": "4000s"},
        {"match": {"contentType": "video/"}, "pass": True},
        {"match": {"pathPrefix": "/compressed"}, "compress": True},
        {"match": {"pathPrefix": "/admin"}, "pass": True},
        {"match": {"pathPrefix": "/keep"}, "keepCookies": ["SESS*"]},
        {"match": {"cookie": "preview_*"}, "pass": True, "ignoreCookies": ["preview_*"]},
        {"ignoreCookies": ["_ga*", "consent"], "ignoreQueryParameters": ["utm_*", "gclid"]},
    ]
    site.pages |= {
        "/logo": Page("", {"Content-Type": "image/svg+xml"}),
        "/film": Page("", {"Content-Type": "video/mp4"}),
    }
    with LocalCache({"rules": rules}, site) as running:
        yield running


@pytest.mark.parametrize(
    ("host", "path", "ttl"),
    [
        ("eu.shop.example", "/", 1000),
        ("shop.example", "/", 3600),
        ("a.example", '/a.b"{{7*7}}/c', 2000),
        ("a.example", '/aXb"{{7*7}}/c', 3600),
        ("a.example", "/site.css?v=1", 3000),
        ("a.example", "/logo", 4000),
    ],
)
def test_ttl_and_grace(cache, host, path, ttl):
    cache.get(path, {"Host": host})
    left, grace = cache.held(path, {"Host": host})
    assert ttl - 60 < left <= ttl and grace == (11 if ttl == 1000 else 10)


@pytest.mark.parametrize(("path", "cookie"), [("/admin/users", ""), ("/film", ""), ("/draft", "preview_id=1")])
def test_pass(cache, site, path, cookie):
    assert [cache.get(path, {"Cookie": cookie} if cookie else {}).hit for _ in range(2)] == [False, False]


@pytest.mark.parametrize(
    "page",
    [
        Page("a", {"Set-Cookie": "a=b"}),
        Page("b", {"Cache-Control": "private"}),
        Page("c", status=500, headers={"Cache-Control": None}),
    ],
)
def test_a_ttl_caches_nothing_that_is_private_or_broken(cache, site, page):
    site.pages[path := f"/{page.body}.css"] = page
    assert [cache.get(path).hit for _ in range(2)] == [False, False]


def test_ignored_cookies_and_parameters_do_not_split_the_cache(cache, site):
    cache.get("/p&gclid=1?utm_source=a&id=1&gclid=2&xgclid=3", {"Cookie": "_ga=1; consent=yes;_gat"})
    assert cache.get("/p&gclid=1?id=1&xgclid=3&utm_medium").hit
    (seen,) = site.fetches("/p&gclid=1?id=1&xgclid=3")
    assert "Cookie" not in seen.headers
    cache.get("/bare?gclid=1", {"Cookie": "other=1; _ga=1"})
    assert site.fetches("/bare?gclid=1")[0].headers["Cookie"] == "other=1; _ga=1"


def test_kept_cookies_pass_and_the_rest_are_ignored(cache):
    cache.get("/keep", {"Cookie": "theme=dark; xSESS=1"})
    assert cache.get("/keep").hit
    assert not cache.get("/keep", {"Cookie": "theme=dark; SESSabc=1"}).hit


@pytest.mark.parametrize("request_headers", [{}, {"Cookie": "session=1"}], ids=["a miss", "a pass"])
def test_compression_holds_back_no_part_of_a_private_page(cache, site, request_headers):
    received = threading.Event()

    def write(handler):
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nCache-Control: private\r\nTransfer-Encoding: chunked"
        handler.wfile.write(f"{head}\r\n\r\n6\r\nfirst\n\r\n".encode())
        received.wait(60)
        handler.wfile.write(b"0\r\n\r\n")

    site.pages[path := fresh("/compressed")] = Page(takes_over=write)
    with contextlib.closing(http.client.HTTPConnection(cache.pods[0].address, 8080, 20)) as connection:
        connection.request("GET", path, headers={"Accept-Encoding": "gzip", **request_headers})
        assert connection.getresponse().readline() == b"first\n"
        received.set()
