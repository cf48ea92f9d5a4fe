"""Cache-Status, the hit ratio and the records for `shellac advise`, on three sharded pods."""

import itertools
import time
from collections import Counter
from urllib.parse import urlencode

import pytest
from _shellac.contracts.outcomes import costly_identity_headers, hit_ratio
from _shellac.diagnostics.explanation import conclude

from tests.support.insight import advice_on, totals
from tests.support.pods import PodCache
from tests.support.sites import NO_HOLD_DOWN, Page
from tests.support.waiting import wait_until

numbers = itertools.count()
RULES = [
    {"match": {"pathPrefix": "/passed"}, "pass": True},
    {"match": {"pathPrefix": "/denied"}, "deny": 403},
    {"match": {"pathPrefix": "/moved"}, "redirect": {"path": "/"}},
    {"name": "quiet", "match": {"pathPrefix": "/quiet"}, "ignoreCookies": ["_ga"], "defaultTtl": "1h"},
    {"match": {"pathPrefix": "/brief"}, "grace": "0s"},
    {"match": {"pathPrefix": "/office", "clientAddresses": ["203.0.113.0/24"]}, "redirect": {"path": "/ü?x#y"}},
]


@pytest.fixture(scope="module")
def spec(site):
    return {
        "backends": [site.backend()],
        "cluster": {"enabled": True},
        "rules": RULES,
        "esi": {"enabled": True},
    } | NO_HOLD_DOWN


@pytest.fixture(scope="module")
def cache(kube, module_namespace, spec):
    with PodCache(kube, module_namespace, spec, 3) as running:
        yield running


def fresh(prefix="/page"):
    return f"{prefix}/{next(numbers)}"


def statuses(pods, path, **options):
    return [pod.get(path, **options).headers["Cache-Status"].removeprefix("Shellac; ") for pod in pods]


def test_the_hit_ratio_is_the_share_that_reached_no_origin(cache, site):
    fragment, before = fresh(), totals(cache)
    site.pages["/page/esi"] = Page(f'<p><esi:include src="{fragment}"/></p>', {"Surrogate-Control": "content=ESI/1.0"})
    site.pages["/page/gone"] = Page(status=404)
    for path in ["/page/esi", "/page/gone", *(fresh() for _ in range(18))]:
        cache.bodies(path)
        cache.owner(path)
    assert cache.pods[0].api("POST", "/v1/warm", {"urls": ["http://www.example.com/warmed"]}).status == 200
    assert cache.invalidate("PURGE", "/warmed").status == 200

    def assert_counted(**expected):
        def are_counted():
            assert totals(cache) - before == expected
            return True

        wait_until(are_counted, "Varnish's counters", 10)

    assert_counted(hit=40, miss=20)
    assert hit_ratio(totals(cache) - before) == 0.6667
    for pod in cache.pods * 10:
        cache.bodies("/page/esi")
        pod.get("/page/esi", {"Cookie": "a=1"})
        pod.get("/denied")
    assert_counted(hit=130, miss=20, **{"pass": 30}, denied=30)

    def metric(name, **labels):
        return sum(pod.metric(name, **labels) for pod in cache.pods)

    assert metric("vinyl_requests_total") == totals(cache).total()
    assert metric("vinyl_requests_total", status="4xx") == 33
    assert metric("vinyl_origin_duration_seconds_count") == len(site.requests)


@pytest.mark.parametrize("first", ["owner", "non_owner"])
def test_a_hit_on_the_owner_is_a_hit(cache, first):
    path = fresh()
    assert statuses([getattr(cache, first)(path), *cache.pods * 2], path) == ["fwd=uri-miss; stored"] + ["hit"] * 6


