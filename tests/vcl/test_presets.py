"""Each preset on two sharded pods, before an origin that marks even personal pages as public."""

import re

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

HASH = "86a9106ae65537651a8e456835b316ab"
LOGINS = {
    "plone": [{"Cookie": "__ac=alice"}, {"Cookie": "auth_token=alice"}, {"Cookie": "statusmessages=alice"}],
    "magento": [{"Cookie": "PHPSESSID=alice; X-Magento-Vary=9bf9a599"}, {"Cookie": "admin=alice"}],
    "drupal": [{"Cookie": f"SESS{HASH}=alice"}, {"Cookie": f"SSESS{HASH}=alice"}],
    "wordpress": [
        {"Cookie": f"{name}_{HASH}=alice"}
        for name in ("wordpress_logged_in", "wp-postpass", "comment_author_email", "wp_woocommerce_session")
    ],
    "nextjs": [{"Cookie": "any=alice"}, {"Cookie": "__prerender_bypass=alice"}],
    "django": [{"Cookie": "sessionid=alice"}, {"Cookie": "messages=alice"}],
    "mediawiki": [{"Cookie": "my_wiki_session=alice"}, {"Cookie": "my_wikiToken=alice"}],
    "shopware": [{"Cookie": "session-=alice; sw-cache-hash=9bf9a599"}, {"Cookie": "sw-states=alice"}],
    "api": [{"Cookie": "any=alice"}, {"X-API-Key": "alice"}, {"X-Auth-Token": "alice"}],
}
PRIVATE_PATHS = {
    "plone": ["/login", "/folder/@@login", "/++api++/@login", "/manage_main"],
    "magento": ["/checkout/cart/", "/de/customer/section/load/?sections=cart", "/rest/V1/carts/mine"],
    "drupal": ["/user/login", "/pt-br/admin/content", "/system/files/a.pdf", "/update.php"],
    "wordpress": ["/wp-login.php?x=1", "/blog/wp-admin/", "/cart/", "/?add-to-cart=7", "/?p=1&preview=true"],
    "django": ["/admin/", "/de/accounts/login/"],
    "shopware": ["/checkout/cart", "/de/account", "/widgets/checkout/info", "/store-api/context"],
    "api": ["/items?access_token=abc"],
}
SITES = [name for name in LOGINS if name not in ("api", "nextjs")]


def careless(seen):
    user = re.search("alice|$", str(seen.headers))[0] or "nobody"
    return Page(user, {"Cache-Control": "public, max-age=3600"})


@pytest.fixture(scope="module")
def pods(site):
    with LocalCache({"cluster": {"enabled": True}}, site, pods=2) as running:
        yield running


@pytest.fixture(scope="module", params=list(LOGINS))
def preset(request, pods, site):
    site.pages["*"] = careless
    spec = {
        "cluster": {"enabled": True},
        "preset": request.param,
        "rules": [{"match": {"cookie": "members_*"}, "pass": True}, {"match": {"pathPrefix": "/ruled"}, "ttl": "1h"}],
        "vcl": {"snippets": {"vclRecv": 'if (req.http.Cookie ~ "beta=1") { return (synth(418)); }'}},
    }
    pods.update(spec)
    return request.param


def test_a_logged_in_users_page_never_reaches_another_client(preset, pods):
    for login in [*LOGINS[preset], {"Authorization": "Bearer alice"}, {"Cookie": "members_x=alice"}]:
        among_others = {name: f"_ga=1; {value}; z=2" if name == "Cookie" else value for name, value in login.items()}
        for headers in (login, among_others):
            path = fresh()
            seen = [pods.bodies(path, given) for given in (headers, None, {"Cookie": "_ga=2"}, headers, None)]
            assert seen == [{"alice"}, {"nobody"}, {"nobody"}, {"alice"}, {"nobody"}], headers


def test_nor_does_a_page_behind_a_cookie_that_the_preset_does_not_know(preset, pods):
    path = fresh()
    pods.bodies(path, {"Cookie": "plugin_login=alice"})
    assert pods.bodies(path) == {"nobody"}


def test_anonymous_pages_are_fetched_once(preset, pods, site):
    path = fresh("/user-guide/administration")
    assert pods.bodies(path) == pods.bodies(path) == {"nobody"}
    if preset in SITES:
        assert pods.bodies(f"{path}?utm_source=mail&gclid=1", {"Cookie": "_ga=1; consent=yes"}) == {"nobody"}
    assert len([seen for seen in site.requests if seen.path.partition("?")[0] == path]) == 1


