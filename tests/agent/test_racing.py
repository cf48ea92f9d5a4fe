"""Fetches that are under way during an invalidation: dropped if it names them, and otherwise kept."""

import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until

TRIALS = int(os.environ.get("SHELLAC_TRIALS", "3"))
WAITERS = 100
TAGS = {"xkey": " ".join(f"product:{number}" for number in range(120))}
ESI = {"Surrogate-Control": 'content="ESI/1.0"'}
GRACED = {"Cache-Control": "max-age=600, stale-while-revalidate=600"}
# Pages that Varnish makes by itself, so that 30,000 take a second or two.
CATALOG = {
    "vclBackendFetch": 'if (bereq.url ~ "^/catalog/") { return (error(200)); }',
    "vclBackendError": """if (bereq.url ~ "^/catalog/") {
        set beresp.http.xkey = "catalog"; set beresp.ttl = 1h; return (deliver); }""",
}
FILL = 'request = function() n = (n or 0) + 1; return wrk.format("GET", "/catalog/" .. n) end\n'
FILL += "response = function() if n > 30000 then os.exit(0) end end"


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    spec = {"backends": [site.backend()], "esi": {"enabled": True}, "vcl": {"snippets": CATALOG}}
    with PodCache(kube, module_namespace, spec) as running:
        yield running


@pytest.fixture
def pool():
    with ThreadPoolExecutor(WAITERS + 2) as threads:
        yield threads


def start_fetch(cache, site, pool, path, page):
    before, site.pages[path] = len(site.fetches(path)), page
    early = pool.submit(cache.get, path)
    wait_until(lambda: len(site.fetches(path)) > before, interval=0.005)
    return early


def start_waiters(cache, pool, path):
    pod = cache.pods[0]
    before = pod.counters()["MAIN.busy_sleep"]
    waiters = [pool.submit(cache.get, path) for _ in range(WAITERS)]
    # Each thread adds to the counter only now and then.
    wait_until(lambda: pod.counters()["MAIN.busy_sleep"] > before + WAITERS // 2, "the requests to wait", interval=0.02)
    return waiters


def purge_keys(cache, *keys):
    reply = cache.invalidate("POST", "/purge/xkey", body={"keys": keys})
    assert reply.status == 200
    return reply.json()["removed"]


def ban(cache, expression):
    assert cache.invalidate("POST", "/ban", body={"expression": expression}).status == 200


@pytest.mark.timeout(60 + 20 * TRIALS)
def test_no_waiter_gets_the_old_page_while_a_large_purge_holds_the_index(cache, site, pool, tmp_path):
    (tmp_path / "fill.lua").write_text(FILL)
    fill = ["wrk", "-t1", "-c4", "-d60s", "-s", tmp_path / "fill.lua", f"http://{cache.pods[0].address}:8080"]
    for trial in range(TRIALS):
        subprocess.run(fill, check=True, capture_output=True)
        home, hold = f"/home/{trial}", threading.Event()
        early = start_fetch(cache, site, pool, home, Page("old", hold=hold))
        site.pages[home] = Page("new")
        assert cache.invalidate("PURGE", home).status == 200
        waiters = start_waiters(cache, pool, home)
        large = pool.submit(purge_keys, cache, "catalog")
        time.sleep(0.01)  # a part of the fault, not a wait
        hold.set()
        assert ({each.result().text for each in waiters}, early.result().text) == ({"new"}, "old")
        assert large.result() > 29_000
        assert len(site.fetches(home)) == 2, "the waiters share one fetch"


@pytest.mark.parametrize("phase", ["before its headers", "during an ESI body", "in the background"])
def test_a_slow_page_with_many_tags_is_fetched_once_whatever_else_is_invalidated(cache, site, pool, phase):
    path, hold = "/slow/" + phase.replace(" ", "-"), threading.Event()
    if phase == "in the background":
        site.pages[path] = Page("<p>older", TAGS | GRACED)
        cache.get(path)
        cache.invalidate("PURGE", "/", {"X-Xkey-Softpurge": "product:7"})
    before = len(site.fetches(path))
    page = Page("<p>slow", TAGS | ESI, hold_body=hold) if "ESI" in phase else Page("<p>slow", TAGS, hold=hold)
    answers = [start_fetch(cache, site, pool, path, page)]
    for batch in range(20):
        purge_keys(cache, *(f"other:{batch}:{number}" for number in range(500)))
    ban(cache, "obj.http.x-url ~ ^/other/")
    ban(cache, "obj.http.Section == sport")
    answers = [] if phase == "in the background" else answers + start_waiters(cache, pool, path)
    hold.set()
    assert {each.result().text for each in answers} <= {"<p>slow"}
    wait_until(lambda: cache.get(path).text == "<p>slow")
    purge_keys(cache, "other")
    assert (cache.get(path).hit, len(site.fetches(path))) == (True, before + 1)


def test_a_ban_that_only_varnish_can_test_reaches_the_object_that_missed_it(cache, site, pool):
    hold = threading.Event()
    for section in ("sport", "news"):
        start_fetch(cache, site, pool, f"/{section}", Page("old", {"Section": section}, hold=hold))
        site.pages[f"/{section}"] = Page("new")
    ban(cache, "obj.http.Section == sport")
    hold.set()
    assert [cache.get(path).text for path in ("/sport", "/news")] == ["new", "old"]


def test_a_soft_purge_during_a_fetch_leaves_the_page_stale_and_not_gone(cache, site, pool):
    first, second = threading.Event(), threading.Event()
    early = start_fetch(cache, site, pool, "/soft", Page("old", GRACED | {"xkey": "soft"}, hold=first))
    site.pages["/soft"] = Page("new", hold=second)
    cache.invalidate("PURGE", "/", {"X-Xkey-Softpurge": "soft"})
    first.set()
    assert [early.result().text, cache.get("/soft").text] == ["old", "old"]
    second.set()
    wait_until(lambda: cache.get("/soft").text == "new")


def test_with_no_agent_to_ask_a_doubtful_object_is_not_served(cache, site, pool):
    pod, hold = cache.pods[0], threading.Event()
    early = start_fetch(cache, site, pool, "/doubt", Page("old", hold=hold))
    site.pages["/doubt"] = Page("new")
    cache.invalidate("PURGE", "/doubt")
    hold.set()
    early.result()
    pod.kill("agent")
    assert cache.get("/doubt").text == "new"
    pod.start("agent")
    cache.settle()
    assert cache.get("/doubt").text == "new"
