"""What one visitor sends never shapes another's page, and what a rule protects has no other spelling."""

import itertools
import socket

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

TEXT = 'a"b"} {{ 7*7 }} \\1 %41 ü; return (pass); #'
RULES = [
    {"match": {"pathPrefix": "/über-uns"}, "pass": True},
    {"match": {"pathPrefix": "/caf%C3%A9"}, "pass": True},
    {"match": {"pathPrefix": "/admin"}, "unless": {"pathPrefix": "/admin/public/"}, "pass": True},
    {"match": {"host": "private.example.com"}, "pass": True},
    {"match": {"pathRegex": r"^/secret/[^/]+\.sql$"}, "deny": 404},
    {"match": {"header": {"name": "X-Bot", "regex": '^x"y|evil'}}, "deny": 403},
    {"match": {"query": {"name": "do", "regex": "^a b$"}}, "deny": 410},
    {"match": {"pathPrefix": "/office", "clientAddresses": ["203.0.113.0/24"]}, "deny": 403},
    {"match": {"header": {"name": "X-Beta"}}, "requestHeaders": {"set": {"X-Variant": "beta"}}},
    {
        "match": {"pathPrefix": "/text"},
        "requestHeaders": {"set": {"X-Text": TEXT}},
        "responseHeaders": {"set": {"X-Text": TEXT}},
    },
    {"match": {"pathPrefix": "/keyed"}, "varyByHeaders": ["Forwarded", "X-B"]},
    {"match": {"pathPrefix": "/counted"}, "ignoreSetCookies": ["visit*"]},
    {
        "match": {"host": "blog.example.com"},
        "preset": "wordpress",
        "keepCookies": ["pll_language", "currency", "my_session"],
    },
    {"match": {"host": "plone.example.com"}, "preset": "plone"},
    {"match": {"host": "api.example.com"}, "preset": "api"},
    *({"ignoreCookies": [f"c{number}"]} for number in range(10)),
]


@pytest.fixture(scope="module")
def cache(site):
    site.pages["*"] = lambda seen: Page(f"{seen.path}\n{seen.headers}".encode("latin-1"))
    with LocalCache({"cluster": {"enabled": True}, "rules": RULES}, site, pods=2) as running:
        yield running


def raw(pod, target, *lines):
    """The whole response to a request that no library has tidied."""
    host = [] if any(line.startswith("Host:") for line in lines) else ["Host: www.example.com"]
    with socket.create_connection((pod.address, 8080), 30) as connection:
        connection.sendall("\r\n".join([f"GET {target} HTTP/1.1", *host, *lines, "Connection: close", "", ""]).encode())
        return connection.makefile("rb").read().decode(errors="replace")


def fetches_for(cache, site, target, *lines):
    before = len(site.requests)
    for pod in cache.pods * 2:
        assert raw(pod, target, *lines).startswith("HTTP/1.1 200")
    return len(site.requests) - before


def test_the_schemes_are_stored_apart_however_they_are_spelt(cache, site):
    path = fresh()
    site.pages[path] = lambda seen: Page(str(seen.headers["X-Forwarded-Proto"]))
    spellings = {"http": "http", "HTTPS": "https", "https, https": "https", "https,http": "https", "<x>": "http"}
    for given, scheme in spellings.items():
        assert cache.bodies(path, {"X-Forwarded-Proto": given}) == {scheme}
    assert cache.bodies(path) == {"None"}
    assert len(site.fetches(path)) == 3


@pytest.mark.parametrize(
    "lines",
    [
        *(
            [f"{name}: evil"]
            for name in ("X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Prefix", "X_Forwarded_Host")
        ),
        *([f"{name}: evil"] for name in ("Forwarded", "X-Original-URL", "X-Host", "X-HTTP-Method-Override")),
        ["Surrogate-Capability: evil=ESI/1.0"],
        ["X-Forwarded-Host: www.example.com", "X-Forwarded-Host: evil"],
        ["X-Beta: evil"],
        ["shellac-rules: /8/", "shellac-variant: evil", "shellac-note: evil"],
    ],
    ids=str,
)
def test_one_visitors_header_shapes_no_other_page(cache, lines):
    for first in cache.pods:
        path = fresh()
        assert raw(first, path, *lines).startswith("HTTP/1.1 200")
        assert not [body for body in cache.bodies(path) if "evil" in body or "beta" in body]


def test_an_origin_still_gets_what_is_in_the_key_and_a_pass_gets_everything(cache, site):
    path = fresh("/keyed")
    for headers in ({"X-Forwarded-Host": "a"}, {"Forwarded": "a"}, {"Forwarded": "b"}, {"Forwarded": "", "X-B": "b"}):
        (body,) = cache.bodies(path, headers)
        assert all(f"{name}: {value}" in body for name, value in headers.items())
    assert "X-Variant: beta" in cache.get(path, {"X-Beta": "1"}).text
    assert "X-Original-URL: /a" in cache.get(path, {"X-Original-URL": "/a"}, method="POST").text
    assert not [name for seen in site.fetches(path) for name in seen.headers if name.startswith("shellac")]


