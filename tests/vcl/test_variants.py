"""The key describes what the origin got, and caches in front learn of the variants."""

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

PUBLIC = {"Cache-Control": "public, max-age=60, s-maxage=600", "CDN-Cache-Control": "max-age=600"}
RULES = [
    {"match": {"pathPrefix": "/currency"}, "varyByCookies": ["currency"], "ignoreCookies": ["_ga"]},
    {"match": {"pathPrefix": "/device"}, "varyByHeaders": ["X-Device"]},
    {"match": {"pathPrefix": "/beta", "header": {"name": "X-Beta"}}, "requestHeaders": {"set": {"X-Device": "beta"}}},
    {
        "match": {"pathPrefix": "/trial", "cookie": "trial"},
        "requestHeaders": {"set": {"X-Device": "trial"}},
        "ignoreCookies": ["trial"],
    },
    {"match": {"pathPrefix": "/office", "clientAddresses": ["127.0.0.2/32"]}, "requestHeaders": {"set": {"X-A": "1"}}},
    {"match": {"pathPrefix": "/currency/marked"}, "responseHeaders": {"set": {"Cache-Control": "public, max-age=60"}}},
    {"match": {"pathPrefix": "/bucket"}, "backend": "bucket"},
    *({"match": {"host": f"{name}.test"}, "preset": name} for name in ("plone", "magento", "wordpress")),
]


@pytest.fixture(scope="module")
def cache(site):
    site.pages["*"] = lambda seen: Page(str(seen.headers), PUBLIC)
    backends = [site.backend(), site.backend("bucket", hostHeader="bucket.test")]
    with LocalCache({"backends": backends, "cluster": {"enabled": True}, "rules": RULES}, site, pods=2) as running:
        yield running


@pytest.mark.parametrize(
    ("prefix", "name", "value"),
    [
        ("/page", "X-Forwarded-Proto", "https"),
        ("/page", "X-Forwarded-Host", "a.test"),
        ("/device", "X-Device", "phone"),
        ("/graphql", "Store", "de"),
    ],
)
@pytest.mark.parametrize("connection", ["{}", "keep-alive, {}"])
def test_a_header_that_connection_takes_out_poisons_no_page(cache, prefix, name, value, connection):
    headers = {"Host": "magento.test", name: value}
    for first in cache.pods:
        first.get(path := fresh(prefix), headers | {"Connection": connection.format(name.lower())})
        assert all(f"{name}: {value}\n" in body for body in cache.bodies(path, headers))


@pytest.mark.parametrize("connection", ["close", "Keep-Alive", "keep-alive, TE", "Upgrade, HTTP2-Settings"])
def test_what_clients_say_of_their_connection_fills_the_cache(cache, site, connection):
    cache.bodies(path := fresh(), {"Connection": connection})
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize(("prefix", "name"), [("/device", "X_Device"), ("/graphql", "Content_Currency")])
def test_nor_does_a_name_that_an_origin_may_take_for_one_in_the_key(cache, prefix, name):
    cache.get(path := fresh(prefix), {"Host": "magento.test", name: "evil"})
    assert not any("evil" in body for body in cache.bodies(path, {"Host": "magento.test"}))


def test_a_forwarded_host_counts_where_the_origin_gets_another_host(cache):
    cache.bodies(path := fresh("/bucket"))
    assert all("X-Forwarded-Host" in body for body in cache.bodies(path, {"X-Forwarded-Host": "www.example.com"}))


@pytest.mark.parametrize("origins", [("a", "b", None), (None, "a", "b"), ("refused", "a", None)])
def test_each_site_gets_its_own_permission(cache, site, origins):
    def allowed(origin):
        return None if origin in (None, "refused") else origin

    site.pages[path := fresh()] = lambda seen: Page(
        "", {"Access-Control-Allow-Origin": allowed(seen.headers["Origin"])}
    )
    for origin in origins * 2:
        for pod in cache.pods:
            response = pod.get(path, {"Origin": origin} if origin else {})
            assert response.headers["Access-Control-Allow-Origin"] == allowed(origin)
            assert response.headers["Vary"] == (origin and "Origin")
    assert len(site.fetches(path)) == 3


def test_a_permission_for_all_is_shared_by_all(cache, site):
    site.pages[path := fresh()] = Page("", {"Access-Control-Allow-Origin": "*"})
    assert {pod.get(path, {"Origin": origin}).headers["Vary"] for origin in "ab" for pod in cache.pods} == {None}
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize(
    ("prefix", "headers", "vary", "is_private"),
    [
        ("/page", {}, None, False),
        ("/currency", {}, "Cookie", False),
        ("/currency", {"Cookie": "_ga=1"}, "Cookie", False),
        ("/currency", {"Cookie": "_ga=1; currency=EUR"}, "Cookie", True),
        ("/currency", {"Cookie": "unknown=1; currency=EUR"}, "Cookie", True),
        ("/device", {}, "X-Device", False),
        ("/device", {"X-Device": "phone"}, "X-Device", False),
        ("/beta", {}, "X-Beta", False),
        ("/beta", {"X-Beta": "1"}, "X-Beta", False),
        ("/trial", {}, "Cookie", False),
        ("/trial", {"Cookie": "trial=1"}, "Cookie", True),
        ("/page", {"X-Forwarded-Host": "evil.test"}, "X-Forwarded-Host", False),
        ("/page", {"Host": "wordpress.test", "Cookie": "_ga=1"}, "Cookie", False),
        ("/page", {"Host": "wordpress.test", "Cookie": "pll_language=de"}, "Cookie", True),
        ("/page", {"Host": "plone.test"}, "Accept, Cookie", False),
    ],
    ids=str,
)
def test_what_a_cache_in_front_is_told(cache, prefix, headers, vary, is_private):
    path = fresh(prefix)
    for response in (pod.get(path, headers) for pod in cache.pods * 2):
        assert ", ".join(sorted((response.headers["Vary"] or "").split(", "))) == (vary or "")
        told = {name: response.headers[name] for name in PUBLIC}
        assert told == ({"Cache-Control": "private, max-age=60", "CDN-Cache-Control": None} if is_private else PUBLIC)


def test_a_variant_for_an_address_is_private(cache):
    responses = [cache.get(fresh("/office"), source=source) for source in ("127.0.0.2", "127.0.0.3")]
    assert ["private" in response.headers["Cache-Control"] for response in responses] == [True, False]


def test_no_rule_makes_a_variant_public_again(cache):
    assert cache.get("/currency/marked", {"Cookie": "currency=EUR"}).headers["Cache-Control"] == "private, max-age=60"


def test_a_static_file_has_no_language(cache, site):
    for cookie in ("pll_language=de", "pll_language=en"):
        response = cache.get("/style.css", {"Host": "wordpress.test", "Cookie": cookie})
        assert (response.headers["Vary"], response.headers["Cache-Control"]) == (None, PUBLIC["Cache-Control"])
    assert len(site.fetches("/style.css")) == 1


def test_the_origins_vary_stays_and_no_name_stands_twice(cache, site):
    site.pages[path := fresh("/currency")] = Page("", {"Vary": ["Accept-Language", "cookie"], "ETag": '"1"'})
    for headers in ({}, {"If-None-Match": '"1"'}):
        assert cache.get(path, headers).headers.get_all("Vary") == ["Accept-Language, cookie"]


def test_magentos_graphql_names_its_headers(cache):
    response = cache.get(fresh("/graphql"), {"Host": "magento.test"})
    assert response.headers["Vary"] == "Store, Content-Currency, X-Magento-Cache-Id, Cookie"
