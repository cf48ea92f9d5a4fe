"""The origin gets the cookies that a private page needs, and never one GET twice."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page
from tests.support.waiting import wait_until

PRIVATE = {"Cache-Control": "must-revalidate, no-cache, private"}
SPEC = {"preset": "drupal", "rules": [{"match": {"host": "blog.test"}, "preset": "wordpress"}]}


@pytest.fixture(scope="module")
def cache(site):
    site.pages["*"] = lambda seen: Page(str(seen.headers["Cookie"]), PRIVATE)
    with LocalCache(SPEC | {"cluster": {"enabled": True}}, site, pods=3) as running:
        yield running


@pytest.mark.parametrize(
    ("host", "target", "cookie"),
    [
        ("blog.test", "/mein-konto/lost-password/?show-reset-form=true", "wp-resetpass-x=1"),
        ("blog.test", "/kasse/", "woocommerce_cart_hash=1"),
        ("drupal.test", "/any/callback?code=1&state=2", "state=2"),
        ("drupal.test", "/any/callback?state=2&error=access_denied", "state=2"),
        ("drupal.test", "/any/callback?ticket=ST-1", "nonce=2"),
        ("drupal.test", "/intranet/system/files/a.png", "SESSx=1"),
        ("drupal.test", "/intranet/de/system/files/styles/large/private/sites/a.png", "SESSx=1"),
        ("drupal.test", "/intranet/user/1/avatar.png", "SESSx=1"),
        ("drupal.test", "/intranet/index.php/export/a.svg", "SESSx=1"),
    ],
)
def test_the_first_request_has_the_applications_own_cookies(cache, site, host, target, cookie):
    assert cache.get(target, {"Host": host, "Cookie": cookie}).text == cookie
    assert len(site.fetches(target)) == 1


@pytest.mark.parametrize(
    "path", ["/intranet/core/modules/user/css/a.css", "/intranet/sites/default/files/a.png", "/logo.svg"]
)
def test_an_editor_gets_drupals_static_files_from_the_cache(cache, site, path):
    site.pages[path] = Page()
    cache.bodies(path, {"Cookie": "SESSx=1"})
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize("first", [LocalCache.owner, LocalCache.non_owner])
def test_a_page_that_is_known_to_be_private_gets_requests_as_they_came(cache, site, first):
    path = fresh()
    first(cache, path).get(path)
    for pod in cache.pods * 2:
        response = pod.get(path, {"Cookie": "any=1"})
        assert (response.text, response.headers["Cache-Status"]) == ("any=1", "Shellac; fwd=bypass; detail=uncacheable")
        assert not [name for name in response.headers if name.startswith("shellac")]
    assert len(site.fetches(path)) == 7


def test_also_on_a_pod_whose_owner_runs_another_config(cache, site):
    pod = cache.non_owner(path := fresh())
    cache.update(SPEC | {"cluster": {"enabled": True}, "esi": {"enabled": True}}, [pod])
    try:
        assert [pod.get(path, {"Cookie": "any=1"}).text for _ in range(3)] == ["None", "any=1", "any=1"]
    finally:
        cache.update(SPEC | {"cluster": {"enabled": True}}, [pod])


def test_a_file_that_is_too_large_for_a_copy_is_not_taken_for_one(cache, site):
    site.pages[path := fresh()] = Page(bytes(12_000_000))
    assert [len(pod.get(path, {"Cookie": "_ga=1"}).body) for pod in cache.pods * 2] == [12_000_000] * 6
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize("status", [503, 429])
def test_an_error_keeps_no_page_out_of_the_cache_for_long(cache, site, status):
    site.pages[path := fresh()] = Page("", PRIVATE, status)
    cache.get(path)
    site.pages[path] = Page()
    wait_until(lambda: cache.owner(path).get(path, {"Cookie": "_ga=1"}).hit, "a hit", 60)


def test_a_visitor_with_no_cookie_finds_out_that_the_page_is_public_again(cache, site):
    cache.get(path := fresh())
    site.pages[path] = Page("public")
    cache.owner(path).get(path)
    assert cache.bodies(path, {"Cookie": "_ga=1"}) == {"public"} and len(site.fetches(path)) == 2


@pytest.mark.parametrize("control", ["private", "no-store, max-age=0", None])
def test_requests_for_a_page_that_is_not_stored_do_not_wait_for_each_other(cache, site, control):
    site.pages[path := fresh()] = Page("", {"Cache-Control": control})
    (owner := cache.owner(path)).get(path)
    site.pages[path].hold = threading.Event()
    with ThreadPoolExecutor() as pool:
        for _ in range(3):
            pool.submit(owner.get, path)
        try:
            wait_until(lambda: len(site.fetches(path)) == 4, "three fetches at once", 20)
        finally:
            site.pages[path].hold.set()


def test_a_purge_ends_it(cache, site):
    owner = cache.owner(path := fresh())
    owner.get(path)
    site.pages[path] = Page()
    cache.purge(path)
    assert [owner.get(path, {"Cookie": "_ga=1"}).hit for _ in range(2)] == [False, True]