def test_an_ingress_that_repeats_the_host_and_port_shares_the_warmed_page(cache, site):
    path, https = fresh(), {"X-Forwarded-Proto": "https"}
    cache.bodies(path, https)
    cache.bodies(path, https | {"X-Forwarded-Host": "www.example.com", "X-Forwarded-Port": "443"})
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize(
    ("headers", "status", "fetches"),
    [
        ({"Vary": "Accept, *"}, 200, 4),
        ({"Vary": ["Accept", "*"]}, 200, 4),
        ({"CDN-Cache-Control": "no-store"}, 200, 4),
        ({"CDN-Cache-Control": ["max-age=60", "private"]}, 200, 4),
        ({"CDN-Cache-Control": "max-age=0"}, 200, 4),
        ({"CDN-Cache-Control": "max-age=60", "Cache-Control": "private"}, 200, 4),
        ({"CDN-Cache-Control": "max-age=60", "Cache-Control": "no-cache"}, 200, 1),
        ({"Surrogate-Control": "max-age=60", "Cache-Control": "no-cache"}, 200, 4),
        ({"Surrogate-Control": "max-age=60", "Cache-Control": "max-age=0"}, 200, 1),
        ({"Surrogate-Control": "max-age=0;shellac, max-age=60"}, 200, 4),
        ({"Content-Type": "text/event-stream"}, 200, 4),
        ({}, 308, 1),
        ({}, 403, 4),
        ({}, 500, 4),
    ],
    ids=str,
)
def test_what_is_stored(cache, site, headers, status, fetches):
    site.pages[path := fresh()] = Page("", headers, status)
    assert [pod.get(path).status for pod in cache.pods * 2] == [status] * 4
    assert len(site.fetches(path)) == fetches


@pytest.mark.parametrize(
    "target",
    [
        *("/über-uns", "/%C3%BCber-uns", "/%c3%bcber-uns/a", "/café", "/caf%c3%a9"),
        *("/admin", "/%61dmin", "//admin", "/./admin", "/a/b/../../admin", "/a/%2e%2E/admin", "/../admin", "/%2fadmin"),
        *("/;x/admin", "/\\admin", "/admin/../x", "/admin/public/../x", "/admin/public/%2e%2e/x", "/%61dmin/%zz%00"),
    ],
)
def test_a_pass_holds_for_every_spelling_of_its_path(cache, site, target):
    assert fetches_for(cache, site, target) == 4
    assert site.requests[-1].path == target.encode().decode("latin-1")


def test_and_of_its_host_but_for_nothing_else(cache, site):
    for host in ("PRIVATE.example.com", "private.example.com.", "private.example.com.:80", "private.example.com:"):
        assert fetches_for(cache, site, "/", f"Host: {host}") == 4
    for target in ("/adm%20in", "/x/admin", "/admin/public/a", "/admin/%70ublic/a", "/.well-known/a", "/a?/../admin"):
        assert fetches_for(cache, site, target) == 1, target


@pytest.mark.parametrize(
    ("target", "lines", "status"),
    [
        *(
            (target, [], 404)
            for target in (
                "/secret/a.sql",
                "/secret//a.sq%6c?x",
                "/x/../secret/a.sql",
                "/secret/a.sql;y",
                "/secret/a.sql#",
            )
        ),
        ("/x/..//secret/a.sql", [], 400),
        ("/x/..;/secret/a.sql", [], 400),
        ("/", ["X-Bot: good", "X-Bot: evil"], 403),
        ("/", ['X-Bot: x"y'], 403),
        *((f"/?{query}", [], 410) for query in ("do=a+b", "x&%64o=a%20b", "do=1&do=a+b", "do=a+b&do=1")),
        *((f"/?{query}", [], 200) for query in ("undo=a+b", "do", "do=%zz", "x=?do=a+b")),
        ("/office", ["X-Forwarded-For: 203.0.113.1", "X-Real-IP: 203.0.113.1"], 200),
    ],
    ids=str,
)
def test_a_denial_cannot_be_got_round(cache, target, lines, status):
    assert {raw(pod, target, *lines)[9:12] for pod in cache.pods} == {str(status)}


def test_a_users_text_stays_text(cache, site):
    response = cache.get(path := fresh("/text"))
    for value in (response.headers["X-Text"], site.fetches(path)[0].headers["X-Text"]):
        assert value.encode("latin-1").decode() == TEXT


