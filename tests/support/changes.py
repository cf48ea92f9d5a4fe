"""A change of each kind of field, with an origin and requests that show which config answered."""

import itertools
import re

from .sites import Page

SHARDED = {"cluster": {"enabled": True}}
_STATIC = {"match": {"pathPrefix": "/static/"}, "ttl": "24h", "ignoreSetCookies": ["*"]}
_ACCOUNT = {"match": {"pathPrefix": "/account"}, "responseHeaders": {"set": {"X-Rule": "account"}}}
_SHOWN = ("Host", "Cookie", "X-Rule", "X-Device")
_serials = itertools.count()


def _rules(*rules):
    return {"rules": list(rules)}


def _snippets(word):
    fetch = f'set bereq.http.X-Rule = bereq.http.X-Rule + " {word}";'
    return {"vcl": {"snippets": {"vclRecv": f'set req.http.X-Rule = "{word}";', "vclBackendFetch": fetch}}}


# The spec before and after. The second backend is named `other`.
CHANGES = {
    "a rule ahead of another": (_rules(_STATIC), _rules(_ACCOUNT, _STATIC)),
    "a pass by the response": ({}, _rules({"match": {"contentType": "application/json"}, "pass": True})),
    "a lifetime": ({}, _rules({"match": {"pathPrefix": "/static/"}, "defaultTtl": "1h", "ignoreSetCookies": ["*"]})),
    "a variant": ({}, _rules({"varyByCookies": ["currency"], "varyByHeaders": ["X-Device"]})),
    "a backend": ({}, _rules({"backend": "other", "requestHeaders": {"set": {"X-Rule": "other"}}})),
    "a preset": ({"preset": "drupal"}, {"preset": "api"}),
    "a Plone site": ({"preset": "plone"}, {"preset": "plone", "plone": {"site": "Plone"}}),
    "snippets": (_snippets("old"), _snippets("new")),
    "ESI": ({}, {"esi": {"enabled": True}}),
    "sharding": ({}, {"cluster": {"enabled": False}} | _rules(_ACCOUNT)),
}


def pages(seen):
    """Each has a serial number, by which a stored page is known."""
    told = [seen.endpoint.partition("-")[0], re.sub("[0-9]+", "", seen.path), *(seen.headers[name] for name in _SHOWN)]
    headers = {"X-Serial": str(next(_serials)), "Surrogate-Control": 'content="ESI/1.0"'}
    if "/account" in seen.path:
        headers |= {"Set-Cookie": "session=1", "Cache-Control": "max-age=0"}
    elif "/static/" in seen.path:
        headers |= {"Set-Cookie": "visit=1", "Cache-Control": None}
    elif "/json" in seen.path:
        headers |= {"Content-Type": "application/json"}
    return Page(f"<p>{told}<esi:remove>no ESI</esi:remove>", headers)


def probes(fresh):
    """The kind, target and headers of each."""
    plain = [(prefix, fresh(prefix), {}) for prefix in ("/account", "/static", "/json", "/public")]
    return [*plain, ("variant", fresh("/public"), {"Cookie": "currency=EUR", "X-Device": "phone"})]


def answer(get, target, headers):
    """What a visitor gets, and whether the next one gets the very same page."""
    first, second = get(target, headers), get(target, headers)
    seen = (first.status, first.text, first.headers["Set-Cookie"], first.headers["X-Rule"])
    return seen, first.headers["X-Serial"] == second.headers["X-Serial"]
