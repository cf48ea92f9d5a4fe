"""A page that is assembled from fragments, on a pod that owns it and on one that does not."""

import gzip

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

ESI = {"Surrogate-Control": 'content="ESI/1.0"', "Cache-Control": "public, max-age=60, s-maxage=600"}
SPEC = {
    "cluster": {"enabled": True},
    "esi": {"enabled": True},
    "rules": [{"match": {"host": "shop.test"}, "preset": "magento"}, {"match": {"pathPrefix": "/denied"}, "deny": 403}],
}


@pytest.fixture(scope="module")
def cache(site):
    with LocalCache(SPEC, site, pods=2) as running:
        yield running


def page_with(site, fragment, headers=None, prefix="/page"):
    site.pages[path := fresh(prefix)] = Page(
        f'<p><esi:include src="{fragment}" onerror="continue"/></p>', ESI | (headers or {})
    )
    return path


@pytest.mark.parametrize(
    ("name", "condition", "value"),
    [("ETag", "If-None-Match", '"1"'), ("Last-Modified", "If-Modified-Since", "Mon, 01 Jan 2024 00:00:00 GMT")],
)
def test_a_browsers_validator_does_not_keep_an_old_fragment(cache, site, name, condition, value):
    site.pages[fragment := fresh()] = Page("old")
    assert cache.bodies(path := page_with(site, fragment, {name: value})) == {"<p>old</p>"}
    site.pages[fragment] = Page("new")
    cache.purge(fragment)
    assert cache.bodies(path, {condition: value}) == {"<p>new</p>"}


def test_no_cache_in_front_may_store_it(cache, site):
    site.pages[fragment := fresh()] = Page("yours", {"Cache-Control": "private"})
    path = page_with(site, fragment, {"CDN-Cache-Control": "max-age=600"})
    for response in (pod.get(path) for pod in cache.pods * 2):
        assert (response.headers["Cache-Control"], response.headers["CDN-Cache-Control"]) == (
            "private, max-age=60",
            None,
        )
    assert len(site.fetches(path)) == 1


def test_a_page_with_no_fragment_stays_public(cache, site):
    site.pages[path := fresh()] = Page("<p>", ESI | {"ETag": '"1"'})
    assert {pod.get(path, {"If-None-Match": '"1"'}).status for pod in cache.pods} == {304}
    assert {pod.get(path).headers["Cache-Control"] for pod in cache.pods} == {ESI["Cache-Control"]}


@pytest.mark.parametrize(
    "fragment",
    [Page("an error", status=503), Page("not found", status=404), Page(takes_over=lambda handler: None), "/denied"],
    ids=["503", "404", "no answer", "denied"],
)
def test_a_fragment_that_fails_leaves_nothing_in_its_place(cache, site, fragment):
    site.pages[source := fragment if isinstance(fragment, str) else fresh()] = fragment
    assert cache.bodies(page_with(site, source)) == {"<p></p>"}


def test_a_passed_page_is_assembled_though_the_origin_offers_brotli(cache, site):
    site.pages["/menu"] = Page("menu")

    def page(seen):
        coding = "br" if "br" in seen.headers["Accept-Encoding"] else "gzip"
        return Page(gzip.compress(b'<p><esi:include src="/menu"/>'), {"Content-Encoding": coding})

    site.pages["/checkout/"] = page
    response = cache.get("/checkout/", {"Host": "shop.test", "Accept-Encoding": "gzip, br"})
    assert gzip.decompress(response.body) == b"<p>menu"
