"""Plone's and Wagtail's clients are the real ones. The other requests are modelled on their clients' source."""

import itertools
import socket
import subprocess
import sys

import pytest

from tests.support.pods import PodCache
from tests.support.sites import Page
from tests.support.waiting import wait_until

PROXY = {"Host": "web-invalidation:8090"}
numbers = itertools.count()
LONG_PATTERN = "|".join(f"((^|,)cat_p_{number}(,|$))" for number in range(100, 440))

# The profile; the request; the headers of a page that it means; those of one that it spares (None: it spares none).
CASES = [
    (
        "magento",
        ("PURGE", "/", {"X-Magento-Tags-Pattern": LONG_PATTERN}),
        {"X-Magento-Tags": "store,cat_p_439"},
        {"X-Magento-Tags": "store,cat_p_43"},
    ),
    (
        "magento",
        ("PURGE", "/", {"X-Magento-Tags-Pattern": 'cms_b_\\d+|" x'}),
        {"X-Magento-Tags": "cms_b_7"},
        {"X-Magento-Tags": "cms_p_7"},
    ),
    ("magento", ("PURGE", "/", {"X-Magento-Tags-Pattern": ".*"}), {}, None),
    ("fos", ("PURGE", "/meant"), {}, {}),
    ("fos", ("BAN", "/", {"X-Host": r"^www\.example\.com$", "X-Url": "^/meant", "X-Content-Type": ".*"}), {}, {}),
    ("fos", ("BAN", "/", {"X-Url": ".*", "X-Content-Type": "^image/"}), {"Content-Type": "image/png"}, {}),
    (
        "fos",
        ("BAN", "/", {"X-Cache-Tags": r"(^|,)(post\-1|user\:2)(,|$)"}),
        {"X-Cache-Tags": "a,user:2"},
        {"X-Cache-Tags": "user:22"},
    ),
    ("fos", ("PURGEKEYS", "/", {"xkey-purge": "a b"}), {"xkey": "b"}, {"xkey": "ab"}),
    (
        "fos",
        ("PURGEKEYS", "/", {"xkey-softpurge": "a"}),
        {"xkey": "a", "Cache-Control": "max-age=99, stale-while-revalidate=0"},
        {},
    ),
    ("fos", ("GET", "/meant", {"Cache-Control": "no-cache"}), {}, {}),
    (
        "drupal",
        ("BAN", "/", {"Cache-Tags": "node:1 node_list"}),
        {"Cache-Tags": "user:0 node:1"},
        {"Cache-Tags": "node:10"},
    ),
    ("drupal", ("BAN", "/tags", {"Cache-Tags": "node:1|node:2"}), {"Purge-Cache-Tags": "node:2"}, {}),
    ("drupal", ("BAN", "/.*"), {}, None),
    ("shopware", ("PURGE", "/", PROXY | {"xkey": "product-1 product-2"}), {"xkey": "product-2"}, {"xkey": "product-3"}),
    ("shopware", ("PURGE", "/meant", PROXY), {}, {}),
    ("shopware", ("PURGE", "/", PROXY), {}, None),
    ("shopware", ("BAN", "/", PROXY), {}, None),
    (
        "api-platform",
        ("BAN", "/", {"ApiPlatform-Ban-Regex": r"(/books/1|/books/2)($|\,)"}),
        {"Cache-Tags": "/books,/books/2"},
        {"Cache-Tags": "/books/21"},
    ),
    ("api-platform", ("PURGE", "/", {"Surrogate-Key": "/books/1, /books/2"}), {"Surrogate-Key": "/books/1"}, {}),
    ("api-platform", ("PURGE", "/", {"xkey": "/books/1"}), {"xkey": "/books/1"}, {}),
    ("wordpress", ("PURGE", "/meant", {"X-Purge-Method": "default"}), {}, {}),
    ("wordpress", ("PURGE", "/mea.*", {"X-Purge-Method": "regex"}), {}, {}),
    (
        "wordpress",
        ("PURGE", "/", {"X-Purge-Method": "tags", "X-Cache-Tags-Pattern": "p-1|home"}),
        {"X-Cache-Tags": "site,home"},
        {"X-Cache-Tags": "p-2"},
    ),
    ("typo3", ("BAN", "/", {"Varnish-Ban-TYPO3-Pid": "12"}), {"TYPO3-Pid": "12"}, {"TYPO3-Pid": "123", "xkey": "12"}),
    ("typo3", ("BAN", "/", {"Varnish-Ban-All": "1"}), {}, None),
]


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, {"backends": [site.backend()]}, pods=2) as running:
        yield running


