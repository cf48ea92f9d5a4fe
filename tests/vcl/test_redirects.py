"""Where a redirect leads, and which of several answers counts."""

import pytest

from tests.support.local_cache import LocalCache

REDIRECTS = {
    "/a": {"path": "//new page", "status": 308},
    "/b": {"path": "/new?own=1#top"},
    "/c": {"path": "/new#top", "host": "other.test"},
    "/e/": {"pathPrefix": "/"},
    "/g": {"path": "/new?own=1#top", "keepQuery": True},
    "/h": {"path": "/new", "keepQuery": False},
}
OTHERS = [
    ({"pathPrefix": "/d", "scheme": "http"}, {"scheme": "https"}),
    ({"path": "/über uns"}, {"path": "/équipe"}),
    ({"path": "/x;y"}, {"path": "/semicolon"}),
    ({"path": "/p.php", "query": [{"name": "id", "value": "7 ü"}, {"name": "l"}]}, {"path": "/7", "keepQuery": False}),
    ({"pathRegex": r"^/news/(\d+)(?:-(\w+))?$"}, {"path": "/$2/n/$1/$2"}),
    ({"pathRegex": "(?s)^/old(.*)"}, {"path": "/$1"}),
    ({"pathRegex": "(?i)/wiki/(.*)"}, {"path": "/w?title=$1", "host": "other.test"}),
]


@pytest.fixture(scope="module")
def cache(site):
    rules = [{"match": {"pathPrefix": prefix}, "redirect": to} for prefix, to in REDIRECTS.items()]
    rules += [{"match": match, "redirect": to} for match, to in OTHERS]
    with LocalCache({"rules": [*rules, {"deny": 451}, {"deny": 403}]}, site) as running:
        yield running


@pytest.mark.parametrize(
    ("target", "scheme", "status", "location"),
    [
        ("/a?q=1", "http", 308, "/new%20page?q=1"),
        ("/b?q=1", "http", 301, "/new?own=1#top"),
        ("/c?q=1", "http", 301, "http://other.test/new?q=1#top"),
        ("/c", "https", 301, "https://other.test/new#top"),
        ("/d/e?q=1", "http", 301, "https://site.test/d/e?q=1"),
        ("/e//evil.test/?q", "http", 301, "/evil.test/?q"),
        ("/x/../e/a%20b", "http", 301, "/a%20b"),
        ("/f", "http", 451, None),
        ("/g?q=1", "http", 301, "/new?own=1&q=1#top"),
        ("/h?q=1", "http", 301, "/new"),
        ("/%C3%BCber%20uns?q", "http", 301, "/%C3%A9quipe?q"),
        ("/%c3%bcber%20un%73", "http", 301, "/%C3%A9quipe"),
        ("/%C3%BCber%20uns/", "http", 451, None),
        ("/%C3%BCber%20uns%0A", "http", 451, None),
        ("/x;y", "http", 301, "/semicolon"),
        ("/p.php?l=de&x&id=7+%C3%BC", "http", 301, "/7"),
        ("/p.php?id=7+%C3%BC", "http", 451, None),
        ("/p.php?l&id=77+%C3%BC", "http", 451, None),
        ("/news/12-ab?q=1", "http", 301, "/ab/n/12/ab?q=1"),
        ("/n%65ws/%312", "http", 301, "/n/12/"),
        ("/old/a%2Fb+c", "http", 301, "/a%2Fb+c"),
        ("/old//evil.test", "http", 301, "/evil.test"),
        ("/old\\evil.test", "http", 301, "/evil.test"),
        ("/%6fld%09/evil.test", "http", 301, "/%09/evil.test"),
        ("/%6fld%0d%0aA:%20b%3f", "http", 301, "/%0D%0AA%3A%20b%3F"),
        ("/z/WIKI/a&b+c", "https", 301, "https://other.test/w?title=a%26b%2Bc"),
    ],
)
def test_the_first_answer_counts(cache, target, scheme, status, location):
    response = cache.get(target, {"Host": "site.test:8080", "X-Forwarded-Proto": scheme})
    assert (response.status, response.headers["Location"]) == (status, location)