def test_private_paths_and_responses_are_never_stored(preset, pods, site):
    marked = {fresh(): headers for headers in ({"Set-Cookie": "session=new"}, {"Cache-Control": "private, max-age=60"})}
    site.pages |= {path: Page("", headers) for path, headers in marked.items()}
    for path in [*PRIVATE_PATHS.get(preset, ()), *marked]:
        before = len(site.fetches(path))
        pods.get(path)
        pods.get(path)
        assert len(site.fetches(path)) == before + 2, path
    assert pods.get(next(iter(marked))).headers["Set-Cookie"] == "session=new"


def test_a_form_reaches_the_origin_with_every_cookie(preset, pods, site):
    path = fresh()
    pods.get(path, {"Cookie": "_ga=1; csrf=2"}, method="POST")
    assert site.fetches(path)[0].headers["Cookie"] == "_ga=1; csrf=2"


def test_a_snippet_still_sees_the_cookies(preset, pods):
    assert pods.get(fresh(), {"Cookie": "beta=1"}).status == 418


def check_plone(pods, site):
    path = fresh()
    site.pages[path] = lambda seen: Page(seen.headers["Accept"])
    assert [pods.bodies(path, {"Accept": kind}) for kind in ("text/html", "application/json")] == [
        {"text/html"},
        {"application/json"},
    ]


def check_magento(pods, site):
    page, guests, block, varied = fresh(), fresh(), fresh(), fresh()
    public = {"Cache-Control": "max-age=86400, public, s-maxage=86400", "X-Magento-Tags": "FPC"}
    site.pages[page] = Page(f'<p><esi:include src="{block}"/></p>', public | {"Set-Cookie": "PHPSESSID=offered"})
    site.pages[varied] = Page("euros", public | {"Set-Cookie": "X-Magento-Vary=1"})
    response = pods.get(page)
    assert (response.text, response.headers["Set-Cookie"]) == ("<p>nobody</p>", None)
    assert "no-cache" in response.headers["Cache-Control"]
    guest = {"Cookie": "PHPSESSID=alice"}
    assert pods.get(page, guest).text == "<p>nobody</p>"
    assert len(site.fetches(page)) == 1
    assert [pods.bodies(guests, headers) for headers in (guest, None)] == [{"alice"}, {"nobody"}]
    pods.bodies(varied)
    assert len(site.fetches(varied)) == 2


def check_drupal(pods, site):
    path = fresh()
    site.pages[path] = Page("", {"Vary": "Cookie"})
    pods.bodies(path, {"Cookie": "_ga=1"})
    pods.bodies(path, {"Cookie": "_ga=2"})
    assert len(site.fetches(path)) == 1


def check_wordpress(pods, site):
    path = fresh()
    site.pages[path] = lambda seen: Page(seen.headers["X-Forwarded-Proto"])
    assert [pods.bodies(path, {"X-Forwarded-Proto": scheme}) for scheme in ("http", "https")] == [{"http"}, {"https"}]


def check_nextjs(pods, site):
    path = fresh()
    forms = (path, f"{path}?_rsc=abc", f"/_next/data/build{path}.json?id=1")
    for body in ("old", "new"):
        site.pages |= {form: Page(body) for form in forms}
        pods.purge(path)
        assert [pods.bodies(form, {"Cookie": "_ga=1"}) for form in forms] == [{body}] * 3
    assert len(site.fetches(forms[1])) == 2


def check_django(pods, site):
    site.pages[path := fresh()] = Page("", {"Vary": "Cookie"})
    for cookie in ("csrftoken=1; a=1", "csrftoken=2", "a=1"):
        pods.bodies(path, {"Cookie": cookie})
    assert [seen.headers["Cookie"] for seen in site.fetches(path)] == ["csrftoken=1"]


def check_mediawiki(pods, site):
    login = {"Cookie": "my_wiki_session=alice"}
    assert [pods.bodies(path, login) for path in ("/wiki/File:A.png", "/w/images/a/A.png")] == [{"alice"}, {"nobody"}]


def check_shopware(pods, site):
    site.pages[path := fresh()] = Page("", {"sw-dynamic-cache-bypass": "1"})
    assert [pods.get(path).hit for _ in range(2)] == [False, False]


def check_api(pods, site):
    for path, fetches in ((fresh(), 4), (fresh("/ruled"), 1)):
        site.pages[path] = Page("", {"Cache-Control": None})
        pods.bodies(path)
        pods.bodies(path)
        assert len(site.fetches(path)) == fetches


def test_what_is_special_about_the_application(preset, pods, site):
    globals()[f"check_{preset}"](pods, site)