def test_a_set_cookie_is_removed_only_if_it_is_named_and_the_request_is_not_passed(cache, site):
    site.pages[named := fresh("/counted")] = Page("", {"Set-Cookie": ["visits=1", "visitor=2; Path=/"]})
    site.pages[other := fresh("/counted")] = Page("", {"Set-Cookie": ["visits=1", "session=2"]})
    for path, cookies, fetches in ((named, None, 1), (other, ["session=2"], 2)):
        assert [pod.get(path).headers.get_all("Set-Cookie") for pod in cache.pods] == [cookies] * 2
        assert len(site.fetches(path)) == fetches
    assert len(cache.get(named, method="POST").headers.get_all("Set-Cookie")) == 2


@pytest.mark.parametrize("method", ["POST", "PROPFIND"])
@pytest.mark.parametrize("cookie", [None, "c1=1; x=2;c3"])
def test_a_passed_request_is_as_it_came(cache, site, method, cookie):
    target = fresh() + "?pk_id=7&sig=a"
    cache.get(target, {"Host": "blog.example.com"} | ({"Cookie": cookie} if cookie else {}), method=method)
    assert [seen.headers.get_all("Cookie") for seen in site.fetches(target)] == [cookie and [cookie]]


def test_long_urls_and_cookies_are_cached(cache, site):
    cookies = "; ".join(f"c{number}={'x' * 790}" for number in range(10))
    assert fetches_for(cache, site, fresh(), f"Cookie: {cookies}") == 1
    for length in (8000, 14000):
        for target in (f"{fresh()}?utm_source=a&q={'x' * length}", f"{fresh()}/{'%C3%BC' * (length // 6)}"):
            assert fetches_for(cache, site, target, "Host: blog.example.com", f"Cookie: {cookies}") <= 4
    assert fetches_for(cache, site, f"{fresh()}?utm_source=a&q={'x' * 14000}", "Host: blog.example.com") == 1


@pytest.mark.parametrize(("host", "name"), [("blog", "pll_language"), ("blog", "currency"), ("plone", "I18N_LANGUAGE")])
def test_a_page_for_each_language_and_one_purge_for_all(cache, site, host, name):
    path, host = fresh(), {"Host": f"{host}.example.com"}
    for version in ("old", "new"):
        site.pages[path] = lambda seen, version=version: Page(f"{version} {seen.headers['Cookie']}", {"Vary": "Cookie"})
        for language, other in itertools.product(("de", "en"), ("_ga=1", "my_session=2")):
            assert cache.bodies(path, host | {"Cookie": f"{other}; {name}={language}"}) == {
                f"{version} {name}={language}"
            }
        assert cache.bodies(path, host) == {f"{version} None"}
        cache.purge(path, host["Host"])
    assert len(site.fetches(path)) == 6


@pytest.mark.parametrize(
    ("host", "target", "header", "fetches"),
    [
        ("blog", "/a", "Cookie: wordpress_logged_in_x=1", 4),
        ("blog", "/b", "Cookie: wordpress_test_cookie=1", 1),
        ("blog", "/c", "Cookie: __ac=1", 1),
        ("blog", "/wp-content/themes/a/style.css?ver=1", "Cookie: wordpress_logged_in_x=1", 1),
        ("blog", "/wp-admin/css/a.min.css", "Cookie: wordpress_sec_x=1", 1),
        ("blog", "/index.php/a.css", "Cookie: wordpress_logged_in_x=1", 4),
        ("plone", "/a", "Cookie: __ac=1", 4),
        ("plone", "/wp-admin/", "Cookie: wordpress_logged_in_x=1", 1),
        ("plone", "/++theme++barceloneta/a.css", "Cookie: __ac=1", 1),
        ("plone", "/folder/private.png", "Cookie: __ac=1", 4),
        ("api", "/a", "Cookie: _ga=1", 4),
        ("api", "/b", "X-API-Key: 1", 4),
        ("www", "/login?token=1", "Accept: */*", 1),
        ("www", "/d", "Cookie: _ga=1", 4),
    ],
)
def test_each_host_has_its_own_preset(cache, site, host, target, header, fetches):
    assert fetches_for(cache, site, target, f"Host: {host}.example.com", header) == fetches


def test_plone_tells_a_list_of_types_from_json_alone(cache):
    path = fresh()
    for accept in ("application/json, text/plain, */*", "application/json"):
        assert all(
            f"Accept: {accept}\n" in body
            for body in cache.bodies(path, {"Host": "plone.example.com", "Accept": accept})
        )


def test_a_request_that_a_snippet_restarts_as_another_gets_nothing_back(cache, site):
    deliver = 'if (req.restarts == 0) { set req.url = "/second"; set req.method = "OPTIONS"; return (restart); }'
    cache.update(
        {
            "cluster": {"enabled": True},
            "preset": "drupal",
            "vcl": {"snippets": {"vclDeliver": deliver}},
        }
    )
    assert cache.get("/first?utm_source=a").text.startswith("/second\n")