def use(cache, site, **invalidation):
    cache.update({"backends": [site.backend()], "invalidation": invalidation})


def store(cache, site, pages):
    """`pages` maps (host, path) to headers. Returns a function that tells which of them the pods no longer hold."""
    old = f"old {next(numbers)}"

    def stored():
        site.pages |= {path: Page(old, headers) for (_, path), headers in pages.items()}
        cache.pods[0].api("POST", "/v1/invalidate", {"all": True})
        answers = [pod.get(path, {"Host": host}) for _ in "12" for host, path in pages for pod in cache.pods]
        return all(answer.hit for answer in answers[len(answers) // 2 :])

    wait_until(stored)
    site.pages |= {path: Page("new") for _, path in pages}
    return lambda: [page for page in pages if old not in cache.bodies(page[1], {"Host": page[0]})]


@pytest.mark.parametrize(
    ("profile", "sent", "meant", "spared"), CASES, ids=[f"{n}-{case[0]}" for n, case in enumerate(CASES)]
)
def test_a_clients_request_takes_the_pages_it_means(cache, site, profile, sent, meant, spared):
    use(cache, site, profiles=[profile])
    pages = {("www.example.com", "/meant"): meant, ("www.example.com", "/spared"): spared or {}}
    gone = store(cache, site, pages)
    assert not (meant.keys() - {"Content-Type", "Cache-Control"}) & set(cache.get("/meant").headers)
    assert cache.invalidate(*sent).status == 200
    assert gone() == list(pages)[: 2 if spared is None else 1]


def test_old_magento_sends_no_host_and_does_not_wait(cache, site):
    use(cache, site, profiles=["magento"])
    store(cache, site, {("www.example.com", "/shoe"): {"X-Magento-Tags": "cat_p_1"}})
    with socket.create_connection((cache.pods[0].address, 8090), 10) as connection:
        connection.sendall(b"PURGE / HTTP/1.1\r\nX-Magento-Tags-Pattern: ((^|,)cat_p_1(,|$))\r\n\r\n")
    wait_until(lambda: cache.bodies("/shoe") == {"new"})


def run_client(cache, client, argument):
    proxy = f"http://{cache.pods[0].address}:8090"
    subprocess.run([sys.executable, "-m", "tests.support.cms_clients", client, proxy, argument], check=True)


def test_plone_purges_the_sites_hosts_and_its_virtual_host(cache, site):
    use(cache, site, profiles=["plone"], hosts=["a.example.com", "b.example.com"])
    meant = [("a.example.com", "/page"), ("b.example.com", "/page"), ("virtual.example.com", "/news/page")]
    gone = store(cache, site, {page: {} for page in [*meant, ("c.example.com", "/page"), ("a.example.com", "/other")]})
    run_client(cache, "plone", "/page")
    assert gone() == meant


def test_plone_purges_by_id(cache, site):
    use(cache, site, profiles=["plone"], hosts=["a.example.com", "b.example.com"])
    uuid, other = "a" * 32, "b" * 32
    tags = {"/1": {"X-Ids-Involved": f"#{other}#{uuid}#"}, "/2": {"xkey": uuid}, "/3": {"X-Ids-Involved": f"#{other}#"}}
    gone = store(cache, site, {("a.example.com", path): headers for path, headers in tags.items()})
    run_client(cache, "purge_by_id", uuid)
    assert [path for _, path in gone()] == ["/1", "/2"]


def test_wagtail_purges_one_url(cache, site):
    use(cache, site, profiles=["wagtail"])
    pages = [("a.example.com", "/blog/?page=2"), ("a.example.com", "/blog/"), ("b.example.com", "/blog/?page=2")]
    gone = store(cache, site, {page: {} for page in pages})
    run_client(cache, "wagtail", "https://a.example.com/blog/?page=2")
    assert gone() == pages[:1]


def test_a_new_profile_empties_a_cache_that_was_not_indexed_for_it(cache, site):
    use(cache, site)
    store(cache, site, {("www.example.com", "/node"): {"Cache-Tags": "node:1"}})
    use(cache, site, profiles=["drupal"])
    assert cache.invalidate("BAN", "/", {"Cache-Tags": "node:1"}).status == 200
    assert cache.bodies("/node") == {"new"}
