import contextlib
import json
import re

import h11
import pytest
from _shellac.invalidation.bans import matching
from _shellac.invalidation.dialects import Dialects
from _shellac.invalidation.keys import DOT_SEGMENT, normal_url, url_key
from _shellac.invalidation.model import Refusal, tag_keys, wire_text
from _shellac.invalidation.profiles import TAG_HEADERS
from _shellac.invalidation.request import Request
from _shellac.invalidation.tags import listed_tags
from _shellac.vcl.quoting import pattern
from hypothesis import given, settings
from hypothesis import strategies as st
from shellac.agent.invalidation.http import RequestParser

VISIBLE = st.characters(min_codepoint=0x21, max_codepoint=0x7E)
METHODS = st.sampled_from(["PURGE", "BAN", "PURGEKEYS", "POST", "GET"])
TAGS = st.lists(st.text(VISIBLE.filter(lambda letter: letter != ","), min_size=1, max_size=8), min_size=1, max_size=5)
FRAGMENTS = st.sampled_from(
    [
        b"PURGE / HTTP/1.1",
        b"\r\n",
        b"\r\n\r\n",
        b"\n",
        b"Content-Length: ",
        b"Transfer-Encoding: chunked",
        b"5",
        b"0",
        b":",
        b" ",
    ]
)
WHOLE_REQUESTS = [
    b"PURGE /a HTTP/1.1\r\nHost: b\r\n\r\n",
    b"POST /ban HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello",
    b"POST /ban HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
]
SETTINGS = {"profiles": list(TAG_HEADERS), "hosts": [], "purge": {"soft": False}, "xkey": {"softPurge": False}}
KNOWN_HEADERS = """host xkey x-xkey-purge x-ban-expression x-magento-tags-pattern x-url x-host x-cache-tags cache-tags
x-purge-method x-cache-tags-pattern apiplatform-ban-regex varnish-ban-typo3-pid xkey-softpurge cache-control"""


def parse(data, step):
    parser, requests = RequestParser(), []
    try:
        for start in range(0, len(data), step):
            parser.buffer += data[start : start + step]
            while request := parser.next_request():
                requests.append(request)
    except Refusal as refusal:
        return [*requests, refusal.status]
    return requests


@given(
    METHODS,
    st.text(VISIBLE, min_size=1, max_size=30),
    st.dictionaries(st.from_regex(r"x-[a-z]{1,6}", fullmatch=True), st.text(VISIBLE, max_size=20), max_size=4),
    st.lists(st.binary(min_size=1, max_size=30), max_size=3),
    st.booleans(),
    st.integers(1, 50),
)
def test_what_another_library_writes_is_read_back_however_it_is_split(method, target, headers, chunks, chunked, step):
    body = b"".join(chunks)
    headers |= {"host": "a"} | ({"transfer-encoding": "chunked"} if chunked else {"content-length": str(len(body))})
    events = [h11.Request(method=method, target=target, headers=list(headers.items()))]
    events += [*(h11.Data(chunk) for chunk in chunks), h11.EndOfMessage()]
    data = b"".join(map(h11.Connection(h11.CLIENT).send, events))
    assert parse(data * 2, step) == [Request(method, target, headers, body)] * 2


def test_any_bytes_give_requests_or_a_refusal_and_the_same_however_they_are_split():
    noise = st.lists(FRAGMENTS | st.binary(max_size=4), max_size=12).map(b"".join)

    @settings(max_examples=300)
    @given(
        st.lists(st.sampled_from(WHOLE_REQUESTS), min_size=1, max_size=3), noise, st.integers(0, 90), st.integers(1, 9)
    )
    def holds(requests, inserted, from_the_end, step):
        data = b"".join(requests)
        data = data[: -from_the_end or None] + inserted + data[-from_the_end or len(data) :]
        whole = parse(data, len(data) + 1)
        assert parse(data, step) == whole
        outcomes.append({type(each) for each in whole})

    outcomes = []
    holds()
    assert sum(Request in each for each in outcomes) > len(outcomes) / 2
    assert sum(int in each for each in outcomes) > len(outcomes) / 10


