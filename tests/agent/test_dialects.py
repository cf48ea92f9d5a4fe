"""Requests that were once answered with 200 while the page stayed, on three sharded pods."""

import itertools
from typing import NamedTuple

import pytest
from _shellac.cluster.operations.invalidation import invalidate

from tests.support.pods import PodCache, Reached
from tests.support.sites import Page
from tests.support.waiting import wait_until

SITE = {"Host": "site.test"}
PROXY = {"Host": "web-invalidation:8090"}
ZOPE = "/VirtualHostBase/{}/Plone/VirtualHostRoot/{}"
versions = itertools.count()

SPECS = {
    "beside Plone": {
        "invalidation": {"profiles": ["shopware", "plone", "wordpress", "typo3", "fos"], "hosts": ["plone.test"]}
    },
    "plone": {"preset": "plone"},
    "drupal": {"preset": "drupal"},
    "magento": {"preset": "magento"},
    "wordpress": {"preset": "wordpress"},
    "one host": {
        "invalidation": {"profiles": ["drupal"]},
        "vcl": {"snippets": {"vclRecv": 'set req.http.Host = regsub(req.http.Host, "^site", "www.site");'}},
    },
    "plain": {},
}


class Case(NamedTuple):
    spec: str
    sent: tuple
    meant: str  # a path on site.test, or a host and a path
    spared: str
    tags: dict = {}  # noqa: RUF012


CASES = [
    Case("beside Plone", ("PURGE", "/hello/", SITE | {"X-Purge-Method": "default"}), "/hello/", "plone.test/hello/"),
    Case("beside Plone", ("PURGE", "/", SITE | {"X-Purge-Method": "default"}), "/", "/spared"),
    Case("beside Plone", ("PURGE", "/blog/", SITE), "/blog/", "third.test/blog/"),
    Case("beside Plone", ("PURGE", "/wiki", {"Host": "intranet"}), "intranet/wiki", "/wiki"),
    Case("beside Plone", ("PURGE", "/folder", {"Host": "varnish.example"}), "plone.test/folder", "/folder"),
    Case("beside Plone", ("PURGE", "/cat/.*", SITE | {"X-Purge-Method": "regex"}), "/cat/a", "plone.test/cat/a"),
    Case("beside Plone", ("PURGE", "/", PROXY | {"Varnish-Ban-TYPO3-Pid": "4"}), "/page", "/", {"TYPO3-Pid": "4"}),
    Case("beside Plone", ("BAN", "/", PROXY | {"xkey-purge": "news_5"}), "/news", "/", {"xkey": "news_5"}),
    Case("beside Plone", ("PURGE", "/", PROXY | {"xkey-purge": "news_6"}), "/news6", "/", {"xkey": "news_6"}),
    Case("beside Plone", ("BAN", "/", PROXY | {"X-Cache-Tags": "a b"}), "/listed", "/", {"X-Cache-Tags": "b c"}),
    Case("beside Plone", ("BAN", "/", PROXY | {"X-Url": r"^/\%E6\%97\%A5"}), "/%e6%97%a5/a", "/%e6%97%a6/a"),
    Case(
        "plone",
        ("PURGE", ZOPE.format("https/site.test", "news"), PROXY),
        ZOPE.format("https/site.test:443", "news"),
        ZOPE.format("https/site.test:443", "events"),
    ),
    Case(
        "plone",
        ("PURGE", ZOPE.format("http/site.test:80", "a"), PROXY),
        ZOPE.format("https/site.test", "a"),
        ZOPE.format("https/other.test", "a"),
    ),
    Case("drupal", ("BAN", "/news/*", SITE), "/news/a?page=2", "/old/news/a"),
    Case("drupal", ("PURGE", "/a/*/c", SITE), "/a/b/c", "/a/b/cd"),
    Case("drupal", ("BAN", "/blog/.+$", SITE), "/blog/a", "/blogs/a"),
    Case("drupal", ("BAN", "/*", SITE), "/any", "other.test/any"),
    Case("drupal", ("PURGE", "/", PROXY | {"Purge-Cache-Tags": "node:4"}), "/node", "/", {"Cache-Tags": "node:4"}),
    Case("drupal", ("BAN", "/", PROXY | {"X-Cache-Tags": "a node:5"}), "/guide", "/", {"X-Cache-Tags": "b node:5"}),
    Case("drupal", ("BAN", "/", PROXY | {"Cache-Tags": "a list[b]"}), "/odd-tag", "/", {"Cache-Tags": "list[b]"}),
    Case("drupal", ("PURGE", "/x/../dots*", SITE), "/dots*", "/other"),
    Case("magento", ("PURGE", "/", PROXY | {"X-Pool": "blue"}), "/pooled", "/", {"X-Pool": "blue"}),
    Case("wordpress", ("PURGE", "/.*", SITE), "/any-page", "other.test/any-page"),
    Case("wordpress", ("PURGE", "/%E6%97%A5/.*", SITE | {"X-Purge-Method": "regex"}), "/%e6%97%a5/2/", "/other/"),
    Case("wordpress", ("PURGE", "/a_(b).*", SITE), "/a_(b).*", "/a_(c)"),
    Case("wordpress", ("PURGE", "/a_(.*", SITE), "/a_(.*", "/a_("),
    Case("one host", ("BAN", "/news/*", SITE), "/news/b", "/events/b"),
    Case("plain", ("PURGE", "/a/*", SITE | {"X-Purge-Method": "exact"}), "/a/*", "/a/b"),
    Case(
        "plain", ("PURGE", "/index.php/Sagittarius_A*", SITE), "/index.php/Sagittarius_A*", "/index.php/Sagittarius_AB"
    ),
    Case("plain", ("PURGE", "/wiki/.*", SITE), "/wiki/.*", "/wiki/a"),
    Case("plain", ("PURGE", "/", SITE | {"X-Xkey-Purge": "a star*"}), "/starred", "/", {"xkey": "star*"}),
]


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, sharded(site, "beside Plone"), pods=3) as running:
        yield running


