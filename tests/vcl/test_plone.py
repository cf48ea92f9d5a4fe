"""What Zope gets, and the names by which a page is purged. tests/applications has real Plone."""

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

BASE = "/VirtualHostBase/https/site.test:443"
RULES = [{"match": {"host": "with-site.test"}, "preset": "plone", "plone": {"site": "Plone"}}]


@pytest.fixture(scope="module")
def cache(site):
    with LocalCache({"preset": "plone", "cluster": {"enabled": True}, "rules": RULES}, site, pods=2) as running:
        yield running


@pytest.mark.parametrize("method", ["GET", "POST", "PROPFIND"])
@pytest.mark.parametrize(
    "target",
    [
        f"{BASE}/VirtualHostRoot/manage_main",
        f"{BASE}/Plone2/VirtualHostRoot/",
        f"{BASE}/Plone/../VirtualHostRoot/",
        "/VirtualHostBase/https/a%2fVirtualHostRoot%2fmanage_main/Plone",
        *("/../../index_html", "/%2e%2E/.%2e", "/a%2f..%2F..%2f..", "/..?a"),
        *("/?:method=../..", "/?..%2f..%3Aaction=1", "/?a=1&%3a%6dethod=%2e%2e/%2e%2e", "/?:default_method=../.."),
    ],
)
def test_nothing_outside_the_site_is_reached(cache, site, target, method):
    before = len(site.requests)
    assert {pod.get(target, {"Host": "with-site.test"}, method).status for pod in cache.pods} == {404}
    assert len(site.requests) == before


@pytest.mark.parametrize(
    ("target", "prefix"),
    [
        (f"{BASE}/Plone/VirtualHostRoot/news", ""),
        (f"{BASE}/Plone/en/++api++/VirtualHostRoot/", ""),
        *(
            (target, "/VirtualHostBase/http/with-site.test/Plone/VirtualHostRoot")
            for target in ("/a..b/..c", "/search?q=../..", "/?view:method=1", "//VirtualHostBase/a")
        ),
    ],
)
def test_all_within_it_is(cache, target, prefix):
    assert cache.bodies(target, {"Host": "with-site.test"}) == {prefix + target}


@pytest.mark.parametrize(
    ("stored", "purged"),
    [
        ("/Plone/VirtualHostRoot{}", "{}"),
        ("/Plone/VirtualHostRoot{}?a=1", "{}?a=1"),
        ("/Plone/VirtualHostRoot{}", "/Plone{}"),
        ("/Plone/++api++/VirtualHostRoot{}", "/++api++{}"),
        ("/Plone/VirtualHostRoot/_vh_sub/_vh_site{}", "/sub/site{}"),
        ("/Plone/VirtualHostRoot/_vh_sub{}", "/Plone{}"),
        *((f"/Plone/VirtualHostRoot{end}", purged) for end, purged in (("", "/"), ("/", "/"), ("?a", "/?a"))),
    ],
)
@pytest.mark.parametrize("host", ["site.test", "with-site.test"])
def test_a_page_that_an_ingress_rewrote_is_purged_by_its_other_names(cache, site, host, stored, purged):
    path = fresh("/events")
    target = BASE + stored.format(path)
    for version in ("old", "new"):
        site.pages[target] = Page(version)
        cache.purge(purged.format(path), "site.test")
        assert cache.bodies(target, {"Host": host}) == {version}
