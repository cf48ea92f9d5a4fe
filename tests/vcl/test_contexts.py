"""Pages that are shared within a context: the shops' presets before models of them, and a user's own rule."""

import pytest

from tests.support.local_cache import LocalCache, fresh, local_origin
from tests.support.magento import DEFAULT_HOST, SECOND_HOST, Magento, Shopper, go_shopping
from tests.support.sites import Page

OWN = {"header": "X-Plan", "regex": "plan-[a-z]{8}", "sessionCookies": ["login"], "authorization": True}
RULES = [
    {"match": {"host": "shopware.test"}, "preset": "shopware"},
    {"match": {"host": "own.test"}, "varyByContext": OWN},
    {"match": {"host": "next.test"}, "preset": "nextjs", "backend": "many"},
    *({"match": {"host": host}, "preset": "magento"} for host in (DEFAULT_HOST, SECOND_HOST)),
]


@pytest.fixture(scope="module")
def many():
    with local_origin("many", endpoints=5) as running:
        yield running


@pytest.fixture(scope="module")
def cache(site, many):
    with LocalCache({"cluster": {"enabled": True}, "rules": RULES}, site, many, pods=2) as running:
        yield running


@pytest.fixture
def magento(site):
    site.pages["*"] = model = Magento()
    model.groups |= {"anna": "wholesale", "ben": "wholesale", "Bearer anna": "wholesale", "Bearer ben": "wholesale"}
    return model


def customer(cache, magento, session, group="wholesale"):
    return Shopper(cache.pods, PHPSESSID=session, **{"X-Magento-Vary": magento.context(DEFAULT_HOST, group)})


def test_guests_with_a_session_fill_the_cache_and_customers_share_within_their_group(cache, site, magento):
    path = fresh()
    guests = [Shopper(cache.pods, PHPSESSID=name) for name in ("one", "two")]
    assert {each.get(path) for each in guests * 2} == {"shop.test guest"}
    assert {customer(cache, magento, name).get(path) for name in ("anna", "ben")} == {"shop.test wholesale"}
    assert len(site.fetches(path)) == 2 and [each.cookies["PHPSESSID"] for each in guests] == ["one", "two"]
    assert "_ga" not in str([seen.headers["Cookie"] for seen in site.fetches(path)])
    headers = {"Host": DEFAULT_HOST, "Cookie": f"X-Magento-Vary={magento.context(DEFAULT_HOST, 'wholesale')}"}
    for pod in cache.pods:
        response = pod.get(path, headers)
        assert response.headers["Cache-Control"].startswith("private,no-cache") and not response.headers["Set-Cookie"]


@pytest.mark.parametrize(
    ("session", "claimed", "real"),
    [("anna", None, "wholesale"), ("ended", "wholesale", "guest"), ("anna", "retail", "wholesale")],
    ids=["a lost cookie", "an old or forged one", "a changed group"],
)
def test_a_cookie_that_disagrees_with_the_session_poisons_nothing(cache, site, magento, session, claimed, real):
    magento.groups["right"] = claimed or "guest"
    for pods in (cache.pods, cache.pods[::-1]):
        cookies = {"X-Magento-Vary": magento.context(DEFAULT_HOST, claimed)} if claimed else {}
        wrong, right = (Shopper(pods, PHPSESSID=name, **cookies) for name in (session, "right"))
        assert wrong.get(path := fresh()) == f"shop.test {real}"
        assert wrong.cookies.get("X-Magento-Vary") == (None if real == "guest" else magento.context(DEFAULT_HOST, real))
        assert {right.get(path) for _ in range(4)} == {f"shop.test {claimed or 'guest'}"}


def test_a_context_that_can_be_guessed_is_passed(cache, site):
    site.pages["*"] = magento = Magento(salted=False)
    magento.groups["anna"] = "wholesale"
    path = fresh()
    assert [customer(cache, magento, name).get(path) for name in ("anna", "spy")] == [
        "shop.test wholesale",
        "shop.test guest",
    ]


