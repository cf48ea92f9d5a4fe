"""Passwords, rewrites, timeouts, languages, crawlers, and the backend that made a page. Each on two sharded pods."""

import base64
import threading

import pytest
from _shellac.invalidation.keys import BACKEND

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

LOGINS = {name: base64.b64encode(f"{name}:pä ss".encode()).decode() for name in ("staff", "admin")}
STAFF, ADMIN = ({"Authorization": f"Basic {login}"} for login in LOGINS.values())
IMPATIENT = {"firstByteTimeout": "300ms"}
RULES = [
    {"match": {"path": "/staff/open"}, "redirect": {"path": "/open"}},
    {"match": {"pathPrefix": "/staff/"}, "basicAuth": {"secretRef": {"name": "staff"}}},
    {"match": {"pathPrefix": "/staff/admin/"}, "basicAuth": {"secretRef": {"name": "admin"}}},
    {"match": {"path": "/staff/moved"}, "redirect": {"path": "/secret"}},
    {
        "match": {"pathPrefix": "/office/"},
        "unless": {"clientAddresses": ["127.0.0.0/8"]},
        "basicAuth": {"secretRef": {"name": "staff"}},
    },
    {"match": {"pathPrefix": "/media/"}, "backend": "other", "rewrite": {"pathPrefix": "/prod/media/"}},
    {"match": {"pathRegex": "^/file/(.*)x$"}, "backend": "other", "rewrite": {"path": "/prod/$1"}},
    {"match": {"pathRegex": "^/wiki/(.*)"}, "backend": "other", "rewrite": {"path": "/w?title=$1"}},
    {"match": {"path": "/test", "header": {"name": "X-B"}}, "rewrite": {"path": "/test-b"}},
    {"match": {"pathPrefix": "/hasty/"}, "timeout": "1s"},
    {"match": {"pathPrefix": "/patient/"}, "timeout": "1m"},
    {"match": {"pathPrefix": "/languages"}, "languages": ["en", "de", "pt-BR", "pt-PT"], "pass": True},
    *({"match": {"pathPrefix": f"/{kind}/", "crawler": kind}, "deny": 403} for kind in ("ai", "search", "any")),
    {"match": {"pathPrefix": "/budget/", "crawler": "any"}, "rateLimit": {"requests": 3, "per": "24h", "by": "rule"}},
    {"match": {"pathPrefix": "/budget/"}, "rateLimit": {"requests": 2, "per": "24h"}},
]


@pytest.fixture(scope="module")
def cache(site, other):
    backends = [site.backend(), other.backend("other"), site.backend("app_a", connectionParameters=IMPATIENT)]
    rules = [*RULES, {"match": {"pathRegex": "^/(patient|impatient)/"}, "backend": "app_a"}]
    spec = {"cluster": {"enabled": True}, "backends": backends, "rules": rules, "trustedProxies": ["127.0.0.0/24"]}
    with LocalCache(spec, site, other, pods=2, logins=LOGINS) as running:
        yield running


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/staff/a", {}, 401),
        ("/staff/a", {"Authorization": "Basic eDp5"}, 401),
        ("/staff/a", {"Authorization": "basic  " + LOGINS["staff"]}, 200),
        ("/staff/a", ADMIN, 401),
        ("/%73taff/a", {}, 401),
        ("/x/../staff/a", {}, 401),
        ("/x//../staff/a", {}, 400),
        ("/staff/a", {"shellac-do": "warm", "shellac-logins": "/staff/"}, 401),
        ("/staff/admin/a", STAFF, 401),
        ("/staff/admin/a", ADMIN, 200),
        ("/staff/open", {}, 301),
        ("/staff/moved", {}, 401),
        ("/staff/moved", STAFF, 301),
    ],
)
def test_who_gets_past_a_password(cache, path, headers, status):
    cache.get(path, STAFF)
    response = cache.get(path, headers)
    assert response.status == status
    assert ("WWW-Authenticate" in response.headers, "Location" in response.headers) == (status == 401, status == 301)


def test_pages_behind_a_password_are_cached_and_private(cache, site):
    site.pages[path := fresh("/staff")] = Page("a", {"Cache-Control": "public, s-maxage=60, max-age=5"})
    assert {pod.get(path, STAFF).headers["Cache-Control"] for pod in cache.pods * 2} == {"private, max-age=5"}
    assert len(site.fetches(path)) == 1 and cache.owner(path).get(path).status == 401
    assert cache.get(fresh("/office")).headers["Cache-Control"].startswith("private")
    assert cache.get("/staff/moved", STAFF).headers["Cache-Control"] == "private"


def test_the_origin_never_gets_the_password(cache, site):
    for path, method in ((fresh("/staff"), "POST"), (fresh("/staff"), "GET"), (fresh("/elsewhere"), "GET")):
        cache.get(path, STAFF, method=method)
        assert [seen.headers["Authorization"] for seen in site.fetches(path)] == [None]


