import contextlib
import re

import h11
import pytest
from _shellac.invalidation.dialects import Dialects, Request
from _shellac.invalidation.order import Refusal, matching, tag_keys, url_key, wire_text
from _shellac.invalidation.profiles import TAG_HEADERS
from _shellac.invalidation.tags import listed_tags
from _shellac.vcl.quoting import pattern
from hypothesis import given, settings
from hypothesis import strategies as st
from shellac.agent.invalidation.http import Parser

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
SETTINGS = {"profiles": list(TAG_HEADERS), "hosts": [], "purge": {"soft": False}, "xkey": {"softPurge": False}}
KNOWN_HEADERS = """host xkey x-xkey-purge x-ban-expression x-magento-tags-pattern x-url x-host x-cache-tags cache-tags
x-purge-method x-cache-tags-pattern apiplatform-ban-regex varnish-ban-typo3-pid xkey-softpurge cache-control"""


def parse(data, step):
    parser, requests = Parser(), []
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


@settings(max_examples=500)
@given(st.lists(FRAGMENTS | st.binary(max_size=4), max_size=25).map(b"".join), st.integers(1, 9))
def test_any_bytes_give_requests_or_a_refusal_and_the_same_however_they_are_split(data, step):
    assert parse(data, step) == parse(data, len(data) + 1)


@settings(max_examples=500)
@given(
    METHODS,
    st.sampled_from(["/", "/ban", "/purge/xkey", "/@@purgebyid/a%0d%0ab", "/VirtualHostBase/h/a/VirtualHostRoot"])
    | st.text(VISIBLE),
    st.dictionaries(
        st.sampled_from(KNOWN_HEADERS.split()),
        st.sampled_from(["regex", "tags", "no-cache"]) | st.text(st.characters(min_codepoint=0x20, max_codepoint=0xFF)),
        max_size=3,
    ),
    st.binary(max_size=9) | st.just(b'{"keys": ["a\\r\\nb\\ud800"], "expression": "a\\n== b"}'),
)
def test_no_request_puts_a_line_break_into_an_instruction(method, target, headers, body):
    with contextlib.suppress(Refusal):
        order = Dialects(SETTINGS, "web", "default").interpret(Request(method, target, headers, body))
        keys = [*order.keys, *(url_key(*url) for url in order.urls)]
        assert not re.search(r"[\x00-\x20,]", "".join(keys)) and not re.search(r"[\r\n\x00]", "".join(order.bans))
        assert "".join(keys + order.bans).encode("latin-1")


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


@given(
    st.lists(st.sampled_from(["(^|,)", "(,|$)", "(", ")", "|", "a", "b", ".", "*", "\\", r"\d"]), max_size=9).map(
        "".join
    )
)
def test_a_pattern_is_only_taken_for_tags_that_it_matches(regex):
    for tag in listed_tags(regex) or ():
        assert re.search(regex, f"x,{tag},y")


@given(st.text(st.characters(max_codepoint=0x7F), min_size=1))
def test_a_pattern_stays_one_word_and_keeps_its_meaning(text):
    assert re.fullmatch(pattern(re.escape(text))[1:-1], text)
    assert len(matching("x-url", re.escape(text)).split()) == 3


@given(st.lists(st.text()))
def test_keys_hold_no_separator(tags):
    assert not re.search(r"[\x00-\x20,]", "".join(tag_keys(map(wire_text, tags))))