def sharded(site, name):
    return {"backends": [site.backend()], "cluster": {"enabled": True}} | SPECS[name]


def stored(cache, site, pages):
    """`pages` maps URLs to response headers. Returns a function that tells which are new on every pod."""
    old, places = f"old {next(versions)}", {}
    for url, headers in pages.items():
        host, _, path = url.partition("/")
        places[url] = ("/" + path, {"Host": host} if host else SITE)
        site.pages["/" + path] = Page(old, headers)
    cache.pods[0].api("POST", "/v1/invalidate", {"all": True})

    def is_stored():
        site.pages["*"] = Page(old)
        for place in places.values():
            cache.bodies(*place)
        asked = len(site.requests)
        return all(cache.bodies(*place) == {old} for place in places.values()) and len(site.requests) == asked

    wait_until(is_stored)
    site.pages.clear()
    site.pages["*"] = Page("new")

    def renewed():
        bodies = {url: cache.bodies(*place) for url, place in places.items()}
        assert all(len(each) == 1 for each in bodies.values()), bodies
        return [url for url in places if bodies[url] == {"new"}]

    return renewed


@pytest.mark.parametrize("case", CASES, ids=[f"{case.spec}: {case.sent[0]} {case.meant[-20:]}" for case in CASES])
def test_a_request_takes_the_page_that_it_means_and_no_other(cache, site, case):
    cache.update(sharded(site, case.spec))
    renewed = stored(cache, site, {case.spared: {}, case.meant: case.tags})
    assert cache.invalidate(*case.sent).status == 200
    assert renewed() == [case.meant]


def test_what_looks_like_a_pattern_and_names_nothing_is_refused(cache, site):
    cache.update(sharded(site, "plain"))
    renewed = stored(cache, site, {"/news/a": {"xkey": "news-a"}, "/tagged": {"xkey": "plain"}})
    for target, headers in (("/news/*", {}), ("/", {"X-Xkey-Purge": "plain news-*"})):
        reply = cache.invalidate("PURGE", target, SITE | headers)
        assert reply.status == 400 and reply.json()["error"] == cache.pods[0].status()["refusals"]["lastCause"]
    assert renewed() == ["/tagged"]


def test_a_prefix_takes_each_spelling_of_it_on_its_host(cache, site):
    cache.update(sharded(site, "plain"))
    meant = ["/~me/%E6%97%A5.d/a", "/%7eme/%e6%97%a5%2Ed/?b", "SITE.test:8080/~%6De/%E6%97%A5.d/"]
    spared = ["/~me/%E6%97%A5xd/a", "/~me%2F%E6%97%A5.d/a", "/a/~me/%E6%97%A5.d/", "other.test/~me/%E6%97%A5.d/c"]
    renewed = stored(cache, site, {url: {} for url in meant + spared})
    outcome = invalidate(Reached(cache), prefixes=["https://site.test/~me/日.d/*"])
    assert renewed() == meant
    assert "cannot count" in outcome.message and "removed" not in outcome.facts
    assert cache.pods[0].api("POST", "/v1/invalidate", {"prefixes": ["/a"], "soft": True}).status == 400


def test_a_url_goes_with_all_its_queries_and_the_objects_are_counted(cache, site):
    cache.update(sharded(site, "plain"))
    meant = ["/search", "/search?q=1", "/search?q=2"]
    renewed = stored(cache, site, {url: {} for url in [*meant, "/searches", "other.test/search?q=3"]})
    missed = invalidate(Reached(cache), urls=["https://site.test/sea*"])
    assert "Removed 0 objects" in missed.message and "purge a prefix" in missed.message
    outcome = invalidate(Reached(cache), urls=["https://site.test/search?q=1"], all_queries=True)
    assert renewed() == meant
    assert 3 <= outcome.facts["removed"] <= 9  # on their owners, and any copies


def test_everything_can_be_purged_softly(cache, site):
    cache.update(sharded(site, "plain"))
    stored(cache, site, {"/soft": {"Cache-Control": "max-age=99, stale-while-revalidate=99"}})
    assert invalidate(Reached(cache), everything=True, soft=True).facts["removed"] >= 1
    assert cache.get("/soft", SITE).text.startswith("old")
    wait_until(lambda: cache.bodies("/soft", SITE) == {"new"})


def test_refusals_show_in_the_status_and_the_metrics_without_a_credential(cache, site):
    cache.update(sharded(site, "drupal"))
    pod, secret = cache.pods[1], {"Authorization": "Bearer hunter2"}
    requests = [
        ("BAN", "/", {"Cache-Tags": ".*"}),
        ("BAN", "/", {"X-Ban-Expression": "obj.nothing == 1"}),
        ("BAN", "/", {"X-Ban-Expression": "req.url ~ (token=hunter2"}),
        ("PURGE", "/?token=hunter2", {"X-Pool": "hunter2"}),
    ]
    assert [pod.invalidate(method, url, headers | secret).status for method, url, headers in requests] == [400] * 4
    assert pod.invalidate("GET", "/").status == 400
    refusals = pod.status()["refusals"]
    assert (refusals["count"], len(refusals["recentCauses"])) == (4, 4)
    assert "needs the profile magento" in refusals["lastCause"]
    assert "hunter2" not in str(refusals) + pod.log()
    (sample,) = (line for line in pod.api("GET", "/metrics").text.splitlines() if 'code="400"' in line)
    assert sample.startswith("vinyl_invalidation_refused_total") and sample.endswith(" 4")
