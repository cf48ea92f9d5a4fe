"""No mark of any dialect is ever taken for a plain purge, and a refusal says what to set."""

import itertools
import re

import pytest
from _shellac.invalidation.dialects import FORMS, Dialects
from _shellac.invalidation.model import Refusal
from _shellac.invalidation.profiles import TAG_HEADERS
from _shellac.invalidation.request import Request
from _shellac.vcl.methods import method_pattern
from shellac.agent.invalidation.http import RequestParser
from shellac.agent.invalidation.refusals import RECENT_SECONDS, Refusals

HEADERS = sorted({mark for form in FORMS for mark in form.marks if re.fullmatch(r"[a-z0-9-]+", mark)})
MARKED = [
    *(("/", {name: "obj.status == 404" if "-ban" in name and "typo3" not in name else "4"}) for name in HEADERS),
    *(("/", {name: "a"}) for name in ("x-tags", "cache-tag", "x-ban-url", "x-vc-purge-method", "x-invalidate-pattern")),
    *(("/", {"x-purge-method": manner}) for manner in ("regex", "tags", "page", "ban-regex")),
    *((target, {}) for target in ("/.*", "/a/*", "/a/*/b", "/a?*", "/a/.*/b", "/*.css", "/Plone/@@purgebyid/1")),
]
PROFILE_SETS = [[], *([name] for name in TAG_HEADERS), list(TAG_HEADERS)]


def interpret(profiles, method, target, headers):
    settings = {"profiles": profiles, "hosts": [], "purge": {"soft": False}, "xkey": {"softPurge": False}}
    return Dialects(settings, "web", "shop").interpret(Request(method, target, {"host": "site.test"} | headers))


def on_an_empty_cache(*request):
    if (invalidation := interpret(*request)).unless_found:
        raise invalidation.unless_found
    return invalidation


@pytest.mark.parametrize("target", [target for target, _ in MARKED if "*" in target] + ["/a(.*", "/c.+"])
def test_a_url_that_looks_like_a_pattern_is_purged_whatever_the_profiles(target):
    for profiles in PROFILE_SETS:
        assert [url for _, url in interpret(profiles, "PURGE", target, {}).urls] == [target]


@pytest.mark.parametrize(("target", "headers"), MARKED, ids=str)
def test_a_marked_request_is_understood_or_refused_with_advice_that_works(target, headers):
    for profiles, method in itertools.product(PROFILE_SETS, ("PURGE", "BAN", "PURGEKEYS", "GET")):
        try:
            invalidation = on_an_empty_cache(profiles, method, target, headers)
        except Refusal as refusal:
            reason = refusal.reason
            assert refusal.status == 400
        else:
            assert invalidation.bans or not invalidation.urls
            assert not invalidation.everything or "varnish-ban-all" in headers or target == "/.*"
            continue
        assert "spec.invalidation" in reason or reason == "the pattern is empty"
        if advised := re.search(r"needs the profile ([\w-]+)", reason):
            assert advised[1] not in profiles
            if headers.get("x-purge-method") != "tags":
                on_an_empty_cache([*profiles, advised[1]], method, target, headers)


@pytest.mark.parametrize(
    ("target", "headers"),
    [
        ("/search?q=a*", {}),
        ("/wiki/A*_(algorithm)", {}),
        ("/a", {"x-purge-method": "default"}),
        ("/a", {"x-datadog-tags": "a", "etag": "b", "x-purge-key": "c", "x-ban-token": "d"}),
    ],
)
def test_a_plain_purge_stays_one(target, headers):
    for profiles in PROFILE_SETS:
        assert [url for _, url in interpret(profiles, "PURGE", target, headers).urls] == [target]


@pytest.mark.parametrize(
    ("method", "headers", "reason"),
    [
        ("BAN", {"cache-tags": "node:[0-9]+"}, "a pattern stands where tags belong"),
        ("PURGE", {"xkey": "product-*"}, "a pattern stands where tags belong"),
        ("BAN", {"varnish-ban-typo3-pid": ".*"}, "a pattern stands where tags belong"),
        ("BAN", {"cache-tags": ""}, "no key is given"),
        ("PURGE", {"xkey": "a", "x-magento-tags-pattern": "b"}, "is not a request of any"),
        ("BAN", {"x-magento-tags-pattern": "b"}, "send it as PURGE with the profile magento"),
    ],
)
def test_what_no_profile_reads_in_full_is_refused(method, headers, reason):
    with pytest.raises(Refusal, match=reason):
        on_an_empty_cache(list(TAG_HEADERS), method, "/", headers)


def test_a_fos_ban_says_which_headers_it_ignored():
    sent = {"x-url": "^/a", "x-host": ".*", "user-agent": "GuzzleHttp/7"}
    assert interpret(["fos"], "BAN", "/", sent).notes == []
    (note,) = interpret(["fos"], "BAN", "/", sent | {"x-locale": "de"}).notes
    assert "widened" in note and "x-locale" in note


@pytest.mark.parametrize("length", ["2", "00000000000002", "0" * 5000 + "2"])
def test_a_length_may_have_leading_zeros(length):
    parser = RequestParser()
    parser.buffer += f"POST /ban HTTP/1.1\r\nContent-Length: {length}\r\n\r\n{{}}".encode()
    assert parser.next_request().body == b"{}" and not parser.midway


def test_the_methods_that_invalidate_are_told_from_the_others():
    code = """if (req.method ~ "^(EVICT|PROPFIND)$") { ban("obj.status != 0"); }  # req.method == "OLD" """
    methods = ("URIBAN", "FULLPURGE", "EVICT", "PROPFIND", "POST", "OLD")
    assert [method for method in methods if re.search(method_pattern(code), method)] == list(methods[:3])
    assert not re.search(method_pattern('if (req.method == "EVICT") { return (pass); }'), "EVICT")


def test_recent_causes_stay_the_same_under_a_stream_of_refusals_and_then_expire():
    now = 0
    refusals = Refusals(lambda: now)
    for number in range(100):
        refusals.record(f"cause {number}")
    assert refusals.status() == {
        "count": 100,
        "lastCause": "cause 99",
        "recentCauses": [f"cause {n}" for n in range(5)],
    }
    now = RECENT_SECONDS - 1
    refusals.record("cause 1")
    now += 2
    assert refusals.status()["recentCauses"] == ["cause 1"]
