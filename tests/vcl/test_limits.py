"""Varnish's limit on connections also counts those that stay open for long."""

import contextlib
import http.client
import threading

import pytest

from tests.support.local_cache import LocalCache, fresh, local_origin
from tests.support.sites import Page


@pytest.mark.parametrize("endpoints", [1, 40])
def test_fifty_open_streams_leave_misses_working(endpoints):
    is_over = threading.Event()

    def stream(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: 1\n")
        is_over.wait(120)

    spec = {"varnishParameters": {"thread_pool_min": "100"}}
    with local_origin(endpoints=endpoints) as site, LocalCache(spec, site) as cache, contextlib.ExitStack() as stack:
        stack.callback(is_over.set)
        site.pages["/events"] = Page(takes_over=stream)
        for _ in range(50):
            connection = stack.enter_context(
                contextlib.closing(http.client.HTTPConnection(cache.pods[0].address, 8080, 20))
            )
            connection.request("GET", "/events", headers={"Accept": "text/event-stream"})
            assert connection.getresponse().status == 200
        assert {cache.get(fresh(), timeout=8).status for _ in range(200)} == {200}
