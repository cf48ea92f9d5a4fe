"""From recorded fetches to causes and remedies, with no Varnish. The remedies' own tests run on a real one."""

import subprocess
from dataclasses import replace

import pytest
import yaml
from _shellac.diagnostics.advice import Fetch, Watch, advise, read_fetch
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl.sessions import looks_like_a_session

from tests.support.cluster import cache_manifest

SPEC = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}]}
MISS = Fetch(
    "web-0", "203.0.113.1", "miss", (), frozenset(), "", 0, 0.1, 200, 3600, False, "cache-control",
    "key", "GET", "www.example.com", "/news/a", "max-age=3600", (), "", "text/html", 5000,
)  # fmt: skip
COOKIE = {"forward": "bypass; detail=cookie"}


def repeated(count=20, **changes):
    """A value that is a function gets the fetch's number."""
    fields = ({name: value(n) if callable(value) else value for name, value in changes.items()} for n in range(count))
    return [replace(MISS, time=number, **each) for number, each in enumerate(fields)]


def crawled(agent):
    return repeated(200, url=lambda n: f"/b/{n}", key=str, client=lambda n: f"198.51.100.{n % 30}", user_agent=agent)


def advice(fetches, spec=None, **watched):
    running = build_config(check(cache_manifest("web", "default", SPEC | (spec or {}))))["spec"]
    watch = Watch(60, {"miss": len(fetches)}, len(fetches), fetches)
    return advise("web", running | {"resources": {"limits": {"memory": "1Gi"}}}, replace(watch, **watched))


def causes(report):
    return [(each["cause"], each["subject"], bool(each["spec"])) for each in report["findings"]]


CASES = {
    "cookies of scripts": (repeated(**COOKIE, cookies=("_ga", "_gid")), {}, ("cookie", "_ga", True)),
    "an unknown cookie": (repeated(**COOKIE, cookies=("_ga", "theme")), {}, ("cookie", "theme", True)),
    "a session": (repeated(**COOKIE, cookies=("_ga", "laravel_session")), {}, ("session", "laravel_session", False)),
    "a wildcard as a name": (repeated(**COOKIE, cookies=("a*",)), {}, ("cookie", "a*", False)),
    "tracking": (repeated(url=lambda n: f"/a?fbclid={n}", key=str), {}, ("parameter", "fbclid", True)),
    "a cache buster": (repeated(url=lambda n: f"/a?id=1&_={n}", key=str), {}, ("parameter", "_", True)),
    "an identity": (repeated(forward="bypass; detail=identity", identity="X-Key"), {}, ("identity", "X-Key", False)),
    "a page that is known to be private": (
        repeated(forward="bypass; detail=uncacheable", directives="no-store"),
        {},
        ("private", "no-store", False),
    ),
    "Set-Cookie": (repeated(set_cookie="visits"), {}, ("set-cookie", "visits", True)),
    "a session's Set-Cookie": (repeated(set_cookie="JSESSIONID"), {}, ("set-cookie", "JSESSIONID", False)),
    "Vary": (repeated(vary=("User-Agent",)), {}, ("vary", "User-Agent", True)),
    "Vary by user": (repeated(vary=("X-User-Id",)), {}, ("vary", "X-User-Id", False)),
    "a short lifetime": (repeated(ttl=1), {}, ("short-lifetime", "/news/", True)),
    "no lifetime": (repeated(ttl=0, lifetime="default", url="/a"), {}, ("no-lifetime", "/", True)),
    "private": (repeated(directives="private", ttl=0, set_cookie="a"), {}, ("private", "private", False)),
    "errors": (repeated(status=500, ttl=-1), {}, ("status", "500", False)),
    "eviction": (repeated(), {"evictions": 9}, ("eviction", "", True)),
    "purges": (repeated(), {"invalidations": 9}, ("purges", "", True)),
    "no sharding": (repeated(4, pod=str), {}, ("unsharded", "", True)),
    "a crawler": (repeated(200, url=lambda n: f"/a/{n}", key=str), {}, ("client", "203.0.113.1", True)),
    "a language's cookie": (
        repeated(**COOKIE, cookies=("_ga", "django_language")),
        {},
        ("cookie", "django_language", False),
    ),
    "single sign-on": (repeated(**COOKIE, cookies=("_pomerium",)), {}, ("session", "_pomerium", False)),
    "a session like a script's": (
        repeated(**COOKIE, cookies=("_game_session",)),
        {},
        ("session", "_game_session", False),
    ),
    "a language's Set-Cookie": (repeated(set_cookie="locale"), {}, ("set-cookie", "locale", False)),
    "Vary by language": (repeated(vary=("Accept-Language",)), {}, ("vary", "Accept-Language", False)),
    "a crawler with many addresses": (crawled("Mozilla/5.0 (compatible; GPTBot/1.2)"), {}, ("crawler", "ai", True)),
    "one that is in no list": (crawled("Mozilla/5.0 (Zzqbot/1.0)"), {}, ("robot", "Zzqbot", True)),
    "forms": (repeated(forward="method", method="POST"), {}, ("pass", "method", False)),
}


