"""With `plone.site`, a rule that protects a path holds for the other paths that Zope has for it."""

import pytest

from tests.support.local_cache import LocalCache, fresh, local_origin

BASE = "/VirtualHostBase/https/site.test:443/Plone"
FORMS = [
    *("{}", "/Plone{}", "/Plone/Plone{}", "/%50lone//{}", "/++api++{}", "/%2b%2bapi%2b%2b{}", "/++api++/Plone{}"),
    *(BASE + rest for rest in ("/VirtualHostRoot{}", "/++api++/VirtualHostRoot{}", "/VirtualHostRoot/_vh_a{}")),
    BASE + "{}/VirtualHostRoot",
]
RULES = [
    {"match": {"pathPrefix": "/intranet"}, "unless": {"pathPrefix": "/intranet/open"}, "deny": 403},
    {"match": {"pathRegex": "^/drafts/"}, "pass": True},
    {"match": {"pathPrefix": "/search"}, "rateLimit": {"requests": 1, "per": "1h"}},
    {"match": {"pathPrefix": "/++api++/@users"}, "deny": 403},
    {"match": {"pathPrefix": "/volto"}, "pass": True, "backend": "volto"},
    {"match": {"pathPrefix": "/++api++"}, "responseHeaders": {"set": {"X-Api": "1"}}},
]
FILLER = [{"match": {"pathPrefix": f"/other/{number}/"}, "deny": 410} for number in range(30)]


@pytest.fixture(scope="module")
def volto():
    with local_origin("volto") as running:
        yield running


@pytest.fixture(scope="module", params=[RULES, RULES + FILLER], ids=["few rules", "behind guards"])
def cache(request, site, volto):
    spec = {"preset": "plone", "plone": {"site": "Plone", "backends": ["app"]}, "rules": request.param}
    with LocalCache(spec, site, volto) as running:
        running.get("/search/first")
        yield running


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_denied_passed_and_limited(cache, form):
    paths = ("/intranet/pay", "/search", "/intranet/open", "/news/intranet")
    assert [cache.get(form.format(path)).status for path in paths] == [403, 429, 200, 200]
    for prefix, is_stored in (("/drafts", False), ("/news", True)):
        cache.get(target := form.format(fresh(prefix)))
        assert cache.get(target).hit == is_stored


def test_a_rule_for_the_api_holds_for_the_api_alone(cache):
    targets = ("/++api++/@users", "/Plone/++api++/@users", f"{BASE}/++api++/VirtualHostRoot/@users", "/@users")
    assert [cache.get(target).status for target in targets] == [403, 403, 403, 200]
    assert [cache.get(target).headers["X-Api"] for target in ("/++api++/news", "/news")] == ["1", None]


def test_another_form_keeps_its_backend(cache, volto):
    for prefix in ("/volto", "/++api++/volto"):
        cache.get(prefix + "/a")
    assert {seen.path for seen in volto.requests} == {"/volto/a"}