@pytest.mark.parametrize(
    ("path", "options", "page", "expected"),
    [
        ("/passed", {}, Page(), "fwd=bypass; detail=rule"),
        ("/page", {"headers": {"Cookie": "a=1"}}, Page(), "fwd=bypass; detail=cookie"),
        ("/page", {"headers": {"Authorization": "a"}}, Page(), "fwd=bypass; detail=authorization"),
        ("/page", {"headers": {"X-API-Key": "a"}}, Page(), "fwd=bypass; detail=identity"),
        ("/page", {"headers": {"Connection": "X-A"}}, Page(), "fwd=bypass; detail=connection"),
        ("/page", {"method": "POST"}, Page(), "fwd=method"),
        ("/page", {}, Page("", {"Set-Cookie": "a=1"}), "fwd=uri-miss; detail=set-cookie"),
        ("/page", {}, Page("", {"Cache-Control": "private"}), "fwd=uri-miss; detail=cache-control"),
        ("/page", {}, Page("", {"Cache-Control": "max-age=0"}), "fwd=uri-miss; detail=no-lifetime"),
        ("/page", {}, Page("", {"Vary": "*"}), "fwd=miss; detail=vary"),
        ("/page", {}, Page(status=500), "fwd=uri-miss; detail=status"),
        ("/denied", {}, Page(), "detail=denied"),
        ("/moved", {}, Page(), "detail=redirect"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_hit_gives_its_reason(cache, site, path, options, page, expected):
    site.pages[path := fresh(path)] = page
    assert statuses(cache.pods, path, **options) == [expected] * 3


def test_an_earlier_caches_entry_stays_ahead(cache, site):
    site.pages[path := fresh()] = Page("", {"Cache-Status": ["Origin; hit", "Shellac; hit"]})
    ours = ["fwd=uri-miss; stored", "hit", "hit", "hit"]
    got = [pod.get(path).headers["Cache-Status"] for pod in (cache.non_owner(path), *cache.pods)]
    assert got == [f"Origin; hit, Shellac; hit, Shellac; {each}" for each in ours]


def test_a_stale_page_and_an_error_say_so(cache, site):
    site.pages[path := fresh("/brief")] = Page("", {"Cache-Control": "max-age=1"})
    cache.bodies(path)
    with site.down():
        for pod in cache.pods:
            wait_until(lambda pod=pod: statuses([pod], path) == ["hit; detail=stale"], "the stale page", 20)
        assert statuses(cache.pods, fresh()) == ["fwd=uri-miss; detail=status"] * 3


def explained(cache, spec, path, **headers):
    query = urlencode(
        [
            ("url", f"http://www.example.com{path}"),
            ("origin", "true"),
            *(("header", f"{name}: {value}") for name, value in headers.items()),
        ]
    )
    answers = [pod.api("GET", f"/v1/explain?{query}").json() for pod in cache.pods]
    found = conclude(answers, cache.config(spec)["spec"], headers, time.time())
    return " ".join([found["summary"], *found["reasons"]])


def test_explain_gives_the_reason_that_held_and_says_when_it_infers(cache, site, spec):
    site.pages[path := fresh()] = Page("", {"Cache-Control": "max-age=0, s-maxage=86400"})
    site.pages[quiet := fresh("/quiet")] = Page("", {"Cache-Control": None})
    for each in (path, quiet):
        cache.bodies(each)
    site.pages[path] = lambda seen: Page("", {"Cache-Control": "private"}, 404 if seen.method == "HEAD" else 200)
    said = explained(cache, spec, path)
    assert "because the origin sent Cache-Control: max-age=0, s-maxage=86400." in said and "inferred" not in said
    said = explained(cache, spec, quiet, Cookie="_ga=1")
    assert 'the rule "quiet" (spec.rules[3]) sets defaultTtl: 1h' in said
    assert 'removed before the lookup, by the rule "quiet" (spec.rules[3]): _ga.' in said
    assert cache.pods[0].api("POST", "/v1/invalidate", {"all": True}).status == 200
    assert "The last purge of everything reached web-0" in explained(cache, spec, quiet)
    assert "the origin sends Cache-Control: private. This is inferred" in explained(cache, spec, path)
    assert "the rule spec.rules[1] denies this request, with 403" in explained(cache, spec, "/denied")
    assert "the rule spec.rules[2] redirects this request to /?a, with 301" in explained(cache, spec, "/moved?a")
    site.pages[large := fresh()] = Page(bytes(40_000_000))
    assert "Not cached: the response is too large" in explained(cache, spec, large)
    site.mark("site-0", ready=False)
    try:
        wait_until(lambda: "the backend app has no usable endpoint" in explained(cache, spec, fresh()), "the cause", 20)
    finally:
        site.mark("site-0")
        wait_until(lambda: cache.bodies(page := fresh()) == {page}, "the endpoint")


def test_explain_takes_a_clients_address(cache):
    query = "url=http://www.example.com/office?a&header=X-Forwarded-For:203.0.113.1"
    answer = cache.pods[0].api("GET", f"/v1/explain?{query}").json()
    assert (answer["status"], answer["location"]) == (301, "/%C3%BC?x#y")


def test_advice_finds_the_planted_causes_and_no_secret(cache, site, spec):
    site.pages |= {
        "/counter": Page("", {"Set-Cookie": "visits=s3cret"}),
        "/news/a": Page("", {"Cache-Control": "max-age=0"}),
        "/agents": Page("", {"Vary": "User-Agent"}),
    }

    def traffic():
        for number, pod in enumerate(cache.pods * 10):
            pod.get("/cookie", {"Cookie": f"_ga=s3cret{number}; consent=s3cret; s3cret"})
            pod.get("/account", {"Cookie": "_ga=1; PHPSESSID=s3cret"})
            pod.get(f"/campaign?token=s3cret&ref={number}")
            pod.get("/agents", {"User-Agent": f"browser {number}"})
            for path in ("/counter", "/news/a", "/purged"):
                pod.get(path)
            pod.invalidate("PURGE", "/purged")

    report = advice_on(cache, spec, traffic)
    assert {(each["cause"], each["subject"]) for each in report["findings"]} == {
        *(("cookie", "consent"), ("session", "PHPSESSID"), ("parameter", "ref"), ("vary", "User-Agent")),
        *(("set-cookie", "visits"), ("short-lifetime", "/news/"), ("purges", "")),
    }
    assert "s3cret" not in str(report) and "PHPSESSID" not in str(report["spec"])


def test_status_advice_and_explain_name_the_header_that_costs_the_hit_ratio(cache, spec):
    def traffic():
        for pod in cache.pods * 40:
            pod.get("/behind-a-cdn", {"x-cdn-secret": "s3cret"})
        cache.get("/behind-a-cdn", {"X-Rare-Token": "s3cret"})

    (finding,) = advice_on(cache, spec, traffic)["findings"]
    assert (finding["title"], finding["spec"]) == ("The header X-Cdn-Secret", None)
    assert "ignoreIdentityHeaders: [X-Cdn-Secret]" in finding["caution"]
    traffics = [pod.api("GET", "/v1/status?counters=true").json()["traffic"] for pod in cache.pods]
    requests = sum((Counter(each["recent"]) for each in traffics), Counter())
    shares = costly_identity_headers(requests, (each["identityHeaders"] for each in traffics))
    assert shares == {"X-Cdn-Secret": pytest.approx(120 / requests.total(), rel=0.05)}
    said = explained(cache, spec, "/behind-a-cdn", **{"X-CDN-Secret": "s3cret"})
    assert "the header X-Cdn-Secret says who the visitor is" in said and "s3cret" not in said


def test_advice_and_explain_know_that_a_page_with_no_lifetime_is_not_stored(cache, site, spec):
    site.pages["/plain/a"] = Page("", {"Cache-Control": None})
    (finding,) = advice_on(cache, spec, lambda: [cache.bodies("/plain/a") for _ in range(3)])["findings"]
    assert finding["spec"] == {
        "rules": [{"match": {"host": "www.example.com", "pathPrefix": "/plain/"}, "defaultTtl": "10m"}]
    }
    assert "Not cached: the origin gives no lifetime" in explained(cache, spec, "/plain/a")


def test_advice_finds_nothing_in_healthy_traffic(cache, spec):
    def traffic():
        for number in range(30):
            cache.bodies(f"/products?id={number}")
            cache.bodies(f"/healthy/{number}")

    report = advice_on(cache, spec, traffic)
    assert (report["findings"], report["spec"], report["recorded"]) == ([], None, 60)


def test_a_setting_adds_the_pods_or_turns_the_header_off(cache, spec):
    path = fresh()
    pod, owner = cache.non_owner(path), cache.owner(path)
    cache.update(spec | {"cacheStatus": {"showPods": True}})
    assert statuses([pod, pod], path) == [
        f'fwd=uri-miss; stored; pod="{pod.name}"; owner="{owner.name}"',
        f'hit; pod="{pod.name}"',
    ]
    cache.update(spec | {"cacheStatus": {"enabled": False}})
    assert {
        each.get(target).headers["Cache-Status"]
        for each in cache.pods
        for target in (path, fresh(), "/denied", "/passed")
    } == {None}