@pytest.mark.parametrize(("fetches", "watched", "expected"), CASES.values(), ids=list(CASES))
def test_a_cause_is_found(fetches, watched, expected):
    assert causes(advice(fetches, **watched)) == [expected]


@pytest.mark.parametrize(
    "fetches",
    [
        [],
        repeated(url=lambda n: f"/a/{n}", key=str),
        repeated(url=lambda n: f"/a?page={n}", key=str),
        repeated(url=lambda n: f"/a?colour={n}", key=str, length=lambda n: 1000 * n),
        repeated(url=lambda n: f"/a?access_token={n}", key=str),
        repeated(200, url=lambda n: f"/a/{n}", key=str, client=lambda n: f"203.0.113.{n % 5}"),
    ],
    ids=["no fetch", "a cold cache", "pages", "pages that differ", "a credential", "many clients"],
)
def test_where_nothing_is_wrong_nothing_is_advised(fetches):
    assert (causes(advice(fetches)), advice(fetches)["spec"]) == ([], None) and advice(fetches)["block"] == ""


def test_every_remedy_is_valid_and_its_test_passes_only_with_it(tmp_path):
    def run(spec, test):
        (tmp_path / "cache.yaml").write_text(yaml.safe_dump_all([cache_manifest("web", "default", SPEC | spec), test]))
        return subprocess.run(["shellac", "test", tmp_path], capture_output=True, text=True, check=False).stdout

    reports = [advice(fetches, **watched) for fetches, watched, expected in CASES.values() if expected[2]]
    findings = [report["findings"][0] for report in reports]
    tests = [test for finding in findings if finding["cache_test"] for test in finding["cache_test"]["tests"]]
    whole = findings[0]["cache_test"] | {"tests": tests}
    # The rule that removes User-Agent comes last, since others go by that.
    rules = [rule for finding in findings for rule in finding["spec"].get("rules", ())]
    spec = {"rules": sorted(rules, key=lambda rule: "requestHeaders" in rule)}
    spec |= {key: value for finding in findings for key, value in finding["spec"].items() if key != "rules"}
    assert f"0 passed, {len(tests)} failed" in run({}, whole)
    assert f"{len(tests)} passed, 0 failed" in (output := run(spec, whole)), output