def test_a_page_of_the_sessions_own_gets_the_session_and_is_not_shared(cache, magento):
    path = fresh("/giftlist")
    for name in ("one", "two", "one"):
        assert Shopper(cache.pods, PHPSESSID=name).get(path) == f"shop.test guest {name}"


def test_graphql(cache, site, magento):
    def ask(path, token=None, group=None):
        headers = {"Host": DEFAULT_HOST} | ({"Authorization": f"Bearer {token}"} if token else {})
        return cache.bodies(
            path, headers | ({"X-Magento-Cache-Id": magento.context(DEFAULT_HOST, group)} if group else {})
        )

    guest, wholesale, path = {"shop.test guest"}, {"shop.test wholesale"}, fresh("/graphql")
    assert [ask(path, "anna", "wholesale"), ask(path, "ben", "wholesale"), ask(path)] == [wholesale, wholesale, guest]
    assert len(site.fetches(path)) == 2
    assert [ask(path, None, "wholesale"), ask(path, "anna")] == [guest, wholesale]
    path = fresh("/graphql")
    assert [ask(path, "anna", "guest"), ask(path, "ended", "guest")] == [wholesale, guest]
    assert [ask(path, "ended", "wholesale"), ask(path, "anna", "wholesale")] == [guest, wholesale]
    headers = {"Host": DEFAULT_HOST, "Authorization": "Bearer anna", "X-Magento-Cache-Id": "a" * 64}
    assert cache.get(path, headers, method="POST").text == "shop.test wholesale"


def test_a_day_of_shopping_shows_no_wrong_page(cache, site):
    ratio, best = go_shopping(cache, site, 1000, 30)
    assert ratio > best - 0.05


def test_shopwares_guests_share_pages_and_its_customers_are_passed(cache, site):
    def shopware(seen):
        is_customer = "session-=anna" in (seen.headers["Cookie"] or "")
        offered = ["session-=offered", "sw-cache-hash=" + ("1" * 32 if is_customer else "deleted"), "sw-states=deleted"]
        headers = {"Cache-Control": "public, s-maxage=7200", "xkey": "page", "Set-Cookie": offered}
        return Page("anna" if is_customer else "guest", headers)

    site.pages[path := fresh()] = shopware
    visits = {
        "session-=anna": "anna",
        "session-=a": "guest",
        "session-=b": "guest",
        "session-=anna; sw-cache-hash=1": "anna",
    }
    for cookie, page in visits.items():
        assert cache.bodies(path, {"Host": "shopware.test", "Cookie": cookie}) == {page}
    site.pages[path := fresh()] = shopware
    for pod in cache.pods:
        assert not pod.get(path, {"Host": "shopware.test", "Cookie": f"session-={pod.name}"}).headers["Set-Cookie"]
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize(("directives", "fetches"), [("public, max-age=60", 1), ("max-age=60", 4)])
def test_a_rule_of_the_users_own(cache, site, directives, fetches):
    headers = {"Cache-Control": directives, "X-Plan": "plan-abcdefgh", "Vary": "Cookie, Authorization"}
    site.pages[path := fresh()] = Page("paid", headers)
    for name in ("anna", "ben"):
        sent = {"Host": "own.test", "X-Plan": "plan-abcdefgh", "Cookie": f"login={name}", "Authorization": name}
        assert cache.bodies(path, sent) == {"paid"}
    assert len(site.fetches(path)) == fetches
    assert [site.fetches(path)[0].headers[name] for name in ("Cookie", "Authorization")] == ["login=anna", "anna"]


def test_a_hashed_asset_is_found_on_whichever_endpoint_has_it(cache, many):
    many.pages["*"] = lambda seen: Page(status=200 if seen.path.endswith(seen.endpoint) else 404)
    for name in [*many.servers] * 4:
        assert cache.get(f"{fresh('/_next/static')}/{name}", {"Host": "next.test"}).status == 200
    for prefix, most in (("/_next/static", 6), ("/page", 1)):
        assert cache.get(path := fresh(prefix), {"Host": "next.test"}).status == 404
        assert len(many.fetches(path)) == most
