"""A failing origin gets one fetch for a page, however many ask for it. tests/agent/test_stale.py has the settings."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page
from tests.support.waiting import wait_until

EXPIRING = {"Cache-Control": "max-age=1001", "Age": "1000"}
SPEC = {"cluster": {"enabled": True}, "rules": [{"grace": "0s"}], "stale": {"timeout": "1s"}}


@pytest.fixture(scope="module")
def cache(site):
    with LocalCache(SPEC, site, pods=2) as running:
        yield running


def expired(cache, site, page):
    site.pages[path := fresh()] = page
    cache.bodies(path)
    site.pages[path] = Page("broken", status=500)
    wait_until(lambda: "stale" in cache.owner(path).get(path).headers["Cache-Status"], "the page to expire", 20)
    return path


@pytest.mark.parametrize(
    "validator", [{}, {"ETag": '"1"'}, {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}], ids=str
)
def test_stale_hits_start_no_fetch_and_the_page_is_as_it_was(cache, site, validator):
    path = expired(cache, site, Page("old", EXPIRING | validator))
    for response in (pod.get(path) for pod in cache.pods * 20):
        assert (response.status, response.text, response.headers["Cache-Status"]) == (
            200,
            "old",
            "Shellac; hit; detail=stale",
        )
        assert int(response.headers["Age"]) >= 1001 and response.headers["Server"].startswith("BaseHTTP")
        assert {
            name: response.headers[name] for name in ("ETag", "Last-Modified") if name in response.headers
        } == validator
    assert len(site.fetches(path)) <= 3  # A slow machine may get to the next attempt.
    assert not any("shellac" in seen.headers.get("If-None-Match", "") for seen in site.fetches(path))
    cache.purge(path)
    assert {pod.get(path).status for pod in cache.pods} == {500}


def test_a_redirect_is_served_too_and_its_visitors_do_not_wait_for_each_other(cache, site):
    path = expired(cache, site, Page("", EXPIRING | {"Location": "/new"}, 301))
    before = len(site.fetches(path))
    with site.hanging(path), ThreadPoolExecutor(20) as pool:
        responses = pool.map(lambda pod: pod.get(path, timeout=15), cache.pods * 10)
        assert {(each.status, each.headers["Location"]) for each in responses} == {(301, "/new")}
    assert len(site.fetches(path)) > before


@pytest.mark.parametrize("headers", [{"Cache-Control": "private", "Vary": "Accept"}, {"Set-Cookie": "a=1"}], ids=str)
def test_a_private_report_that_outlasts_a_hops_step_is_made_once(cache, site, headers):
    site.pages[path := fresh()] = Page("yours", headers, hold=(hold := threading.Event()))
    owner, asker = cache.owner(path), cache.non_owner(path)
    with ThreadPoolExecutor() as pool:
        report = pool.submit(asker.get, path)
        wait_until(lambda: owner.answers(path).count(425) == 2, "the asker to check on the owner", 30, 0.3)
        hold.set()
        assert report.result().text == "yours" and headers.items() <= dict(report.result().headers).items()
    assert len(site.fetches(path)) == 1 and "shellac" not in str(report.result().headers)
    site.pages[path] = Page("another's", headers)
    assert cache.bodies(path) == {"another's"}
