"""Where a redirect leads, and which of several answers counts."""

import pytest

from tests.support.local_cache import LocalCache

REDIRECTS = {
    "/a": {"path": "//new page", "status": 308},
    "/b": {"path": "/new?own=1#top"},
    "/c": {"path": "/new#top", "host": "other.test"},
    "/d": {"scheme": "https"},
    "/e/": {"pathPrefix": "/"},
}


@pytest.fixture(scope="module")
def cache(site):
    rules = [{"match": {"pathPrefix": prefix}, "redirect": to} for prefix, to in REDIRECTS.items()]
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
        ("/f", "http", 451, None),
    ],
)
def test_the_first_answer_counts(cache, target, scheme, status, location):
    response = cache.get(target, {"Host": "site.test:8080", "X-Forwarded-Proto": scheme})
    assert (response.status, response.headers["Location"]) == (status, location)
