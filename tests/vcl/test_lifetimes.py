"""A page is shared only on someone's word."""

import pytest

from tests.support.local_cache import LocalCache, fresh
from tests.support.sites import Page

SPEC = {
    "rules": [
        {"match": {"pathPrefix": "/default"}, "defaultTtl": "10m"},
        {"match": {"pathPrefix": "/forced"}, "ttl": "20m"},
        *({"match": {"pathPrefix": f"/{name}"}, "preset": name} for name in ("wordpress", "drupal", "plone", "api")),
    ],
    "vcl": {
        "snippets": {
            "vclBackendResponse": """
                if (bereq.url ~ "^/snippet") { set beresp.ttl = 30m; }
                if (bereq.url ~ "^/graced") { set beresp.grace = 1h; return (deliver); }
            """
        }
    },
}


@pytest.fixture(scope="module")
def cache(site):
    with LocalCache(SPEC, site) as running:
        yield running


def lifetime(cache, site, prefix, content_type, status=200, **headers):
    """To the nearest minute, and 0 if the next visitor gets a new page."""
    site.pages[path := fresh(prefix)] = Page(
        "", {"Cache-Control": None, "Content-Type": content_type} | headers, status
    )
    first, second = cache.get(path), cache.get(path)
    assert first.status == second.status == status
    return round(cache.held(path)[0] / 60) if len(site.fetches(path)) == 1 else 0


@pytest.mark.parametrize(
    ("prefix", "content_type", "status", "minutes"),
    [
        *(("/page", kind, 200, 0) for kind in ("text/html", "application/json", "text/plain", "application/pdf", None)),
        *(("/page", "text/html", status, 0) for status in (204, 301, 404, 410)),
        ("/page", "image/png", 404, 0),
        *(
            ("/page", kind, 200, 2)
            for kind in ("text/css", "Text/JavaScript; charset=utf-8", "application/javascript", "image/svg+xml")
        ),
        *(("/page", kind, 200, 2) for kind in ("font/woff2", "application/font-woff", "video/mp4", "application/wasm")),
        ("/default", "text/html", 200, 10),
        ("/default", "text/css", 200, 10),
        ("/forced", "application/json", 404, 20),
        ("/snippet", "text/html", 200, 30),
        ("/graced", "text/html", 200, 0),
        ("/wordpress", "text/html", 200, 2),
        ("/wordpress", "application/rss+xml", 200, 2),
        ("/wordpress", "text/html", 301, 2),
        ("/wordpress", "text/html", 404, 0),
        ("/wordpress", "application/json", 200, 0),
        ("/drupal", "text/html", 200, 0),
        ("/plone", "text/html", 200, 0),
        ("/api", "image/png", 200, 0),
    ],
)
def test_a_response_with_no_lifetime(cache, site, prefix, content_type, status, minutes):
    assert lifetime(cache, site, prefix, content_type, status) == minutes


@pytest.mark.parametrize("headers", [{"Cache-Control": "public"}, {"Age": "30"}, {"ETag": '"1"'}], ids=str)
@pytest.mark.parametrize("prefix", ["/page", "/graced"])
def test_what_is_no_lifetime(cache, site, prefix, headers):
    assert lifetime(cache, site, prefix, "text/html", **headers) == 0


@pytest.mark.parametrize(
    ("headers", "minutes"),
    [
        *(
            ({"Cache-Control": "max-age=600", "Age": age}, 10)
            for age in ("abc", "-7200", "7200.0", "0, 7200", ["0", "7200"])
        ),
        *(({"Cache-Control": "max-age=600", "Age": age}, 0) for age in ("7200, 0", ["7200", "0"])),
        ({"Cache-Control": "max-age=600", "Age": "300, 0"}, 5),
        *(
            ({"Expires": date}, 0)
            for date in ("0", "never", "Thu, 18 Aug 2050 02:01:18 UTC", "Thu 18 Aug 2050 02:01:18 GMT")
        ),
        ({"Cache-Control": "max-age=600", "Expires": "0"}, 10),
    ],
    ids=str,
)
def test_age_and_expires_are_read_as_rfc_9111_says(cache, site, headers, minutes):
    assert lifetime(cache, site, "/page", "text/css", **headers) == minutes


def test_cache_status_says_so(cache, site):
    site.pages[path := fresh()] = Page("", {"Cache-Control": None})
    assert cache.get(path).headers["Cache-Status"] == "Shellac; fwd=uri-miss; detail=no-lifetime"


@pytest.mark.parametrize(
    ("given", "minutes"),
    [
        ({"varnishParameters": {"default_ttl": "120"}}, 2),
        ({"varnishArgs": ["-t", "1h"]}, 60),
        ({"varnishParameters": {"default_ttl": "0"}, "preset": "wordpress"}, 0),
    ],
)
def test_the_users_own_default_ttl_is_for_every_type(site, given, minutes):
    with LocalCache(given, site) as cache:
        assert [lifetime(cache, site, "/page", kind) for kind in ("text/html", "text/css")] == [minutes] * 2
        assert lifetime(cache, site, "/page", "text/html", 500) == 0
