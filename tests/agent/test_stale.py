"""What is cached stays available while the origin fails, and is as fresh as ever while it does not."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pods import PodCache
from tests.support.sites import NO_HOLD_DOWN, Page
from tests.support.waiting import wait_until

numbers = itertools.count()
ERROR_PAGE = '<p>Zurück in "5" min"} {{ 7*7 }} \\0 %20</p>\n'
OWN_VCL = """vcl 4.1;
include "shellac.vcl";
backend app { .host = "%s"; .port = "8000"; }
sub vcl_backend_response { set beresp.grace = 0s; return (deliver); }
sub vcl_backend_error { set beresp.body = "own"; return (deliver); }
sub vcl_deliver { set resp.http.Restarts = req.restarts; }
"""


def spec_for(site, **fields):
    rules = [{"match": {"pathPrefix": "/page"}, "grace": "0s"}, {"match": {"pathPrefix": "/graced"}, "grace": "1h"}]
    stale = {"timeout": "2s"}
    return {"backends": [site.backend()], "cluster": {"enabled": True}, "rules": rules, "stale": stale, **fields}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site) | NO_HOLD_DOWN, pods=3) as running:
        yield running


@pytest.fixture(scope="module")
def single(kube, module_namespace, site):
    with PodCache(kube, module_namespace, spec_for(site) | NO_HOLD_DOWN, name="single") as running:
        yield running


def held(pod, path):
    return pod.api("GET", f"/v1/explain?url=http://www.example.com{path}").json()["object"]


def expired(cache, site, *controls, prefix="/page", pods=None):
    """A path for each Cache-Control, whose page "old" the pods have fetched and which has since expired."""
    paths = [f"{prefix}/{next(numbers)}" for _ in controls]
    for path, control in zip(paths, controls, strict=True):
        site.pages[path] = Page("old", {"Cache-Control": control, "ETag": '"same"'})
        assert {pod.get(path).text for pod in pods or cache.pods} == {"old"}

    def is_over(pod, path):
        return (held(pod, path) or {"ttl": -1})["ttl"] < 0

    wait_until(lambda: all(is_over(pod, path) for pod in cache.pods for path in paths), "the pages to expire")
    return paths


def answers(cache, path):
    return {(response.status, response.text) for response in (pod.get(path) for pod in cache.pods for _ in range(2))}


@contextlib.contextmanager
def failing(site, path, how):
    hold = threading.Event()
    if how == "down":
        with site.down():
            yield
        return
    site.pages[path] = {
        "500": Page("broken", status=500),
        "cacheable 503": Page("broken", {"Cache-Control": "max-age=60"}, 503),
        "hung": Page("new", hold=hold),
        "hung half-way": Page("new page", hold_body=hold),
    }[how]
    try:
        yield
    finally:
        hold.set()


@pytest.mark.parametrize("how", ["down", "500", "cacheable 503", "hung", "hung half-way"])
def test_every_pod_serves_the_last_good_page_until_the_origin_is_back(cache, site, how):
    (path,) = expired(cache, site, "max-age=1", pods=cache.pods[:1])
    with failing(site, path, how):
        assert answers(cache, path) == {(200, "old")}
        assert not [name for name in cache.get(path).headers if name.lower().startswith("shellac")]
    site.pages[path] = Page("new")
    wait_until(lambda: answers(cache, path) in ({(200, "new")}, {(200, "new page")}), "the new page")
    assert not [name for seen in site.fetches(path) for name in seen.headers if name.lower().startswith("shellac")]


def test_a_long_grace_holds_on_every_pod(cache, site):
    (path,) = expired(cache, site, "max-age=1", prefix="/graced")
    with site.down():
        assert answers(cache, path) == {(200, "old")}


def test_while_the_origin_is_well_an_expired_page_is_not_served(cache, site):
    (path,) = expired(cache, site, "max-age=1")
    site.pages[path] = Page("new", {"ETag": '"same"'})
    assert answers(cache, path) == {(200, "new")}
    first, second = site.fetches(path)[0], site.fetches(path)[-1]
    assert first is not second and "If-None-Match" not in second.headers


def test_a_soft_purge_gives_the_new_page_or_in_an_outage_the_old(cache, site):
    for text in ("new", "old"):
        site.pages[path := f"/page/{next(numbers)}"] = Page("old")
        assert cache.bodies(path) == {"old"}
        assert cache.pods[0].api("POST", "/v1/invalidate", {"urls": [path], "soft": True}).status == 200
        site.pages[path] = Page("new", status=200 if text == "new" else 502)
        assert answers(cache, path) == {(200, text)}


@pytest.mark.parametrize("purge", [("PURGE", "{}"), ("BAN", "/", {"X-Ban-Expression": "req.url ~ ^/page/"})])
def test_a_page_that_was_purged_hard_does_not_come_back(cache, site, purge):
    (path,) = expired(cache, site, "max-age=1")
    with site.down():
        assert answers(cache, path) == {(200, "old")}
        assert cache.invalidate(purge[0], purge[1].format(path), *purge[2:]).status == 200
        assert {status for status, _ in answers(cache, path)} == {503}


def test_a_page_that_has_turned_private_does_not_come_back(cache, site):
    (path,) = expired(cache, site, "max-age=1")
    site.pages[path] = Page("yours", {"Cache-Control": "private"})
    assert cache.bodies(path) == {"yours"}
    with site.down():
        assert {status for status, _ in answers(cache, path)} == {503}


def test_a_failing_origin_gets_few_fetches_and_nobody_waits_for_them(cache, site):
    (path,) = expired(cache, site, "max-age=1")
    before = len(site.fetches(path))
    with site.hanging(path), ThreadPoolExecutor(30) as pool:
        assert set(pool.map(lambda pod: pod.get(path).text, cache.pods * 10)) == {"old"}
        # The first was given up after stale.timeout. The second hangs for a minute, and the visitors do not.
        wait_until(lambda: answers(cache, path) == {(200, "old")} and len(site.fetches(path)) == before + 2)
        assert set(pool.map(lambda pod: pod.get(path).text, cache.pods * 100)) == {"old"}
        assert len(site.fetches(path)) == before + 2


def test_a_fetch_that_hangs_from_within_the_grace_holds_nobody_after_it(single, site):
    single.update(spec_for(site))
    (path,) = expired(single, site, "max-age=1, stale-while-revalidate=4", prefix="/other")
    with site.hanging(path):
        wait_until(lambda: single.get(path, timeout=10).text == "old" and held(single.pods[0], path)["ttl"] < -4.5)
        assert single.get(path, timeout=10).text == "old"


def test_a_page_that_is_slower_than_the_timeout_is_still_refreshed(single, site):
    single.update(spec_for(site))
    (path,) = expired(single, site, "max-age=1")
    site.pages[path] = Page("new", hold=(hold := threading.Event()))
    wait_until(lambda: single.get(path).text == "old" and len(site.fetches(path)) == 3, "a fetch in the background")
    hold.set()
    wait_until(lambda: single.get(path).text == "new")


FORBIDDING = ["max-age=1, must-revalidate", "max-age=1, proxy-revalidate", "s-maxage=1"]


@pytest.mark.parametrize(
    ("fields", "forbidden", "plain"),
    [
        ({}, 503, 200),
        ({"preset": "drupal"}, 200, 200),
        ({"preset": "api"}, 503, 200),
        ({"stale": {"ifError": "1h"}}, 200, 200),
        ({"stale": {"ifError": "1h", "overrideOrigin": False}}, 503, 200),
        ({"stale": {"ifError": "0s"}}, 503, 503),
    ],
)
def test_who_decides_whether_a_page_may_be_stale(single, site, fields, forbidden, plain):
    single.update(spec_for(site, **fields))
    expected = dict.fromkeys(FORBIDDING, forbidden) | {"max-age=1": plain}
    expected |= {"s-maxage=1, must-revalidate, stale-if-error=60": 200, "max-age=1, Stale-If-Error=0": 503}
    paths = expired(single, site, *expected)
    with site.down():
        assert {control: single.get(path).status for control, path in zip(expected, paths, strict=True)} == expected


def test_the_time_for_stale_pages_ends(single, site):
    single.update(spec_for(site, stale={"ifError": "2s"}))
    short, own = expired(single, site, "max-age=1", "max-age=1, stale-if-error=3600")
    assert held(single.pods[0], own)["staleIfError"] == 3600
    with site.down():
        wait_until(lambda: single.get(short).status == 503, "stale.ifError to pass", timeout=15)
        assert single.get(own).text == "old"


def test_a_page_is_kept_for_a_day_by_default(single, site):
    single.update({"backends": [site.backend()]})
    single.get("/default")
    assert {key: held(single.pods[0], "/default")[key] for key in ("grace", "staleIfError")} == {
        "grace": 10,
        "staleIfError": 86400,
    }


def test_with_nothing_to_serve_visitors_get_an_error_page(cache, site):
    with site.down():
        for pod in cache.pods:
            response = pod.get("/never")
            assert (response.status, response.headers["Retry-After"]) == (503, "5")
            assert "not available" in response.text and "Guru" not in response.text
    site.pages["/broken"] = Page("the origin's own", status=500)
    assert answers(cache, "/broken") == {(500, "the origin's own")}


def test_the_users_error_page(single, site):
    single.update(spec_for(site, errorPage=ERROR_PAGE))
    site.pages["/502"] = Page("Bad Gateway", {"Retry-After": "120"}, 502)
    site.pages["/json"] = Page("{}", {"Content-Type": "application/problem+json"}, 500)
    response = single.get("/502")
    assert (response.status, response.text, response.headers["Retry-After"]) == (502, ERROR_PAGE, "120")
    assert single.get("/json").text == "{}"
    assert single.get("/502", method="POST").text == "Bad Gateway"
    with site.down():
        for method in ("GET", "POST"):
            response = single.get("/never", method=method)
            assert (response.status, response.text, response.headers["Retry-After"]) == (503, ERROR_PAGE, "5")


def test_snippets_that_return_early_and_own_vcl_that_asks_for_it(single, site):
    snippets = {
        "vclBackendResponse": "return (deliver);",
        "vclBackendError": 'set beresp.body = "own"; return (deliver);',
        "vclDeliver": "set resp.http.Restarts = req.restarts;",
    }
    own = {"vcl": {"fullOverride": OWN_VCL % site.servers["site-0"].address}}
    for spec, status in ((spec_for(site, vcl={"snippets": snippets}), 200), (own | {"stale": {}}, 200), (own, 503)):
        single.update(spec)
        (path,) = expired(single, site, "max-age=1")
        with site.down():
            response = single.get(path)
            assert (response.status, response.headers["Restarts"]) == (status, "0")
            assert single.get("/never").text == "own"


def test_a_pod_that_is_replaced_during_an_outage_hands_its_stale_pages_on(cache, site):
    paths = expired(cache, site, *["max-age=1"] * 12, pods=cache.pods[:1])
    with site.down():
        cache.remove_pod(old := cache.pods[0])
        cache.add_pods(old.name)
        assert {answer for path in paths for answer in answers(cache, path)} == {(200, "old")}