def test_no_request_puts_a_line_break_into_an_instruction():
    text = st.text(st.characters(min_codepoint=0x20, max_codepoint=0xFF), min_size=1)
    paths = st.sampled_from(["/@@purgebyid/a%0d%0ab", "/VirtualHostBase/h/a/VirtualHostRoot"]) | text.map("/".__add__)
    any_header = st.dictionaries(
        st.sampled_from(KNOWN_HEADERS.split()), st.sampled_from(["regex", "tags"]) | text, max_size=2
    )
    ban_header = st.dictionaries(st.sampled_from(["x-host", "x-url", "x-cache-tags"]), text, min_size=1)
    purge_names = st.sampled_from(["xkey", "x-pool", "cache-tags", "x-magento-tags-pattern", "varnish-ban-typo3-pid"])
    purge_header = st.dictionaries(purge_names, text, min_size=1, max_size=1)
    body = st.text(min_size=1).map(
        lambda each: json.dumps({"keys": [each + "\r\n\ud800"], "expression": f"req.url == {each}"}).encode()
    )
    requests = st.one_of(
        st.builds(Request, st.just("PURGE"), paths, st.just({}), st.just(b"")),
        st.builds(Request, st.just("PURGE"), paths, any_header, st.just(b"")),
        st.builds(Request, st.just("BAN"), st.just("/"), ban_header, st.just(b"")),
        st.builds(Request, st.just("PURGE"), st.just("/"), purge_header, st.just(b"")),
        st.builds(Request, st.just("POST"), st.sampled_from(["/ban", "/purge/xkey"]), st.just({}), body),
        st.builds(Request, METHODS, paths, any_header, st.binary(max_size=9)),
    )

    @settings(max_examples=400)
    @given(requests)
    def holds(request):
        with contextlib.suppress(Refusal):
            invalidation = Dialects(SETTINGS, "web", "default").interpret(request)
            reached.append(request)
            keys = [*invalidation.keys, *invalidation.lookalikes, *(url_key(*url) for url in invalidation.urls)]
            assert not re.search(r"[\x00-\x20,]", "".join(keys)) and not re.search(
                r"[\r\n\x00]", "".join(invalidation.bans)
            )
            assert invalidation.everything or "".join(keys + invalidation.bans).encode("latin-1")

    reached = []
    holds()
    assert len(reached) > 200


@pytest.mark.parametrize(
    "build",
    [
        lambda tags: "|".join(f"((^|,){tag}(,|$))" for tag in tags),
        lambda tags: "|".join(rf"(^|\,){tag}($|\,)" for tag in tags),
        lambda tags: f"(^|,)({'|'.join(tags)})(,|$)",
        lambda tags: f"({'|'.join(tags)})(,.+)?$",
    ],
)
@given(TAGS)
def test_listed_tags_are_read_back(build, tags):
    assert listed_tags(build([re.escape(tag) for tag in tags])) == tags


def test_a_pattern_is_only_taken_for_tags_that_it_matches():
    # Mostly plain tags, and now and then a piece that makes the pattern more than a list.
    tag = st.lists(
        st.sampled_from([*"abababab-_", r"\.", r"\*", "|b"] * 3 + [".", "*", r"\d", "("]), min_size=1, max_size=3
    )
    start, end = st.sampled_from(["(^|,)", r"(^|\,)", ""]), st.sampled_from(["(,|$)", r"($|\,)", "(,.+)?$"])
    term = st.builds(str.format, st.sampled_from(["{}{}{}", "{}({}){}"]), start, tag.map("".join), end)

    @given(st.lists(term, min_size=1, max_size=2).map("|".join))
    def holds(regex):
        tags = listed_tags(regex) or ()
        reached.append(bool(tags))
        for each in tags:
            assert re.search(regex, f"x,{each},y")
        assert not tags or not re.search(regex, "x,0,y")

    reached = []
    holds()
    assert 0.5 < sum(reached) / len(reached) < 1


@given(st.text(st.characters(max_codepoint=0x7F), min_size=1))
def test_a_pattern_stays_one_word_and_keeps_its_meaning(text):
    assert re.fullmatch(pattern(re.escape(text))[1:-1], text)
    assert len(matching("x-url", re.escape(text)).split()) == 3


@given(st.lists(st.sampled_from(["/", "/", "/.", "/..", "a", "?"]), max_size=12))
def test_dot_segments_go_as_they_do_in_the_vcl(parts):
    url = expected = "/a" * 12 + "".join(parts)
    while expected != (expected := re.sub(DOT_SEGMENT, r"\1", expected)):
        pass
    assert normal_url(url) == expected


@given(st.lists(st.text()))
def test_keys_hold_no_separator(tags):
    assert not re.search(r"[\x00-\x20,]", "".join(tag_keys(map(wire_text, tags))))