def test_the_block_is_safe_to_paste_unread():
    shop = {"host": "Shop.example:443", **COOKIE}
    fetches = repeated(**shop, cookies=("_ga",)) + repeated(**shop, cookies=("theme", "django_language"), url="/t")
    fetches += repeated(url=lambda n: f"/a?gclid={n}", key=str) + repeated(
        url="/slow/a", ttl=1, vary=("Accept-Language",)
    )
    fetches += repeated(1, **COOKIE, host="made-up.example", cookies=("_ga",))
    fetches += repeated(**COOKIE, host='"\x85x: y', url="/u", cookies=("odd",))
    fetches += repeated(**shop, url="/v", cookies=("theme", "_gid"))
    report = advice(fetches)
    safe = [
        {"match": {"host": "shop.example"}, "ignoreCookies": ["_ga"]},
        {"match": {"host": "www.example.com"}, "ignoreQueryParameters": ["gclid"]},
    ]
    assert yaml.safe_load(report["block"]) == {"spec": report["spec"]}
    assert sorted(report["spec"]["rules"], key=str) == safe
    everything = yaml.safe_load(report["block"].replace(" # ", " "))["spec"]
    assert not check(cache_manifest("web", "default", SPEC | everything)).problems
    assert {key for rule in everything["rules"][2:] for key in rule} == {"match", "ignoreCookies", "ttl"}
    assert all(rule["match"]["host"] for rule in everything["rules"])
    assert "language" not in str(everything).lower() and "## The cookies" in report["block"]


def test_the_costliest_kinds_of_url():
    fetches = repeated(url=lambda n: f"/index.php?title=P{n}&oldid={n}", seconds=1)
    fetches += repeated(url=lambda n: f"/Special:Log/{n}", seconds=0.5) + repeated(url=lambda n: f"/wiki/P{n}")
    kinds = [each["url"].removeprefix("www.example.com") for each in advice(fetches)["costliest_kinds"]]
    assert kinds == ["/index.php?oldid&title", "/Special:*", "/wiki/*"]


def test_causes_of_the_same_requests_are_all_found_and_ranked_by_time():
    stacked = repeated(**COOKIE, cookies=("_ga",), url=lambda n: f"/a?utm_id={n}", set_cookie="seen", seconds=0.1)
    report = advice(stacked + repeated(5, url="/slow/a", ttl=0, seconds=2))
    assert [each["cause"] for each in report["findings"]] == ["short-lifetime", "cookie", "set-cookie", "parameter"]
    assert [each["share"] for each in report["findings"]] == [0.8333, 0.1667, 0.1667, 0.1667]
    assert (report["findings"][1]["likely_gain"], len(report["findings"][1]["also_needs"])) == (0.76, 2)
    assert (report["likely_hit_ratio"], report["costliest_urls"][0]["url"]) == (0.92, "www.example.com/slow/a")


def test_a_sample_says_so_and_is_scaled_up():
    fetches = repeated(set_cookie="a")
    running = build_config(check(cache_manifest("web", "default", SPEC)))["spec"]
    report = advise("web", running, Watch(60, {"miss": 2000, "hit": 2000}, 2000, fetches))
    assert (report["sampled"], report["findings"][0]["fetches"], report["findings"][0]["likely_gain"]) == (
        True,
        2000,
        0.475,
    )


def test_no_credential_in_a_url_is_shown():
    url = "/reset/0123456789abcdef0123456789abcdef/x;jsessionid=s3cret?key=s3cret&s3cret"
    report = advice(repeated(url=url, set_cookie="a"))
    assert report["findings"][0]["examples"] == ["www.example.com/reset/.../x...?key=...&..."]
    assert "s3cret" not in str(report) and "0123456789" not in str(report)


def test_own_vcl_gets_the_cause_and_no_rule():
    spec = {"vcl": {"fullOverride": 'vcl 4.1; include "shellac.vcl";'}}
    assert causes(advice(repeated(set_cookie="a"), spec)) == [("set-cookie", "a", False)]


def test_a_spoilt_record_is_left_out():
    assert read_fetch("web-0", "1|forged") is None


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "PHPSESSID connect.sid __ac auth_token remember_me JWT csrftoken wordpress_logged_in_1 uid __Host-a *",
            True,
        ),
        ("_ga _ga_ABC _gid _hjSession_1 consent theme sidebar currency pll_language wordpress_test_cookie", False),
    ],
)
def test_what_looks_like_a_session(names, expected):
    assert [name for name in names.split() if looks_like_a_session(name) != expected] == []