@pytest.mark.parametrize(
    ("public", "rewritten"),
    [
        ("/media/a%2Fb+c.png?v=1", "/prod/media/a%2Fb+c.png?v=1"),
        ("/%6dedia/z.png", "/prod/media/z.png"),
        ("//media/y.png", "/prod/media/y.png"),
        ("/x/../media/%C3%BC%3F.png", "/prod/media/%C3%BC%3F.png"),
        ("/media/a/../b.png", "/prod/media/b.png"),
        ("/media\\w.png", "/prod/media/w.png"),
        ("/file/a..x", "/prod/a.."),
        ("/wiki/a&b?c=..", "/w?title=a%26b&c=.."),
        *((path, None) for path in ("/media/../x", "/media/%2e%2E/x", "/media/..;/x", "/media/..%2fx", "/file/..x")),
        *((path, None) for path in ("/media/..", "/media/..\\x", "/media/%252e%252e/x", "/media//../../x")),
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_the_path_that_the_origin_gets(cache, other, public, rewritten, method):
    for pod in cache.pods:
        response = pod.get(public, method=method)
        assert (response.text if response.status == 200 else response.status) == (rewritten or 400)
    assert not [name for seen in other.requests for name in seen.headers if name.startswith("shellac")]


@pytest.mark.parametrize("method", ["GET", "POST", "PROPFIND"])
def test_a_client_cannot_choose_the_path(cache, method):
    forged = {"shellac-path": "/elsewhere", "shellac-briefed": "true"}
    assert cache.get(path := fresh(), forged, method=method).text == path
    assert cache.get(path := fresh("/media"), forged, method=method).text == f"/prod{path}"


def test_a_purge_names_the_public_url(cache, other):
    cache.bodies("/media/purged")
    other.pages["/prod/media/purged"] = Page("new")
    cache.purge("/media/purged")
    assert cache.bodies("/media/purged") == {"new"}


def test_a_rewrite_for_some_visitors_is_stored_apart(cache):
    assert [cache.bodies("/test", headers) for headers in ({"X-B": "1"}, {})] == [{"/test-b"}, {"/test"}]


def test_a_timeout_replaces_the_backends(cache, site):
    with site.hanging("/hasty/a", "/impatient/a"):
        assert [cache.non_owner(path).get(path).status for path in ("/hasty/a", "/impatient/a")] == [503, 503]
    site.pages["/patient/a"] = Page("late", hold=(hold := threading.Event()))
    threading.Timer(1, hold.set).start()  # The delay is what is tested.
    assert cache.non_owner("/patient/a").get("/patient/a").text == "late"


@pytest.mark.parametrize(
    ("sent", "language"),
    [
        ("de-AT,de;q=0.9,en;q=0.8", "de"),
        ("fr, EN-gb;q=0.5, de;q=0.7", "de"),
        ("de;q=0, pt;q=0.01", "pt-BR"),
        ("pt-pt", "pt-PT"),
        ("dev, fr-DE", "en"),
        ("*", "en"),
        (None, "en"),
        ("x," * 4000, "en"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_languages(cache, site, sent, language):
    cache.get(path := fresh("/languages"), {"Accept-Language": sent} if sent else {})
    assert site.fetches(path)[0].headers["Accept-Language"] == language


WEBKIT = "AppleWebKit/537.36 (KHTML, like Gecko)"


@pytest.mark.parametrize(
    ("agent", "kinds"),
    [
        (f"Mozilla/5.0 {WEBKIT}; compatible; GPTBot/1.2; +https://openai.com/gptbot", "ai any"),
        (f"Mozilla/5.0 {WEBKIT}; compatible; ClaudeBot/1.0", "ai any"),
        ("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", "search any"),
        ("Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)", "any"),
        (f"Mozilla/5.0 (Windows NT 10.0; Win64; x64) {WEBKIT} Chrome/140.0.0.0 Safari/537.36 Edg/140.0.0.0", ""),
        (f"Mozilla/5.0 (Linux; Android 13; CUBOT P80) {WEBKIT} Mobile Safari/537.36 SogouMobileBrowser/5.28", ""),
        (f"Mozilla/5.0 (iPhone; CPU iPhone OS 18_0) {WEBKIT} Mobile/15E148 MetaIAB Facebook DuckDuckGo/7", ""),
        (f"Mozilla/5.0 (X11; Linux x86_64) {WEBKIT} YaBrowser/25.2 Viber/22 Instagram 300.0", ""),
        *((agent, "") for agent in ("Amazon CloudFront", "okhttp/4.12.0", "curl/8.5.0", "kube-probe/1.34")),
    ],
)
def test_crawlers_and_people(cache, agent, kinds):
    denied = (kind for kind in ("ai", "search", "any") if cache.get(f"/{kind}/", {"User-Agent": agent}).status == 403)
    assert " ".join(denied) == kinds


def test_crawlers_share_one_budget_over_all_pods_and_addresses(cache):
    def visit(number, agent="GPTBot", path=None):
        headers = {"User-Agent": agent, "X-Forwarded-For": f"192.0.2.{number}"}
        return cache.pods[number % 2].get(path or fresh("/budget"), headers).status

    assert [visit(100) for _ in range(5)] == [200, 200, 429, 429, 429]  # Its own limit spares the shared one.
    assert [visit(number) for number in range(30)] == [200] + [429] * 29
    assert [visit(1, "Firefox", "/budget/page"), visit(2, path="/budget/page"), visit(3, path="/budget/page")] == [
        200
    ] * 3


def test_each_page_and_each_copy_knows_its_backend(cache, site, other):
    paths = {"app": fresh(), "other": fresh("/media"), "app_a": fresh("/patient")}
    for purged in paths:
        for path in paths.values():
            cache.bodies(path)
        before = len(site.requests + other.requests)
        for pod in cache.pods:
            pod.instruct("apply", {"shellac-hard-0": BACKEND + purged})
        hits = {name: cache.non_owner(path).get(path).hit for name, path in paths.items()}
        assert hits == {name: name != purged for name in paths}
        assert len(site.requests + other.requests) == before + 1
