"""The counts that come from Varnish's log: failed fetches, restarts of the agent and of varnishd, and overruns."""

import contextlib
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.insight import totals
from tests.support.pods import PodCache
from tests.support.processes import children
from tests.support.sites import Page
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    backend = site.backend() | {"connectionParameters": {"maxConnections": 1}}
    spec = {"backends": [backend], "varnishParameters": {"vsl_space": "1M"}}
    spec["storage"] = [{"name": "main", "type": "malloc", "size": "8M"}]
    with PodCache(kube, module_namespace, spec) as running:
        yield running


def is_counted(cache, expected):
    wait_until(lambda: totals(cache) == expected, f"the counts {expected}", 10, ignore=(OSError,))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"", "no_response"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf", "broken_off"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\nhalf", "broken_off"),
    ],
    ids=["no headers", "with a length", "chunked"],
)
def test_a_fetch_that_fails_is_counted_once_with_its_cause(cache, site, answer, cause):
    def failed():
        return Counter(pod.api("GET", "/v1/status?counters=true").json()["traffic"]["failedFetches"])

    pod = cache.pods[0]
    before, site.pages["/broken"] = failed(), Page(takes_over=lambda handler: handler.wfile.write(answer))
    pod.run("sh", "-c", "curl -s -d a http://127.0.0.1:8080/broken; true")
    assert wait_until(lambda: failed() - before) == {cause: 1}
    assert pod.metric("vinyl_fetch_failures_total", cause=cause) == before[cause] + 1


def test_a_body_too_large_for_the_storage_is_no_failure(cache, site):
    size, pod = 12 << 20, cache.pods[0]
    answer = b"HTTP/1.1 200 OK\r\nCache-Control: max-age=60\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"

    def send(handler):
        with contextlib.suppress(OSError):
            handler.wfile.write(answer % (size, b"a" * size))

    site.pages["/large"], before = Page(takes_over=send), pod.metric("vinyl_fetch_failures_total")
    assert len(pod.get("/large").body) == size and len(site.fetches("/large")) > 1
    assert pod.metric("vinyl_fetch_failures_total") == before


def test_a_canary_sees_each_5xx(cache, site):
    def errors():
        found = cache.pods[0].api("GET", "/v1/status?counters=true").json()["errors"]
        return Counter(requests=found["requests"], failed=found["failed"])

    site.pages["/error"], before = Page(status=500), errors()
    assert [cache.pods[0].get(path, method="POST").status for path in ("/error", "/fine")] == [500, 200]
    wait_until(lambda: errors() - before == {"requests": 2, "failed": 1}, "the counts", 10)


def test_a_fetch_that_varnishs_own_queue_refuses_is_shed(cache, site):
    pod, hold = cache.pods[0], threading.Event()
    site.pages["/held"], before = Page(hold=hold), totals(cache)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(pod.get, "/held", method="POST", timeout=60) for _ in range(2)]
        try:
            wait_until(lambda: pod.metric("vinyl_fetches_shed_total") == 1, "the refusal", 30)
        finally:
            hold.set()
    assert sorted(call.result().status for call in calls) == [200, 503]
    is_counted(cache, before + Counter({"pass": 2}))


def test_counts_outlast_the_agent_and_include_what_came_while_none_ran(cache):
    pod, before = cache.pods[0], totals(cache)
    pod.get("/kept"), pod.get("/kept"), pod.get("/kept", method="POST")
    is_counted(cache, before + Counter({"miss": 1, "hit": 1, "pass": 1}))
    os.kill(agent := pod.child_of("agent"), signal.SIGSTOP)
    pod.get("/kept", method="POST")
    os.kill(agent, signal.SIGKILL)
    is_counted(cache, before + Counter({"miss": 1, "hit": 1, "pass": 2}))
    cache.settle()


def test_an_overrun_is_counted_and_counting_goes_on(cache):
    pod = cache.pods[0]
    in_loops = (pid for loop in children(pod.processes["varnish"].pid) for pid in children(loop))
    (reader,) = (pid for pid in in_loops if b"\0raw\0" in Path(f"/proc/{pid}/cmdline").read_bytes())
    os.kill(reader, signal.SIGSTOP)
    pod.run("curl", "-s", "-H", f"X-Filler: {'a' * 2000}", *["http://127.0.0.1:8080/flood"] * 1000)
    os.kill(reader, signal.SIGCONT)
    wait_until(lambda: pod.metric("vinyl_log_overruns_total") == 1, "the overrun")
    before = totals(cache)["pass"]
    wait_until(lambda: pod.get("/", method="POST") and totals(cache)["pass"] > before, "a count")


@pytest.mark.parametrize("whole_container", [False, True])
def test_counts_start_again_with_varnishd(cache, whole_container):
    pod = cache.pods[0]
    pod.get("/", method="POST")
    wait_until(lambda: pod.counters()["MAIN.uptime"] > 3)
    crashes = pod.status()["crashes"]["count"]
    if whole_container:
        pod.kill("varnish")
        pod.start("varnish")
    else:
        os.kill(pod.child_of("varnish"), signal.SIGKILL)
    pod.wait_for(lambda status: status["crashes"]["count"] > crashes and status["caching"], "a new varnishd")
    wait_until(pod.passes_probe)
    is_counted(cache, {})
    wait_until(lambda: "detail=cut-off" not in pod.get("/anew").headers["Cache-Status"], "the lease")
    pod.get("/anew")
    wait_until(lambda: totals(cache)["miss"] == totals(cache)["hit"] == 1, "the counts", 10)
