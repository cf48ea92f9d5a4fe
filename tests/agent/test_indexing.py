"""A purge finds an object however its URL is spelt or hashed, and however many tags it has."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from _shellac.cluster.operations.invalidation import invalidate
from _shellac.invalidation.keys import normal_url

from tests.support.pods import PodCache, Reached
from tests.support.sites import Page
from tests.support.waiting import wait_until

SITE = {"Host": "site.test"}
VIA_TRAFFIC = {"enabled": True, "allowedSources": ["10.0.0.0/8"]}
SNIPPETS = {
    "vclPurge": "std.log(req.method);",
    "vclHash": """
        if (req.url ~ "^/shared/") { hash_data(req.url); hash_data(req.http.Device); return (lookup); }
        if (req.url ~ "(?i)^/any-case/") { hash_data(std.tolower(req.url) + req.http.Host); return (lookup); }""",
    "vclBackendResponse": 'if (bereq.url == "/revalidated") { unset beresp.http.Cache-Tags; set beresp.keep = 1h; }',
    "vclDeliver": 'if (resp.http.TYPO3-Pid) { set resp.http.Seen = "page " + resp.http.typo3-pid; }',
}
USER_CONTEXT = """vcl 4.1;
include "shellac.vcl";
backend site { .host = "%s"; .port = "8000"; }
sub vcl_recv {
    if (req.restarts == 0) { set req.http.Wanted = req.url; set req.url = "/_context"; return (hash); }
    set req.url = req.http.Wanted;
}
sub vcl_deliver {
    if (req.restarts == 0) { return (restart); }
    set resp.http.Seen = resp.http.TYPO3-Pid;
}
"""


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    spec = {"backends": [site.backend()], "cluster": {"enabled": True}, "preset": "drupal"}
    spec |= {"invalidation": {"profiles": ["typo3"], "viaTraffic": VIA_TRAFFIC}, "vcl": {"snippets": SNIPPETS}}
    with PodCache(kube, module_namespace, spec, pods=3) as running:
        yield running


@pytest.fixture(scope="module")
def own_vcl(kube, module_namespace, site):
    spec = {"vcl": {"fullOverride": USER_CONTEXT % site.servers["site-0"].address}}
    spec |= {"invalidation": {"profiles": ["typo3", "drupal"]}, "varnishParameters": {"workspace_backend": "128k"}}
    with PodCache(kube, module_namespace, spec, name="own") as running:
        yield running


def fill(cache, site, url, headers=SITE, **response):
    site.pages[url] = Page("old", response)
    wait_until(lambda: all([pod.get(url, headers).hit for pod in cache.pods]), f"every pod to hold {url[:50]}", 20)  # noqa: C419
    site.pages[url] = Page("new")


def purge(cache, url, headers=SITE):
    reply = cache.invalidate("PURGE", url, headers)
    assert reply.status == 200
    return reply.json()["removed"]


@pytest.mark.parametrize(
    ("stored", "purged", "same"),
    [
        ("/%e6%97%a5%e6%9c%ac/", "/%E6%97%A5%E6%9C%AC/", True),
        ("/%7Euser", "/~user", True),
        ("/about", "/%61bout", True),
        ("/list?a[]=1", "/list?a%5B%5d=1", True),
        ("/x%2fy", "/x%2Fy", True),
        ("/a/./b/../dots", "/a/dots", True),
        ("/b/dots", "/b/c/%2E%2E/dots", True),
        ("/long/" + "%c3%a9-" * 1000, "/long/" + "%C3%A9-" * 1000, True),
        ("/p%2Fq", "/p/q", False),
        ("/s?a=1%26b=2", "/s?a=1&b=2", False),
        ("/Case", "/case", False),
        ("/%2541", "/%41", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_equivalent_spellings_are_one_url_and_others_are_not(cache, site, stored, purged, same):
    fill(cache, site, stored)
    assert (purge(cache, purged), cache.bodies(stored, SITE)) == ((3, {"new"}) if same else (0, {"old"}))


def test_the_vcl_and_the_agent_spell_generated_urls_alike(cache, site):
    draw = random.Random(1)
    parts = [
        "/",
        "/",
        ".",
        "..",
        "a",
        "?",
        "%",
        "%2e",
        "%2f",
        "%2F",
        "%25",
        "%0a",
        "%41",
        "%c3%a0",
        "%85",
        ",",
        "%2c",
        "+",
    ]
    urls = {f"/{number}/" + "".join(draw.choices(parts, k=8)) for number in range(150)}
    stored = [url for url in sorted(urls) if cache.get(url, SITE).status == 200 and cache.get(url, SITE).hit]
    assert sum(url != normal_url(url) for url in stored) > 100
    assert [url for url in stored if not purge(cache, url, SITE | {"X-Purge-Method": "exact"})] == []


WAYS_IN = {
    "port": lambda cache, url: cache.invalidate("PURGE", url, SITE).status == 200,
    "via_traffic": lambda cache, url: cache.get(url, SITE, method="PURGE").status == 200,
    "wildcard": lambda cache, url: cache.invalidate("BAN", url.replace("wildcard", "*"), SITE).status == 200,
    "urls": lambda cache, url: not invalidate(Reached(cache), urls=[url]).failed,
    "all_queries": lambda cache, url: not invalidate(Reached(cache), urls=[url], all_queries=True).failed,
    "prefix": lambda cache, url: not invalidate(Reached(cache), prefixes=[url]).failed,
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_long_url_is_purged_by_every_way_in(cache, site, way):
    for url in (f"/{way}/" + "a" * 9000, f"/{way}/q?" + "b=%C3%A9&" * 3300):
        fill(cache, site, url)
        assert WAYS_IN[way](cache, url)
        assert cache.bodies(url, SITE) == {"new"}


def test_a_long_url_is_purged_in_a_spelling_that_varnish_would_refuse(cache, site):
    fill(cache, site, url := "/spelt/" + "a" * 29_000)
    assert (purge(cache, "/spelt/" + "%61" * 29_000), cache.bodies(url, SITE)) == (3, {"new"})


def test_the_command_line_purges_many_long_urls_at_once(cache, site):
    urls = [f"/many/{number}/" + "a" * 29_000 for number in range(160)]
    fill(cache, site, urls[-1])
    assert not invalidate(Reached(cache), urls=urls).failed
    assert cache.bodies(urls[-1], SITE) == {"new"}


def test_a_long_tag_or_host_is_purged_and_other_pages_stay(cache, site):
    fill(cache, site, "/stays")
    for header in ("xkey", "Cache-Tags"):
        fill(cache, site, f"/long-tag/{header}", **{header: f"a {(tag := header + 't' * 40_000)}"})
        assert cache.invalidate("PURGE", "/", {"X-Xkey-Purge": tag}).status == 200
        assert cache.bodies(f"/long-tag/{header}", SITE) == {"new"}
    fill(cache, site, "/long-host", host := {"Host": "h." * 5000 + "test"})
    assert cache.invalidate("PURGE", "/long-host", host).status == 200
    assert (cache.bodies("/long-host", host), cache.bodies("/stays", SITE)) == ({"new"}, {"old"})


def test_a_host_with_a_final_dot_is_the_same_host(cache, site):
    fill(cache, site, "/dot", {"Host": "Site.Test.:8080"})
    assert (purge(cache, "/dot"), cache.bodies("/dot", {"Host": "Site.Test.:8080"})) == (3, {"new"})


def test_a_purge_removes_what_the_users_hash_would_serve_for_the_url(cache, site):
    variants = [{"Host": "other.test"}, {"Host": "third.test", "Device": "phone"}]
    for url in ("/shared/a", "/shared/b"):
        for headers in variants:
            fill(cache, site, url, headers)
    assert purge(cache, "/shared/a") == 6
    assert [cache.bodies(url, headers) for url in ("/shared/a", "/shared/b") for headers in variants] == [
        {"new"}
    ] * 2 + [{"old"}] * 2
    fill(cache, site, "/any-case/PAGE")
    assert (purge(cache, "/any-case/page"), cache.bodies("/any-case/PAGE", SITE)) == (3, {"new"})


@pytest.mark.parametrize("count", [1000, 2900, 5600])
def test_a_page_with_as_many_tags_as_varnish_accepts_is_found_by_each(cache, site, count):
    for tag in (10_000, 9999 + count):
        url = f"/tags/{count}/{tag}"
        fill(cache, site, url, **{"Cache-Tags": " ".join(f"node:{10_000 + each}" for each in range(count))})
        assert cache.invalidate("BAN", "/", {"Cache-Tags": f"node:{tag}"}).json()["removed"] == 3
        assert cache.bodies(url, SITE) == {"new"}


def test_tags_outlive_a_304_that_does_not_repeat_them(cache, site):
    fill(cache, site, "/revalidated", **{"Cache-Tags": "kept", "ETag": '"1"'})
    site.pages["/revalidated"] = Page("", {"ETag": '"1"'}, 304)
    cache.invalidate("PURGE", "/", {"X-Xkey-Softpurge": "kept"})
    wait_until(lambda: cache.bodies("/revalidated", SITE) and len(site.fetches("/revalidated")) > 1)
    site.pages["/revalidated"] = Page("new")
    cache.invalidate("BAN", "/", {"Cache-Tags": "kept"})
    assert cache.bodies("/revalidated", SITE) == {"new"}


def test_each_request_of_a_batch_is_told_its_own_count(cache, site):
    urls = [f"/counted/{number}" for number in range(60)]
    for url in urls[::3]:
        fill(cache, site, url)
    with ThreadPoolExecutor(60) as pool:
        assert list(pool.map(lambda url: purge(cache, url), urls)) == [3, 0, 0] * 20


def test_the_users_vcl_sees_a_tag_header_and_the_client_does_not(cache, own_vcl, site):
    site.pages["/typo3"] = Page("page", {"TYPO3-Pid": "4"})
    for pod, seen in [(pod, "page 4") for pod in cache.pods * 2] + [(own_vcl.pods[0], "4")]:
        headers = pod.get("/typo3").headers
        assert headers["Seen"] == seen
        assert [name for name in headers if name.lower().startswith(("typo3", "shellac", "x-hash"))] == []


def test_a_lookup_that_every_page_shares_outlives_the_purge_of_one(own_vcl, site):
    before = len(site.fetches("/_context"))
    for url in ("/first", "/", "/second"):
        fill(own_vcl, site, url)
        assert (purge(own_vcl, url), own_vcl.bodies(url, SITE)) == (1, {"new"})
    assert len(site.fetches("/_context")) == before + 1


def test_what_cannot_be_indexed_is_delivered_but_not_stored_and_that_is_reported(own_vcl, site):
    pod = own_vcl.pods[0]
    site.pages["/huge"] = Page("huge", {"Cache-Tags": "tag " * 10_000})
    for url in ("/huge", "/a/../b/../c/../d/../e/../f"):
        assert [(each.status, each.hit) for each in (pod.get(url), pod.get(url))] == [(200, False)] * 2
        wait_until(lambda url=url: f"{url} was not stored" in pod.log())
    assert "need a larger workspace_backend" in pod.log()
    wait_until(
        lambda: (
            'vinyl_unindexed_total{cache="own"' in (text := pod.api("GET", "/metrics").text)
            and "} 4\n" in text.partition("vinyl_unindexed_total{")[2][:80]
        )
    )
