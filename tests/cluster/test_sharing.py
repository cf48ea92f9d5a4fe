"""Who shares a page with whom, on three real pods. tests/vcl has the many cases."""

import itertools
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache
from tests.support.waiting import wait_until

STATIC = {"match": {"pathPrefix": "/static/"}, "ttl": "24h", "ignoreSetCookies": ["*"]}
ACCOUNTS = [f"/account/{number}" for number in range(30)]


@pytest.fixture(scope="module")
def base(origin):
    return {"replicas": 3, "cluster": {"enabled": True}, "backends": [origin.backend], "rules": [STATIC]}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, base):
    change_cache(cache := Cache(kube, module_namespace, "web"), base)
    return cache


def on_each_pod(cache, path, headers=None):
    headers = {"Host": "www.example.com", **(headers or {})}
    return [http("GET", f"http://{address}:8080{path}", headers=headers) for address in cache.addresses()]


@pytest.mark.parametrize("has_canary", [False, True])
def test_a_rule_that_moves_another_shares_no_private_page(cache, origin, base, has_canary):
    change_cache(cache, base)
    for path in ACCOUNTS:
        origin.set_page(path, "yours", headers={"Set-Cookie": "session=1", "Cache-Control": "max-age=0"})
    url, cookies, is_over = cache.traffic_url(), [], threading.Event()

    def visit():
        for path in itertools.takewhile(lambda _: not is_over.is_set(), itertools.cycle(ACCOUNTS)):
            cookies.append(http("GET", url + path).headers.get("Set-Cookie"))

    with ThreadPoolExecutor() as pool:
        visitor = pool.submit(visit)
        try:
            rules = [{"match": {"pathPrefix": "/account"}, "compress": True}, STATIC]
            change_cache(cache, base, rules=rules, vcl={"canary": {"enabled": has_canary, "duration": "3s"}})
            wait_until(lambda: len(cookies) > 3 * len(ACCOUNTS), "the visitor")
        finally:
            is_over.set()
        visitor.result()
    assert set(cookies) == {"session=1"}


def test_a_page_with_no_lifetime_is_stored_once_the_user_gives_a_default(cache, origin, base):
    origin.set_page("/list", "[]", headers={"Cache-Control": "public", "Content-Type": "application/json"})
    on_each_pod(cache, "/list")
    assert origin.fetches()["/list"] == 3
    change_cache(cache, base, rules=[{"defaultTtl": "1h"}])
    wait_until(lambda: all("; hit" in each.headers["Cache-Status"] for each in on_each_pod(cache, "/list")), "hits")


def test_status_names_the_header_that_a_rule_then_exempts(cache, origin, base):
    def status():
        command = ["shellac", "status", "-n", cache.namespace]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout

    def is_named():
        for _ in range(20):
            assert all("s3cret" in each.text for each in on_each_pod(cache, "/echo/me", {"X-Edge-Secret": "s3cret"}))
        return "since their header X-Edge-Secret" in status()

    wait_until(is_named, "the header in the status")
    assert not any("s3cret" in each.text for each in on_each_pod(cache, "/echo/me"))
    change_cache(cache, base, rules=[{"ignoreIdentityHeaders": ["X-Edge-Secret"]}])
    on_each_pod(cache, "/echo/all", {"X-Edge-Secret": "s3cret"})
    assert origin.fetches()["/echo/all"] == 1
