"""What an object has missed, given the stamp at which its fetch began."""

import pytest
from _shellac.invalidation.keys import normal_url
from shellac.agent.invalidation.history import KEPT_BANS, KEPT_KEYS, History, Missed

HEADERS = {"x-url": "/news/caf\xe9", "x-host": "a.example"}
GONE = Missed(removal=True)


def missed(hard=(), soft=(), bans=(), headers=HEADERS):
    history = History()
    history.add(["own"], ["own"], ["obj.status != 0"])
    start = history.stamp()
    history.add(hard, soft, bans)
    return history.since(start, ["own", "tag"], headers)


def test_only_what_came_after_the_start_and_names_the_object_counts():
    assert missed() == missed(["other"], ["another"]) == Missed()
    assert (missed(["other", "tag"]), missed(soft=["tag"])) == (GONE, Missed(soft_purge=True))


@pytest.mark.parametrize(
    ("ban", "may_match"),
    [
        ("obj.http.x-url ~ ^/news/", True),
        ("obj.http.x-url ~ ^/news/caf.$", True),
        ("obj.http.x-url ~ ^/sport/", False),
        ("obj.http.x-url == /news", False),
        ("obj.http.x-url ~ ^/news/ && obj.http.X-Host == b.example", False),
        ("obj.status == 404 && obj.http.x-url ~ ^/sport/", False),
        ("obj.http.x-url !~ ^/news/", True),
        ("obj.http.x-url ~ ^/(?!news)", True),
        ("obj.http.x-url ~ ^/x{,1}news", True),
        ("obj.http.Section == sport", True),
    ],
)
def test_a_ban_is_ruled_out_only_for_certain(ban, may_match):
    assert missed(bans=[ban]).bans == ((ban,) if may_match else ())
    assert missed(bans=[ban], headers=None) == Missed()


def test_what_is_no_longer_known_counts_as_a_removal():
    history = History()
    start = history.stamp()
    for number in range(KEPT_KEYS // 2):
        history.add([f"key{number}"], (), ())
    assert history.since(start, ["own"], HEADERS) == Missed()
    history.add([f"more{number}" for number in range(KEPT_KEYS)], (), ())
    middle = history.stamp()
    history.add([f"most{number}" for number in range(KEPT_KEYS)], (), ())
    assert [history.since(stamp, ["own"], HEADERS) for stamp in (start, middle, "#other-1")] == [GONE, Missed(), GONE]
    history.add((), (), ["obj.http.x-url == /"] * (KEPT_BANS + 1))
    assert history.since(middle, ["own"], HEADERS) == GONE
    before = history.stamp()
    history.add_unknown()
    assert [history.since(stamp, ["own"], HEADERS) for stamp in (before, history.stamp())] == [GONE, Missed()]
    assert missed(bans=[f"obj.status == {number}" for number in range(9)]) == GONE


@pytest.mark.parametrize(
    ("url", "normal"),
    [
        ("/%7euser/%41", "/~user/A"),
        ("/a%2fb%3f?c=%26%2c,", "/a%2Fb%3F?c=%26%2C%2C"),
        ("/%2541 %", "/%2541%20%"),
        ("/a/./b/../c/%2e%2e/d/..?e=/../", "/a/?e=/../"),
        ("/../a/..b/.c", "/a/..b/.c"),
    ],
)
def test_the_normal_spelling_of_a_url(url, normal):
    assert normal_url(url) == normal
