"""Magento 2.

Magento makes a page for the session's context: the customer's group, the store and the currency. It names that in the
cookie `X-Magento-Vary`, and for GraphQL in the header `X-Magento-Cache-Id`. Guests of the default store have none.
"""

from . import shops
from .application import Application

_STATIC = r"^/(?:pub/)?(?:media|static)/"
_GRAPHQL = {"pathRegex": "/graphql"}
_SESSION = ("PHPSESSID", "form_key")

_RESPONSE = """\
# Magento does not announce its ESI tags.
if (beresp.http.Content-Type ~ "^text/html") {
    set beresp.do_esi = true;
}
"""

_DELIVER = f"""\
# A page's day of max-age is meant for this cache, which can be purged. A browser's cannot.
if ((resp.http.Cache-Control ~ "public" || var.get("shellac.private") && resp.http.Cache-Control !~ "no-store") &&
    req.url !~ "{_STATIC}") {{
    set resp.http.Cache-Control = regsub(resp.http.Cache-Control, "^(?|(private,)|()).*$", "\\1") +
        "no-cache, must-revalidate, max-age=0";
    unset resp.http.Expires;
}}
"""

APPLICATION = Application(
    profile="magento",
    session_cookies=("admin", "persistent_shopping_cart"),
    language_cookies=("store",),
    private_paths=(
        r"^(?:/index\.php)?(?:/\w+)?"  # a store's code
        r"/(?:admin|customer|checkout|multishipping|wishlist|sales|paypal|newsletter|rest|soap"
        r"|catalog/product_compare|health_check\.php)(?:/|$)"
    ),
    static_paths=_STATIC,
    snippets={
        "vclBackendResponse": _RESPONSE + shops.DROP_OFFERS.format(tags="X-Magento-Tags"),
        "vclDeliver": _DELIVER,
    },
    esi=True,
    varied_headers={_GRAPHQL["pathRegex"]: ("Store", "Content-Currency")},
    more_rules={
        "a page's context": {
            "unless": {"pathRegex": f"{_STATIC}|{_GRAPHQL['pathRegex']}"},
            "varyByContext": shops.context(*_SESSION, cookie="X-Magento-Vary"),
        },
        "a query's context": {
            "match": _GRAPHQL,
            "varyByContext": shops.context(*_SESSION, header="X-Magento-Cache-Id", authorization=True),
        },
        "a customer's query with no context": {
            "match": _GRAPHQL | {"cookie": "X-Magento-Vary"},
            "unless": {"header": {"name": "X-Magento-Cache-Id", "regex": "."}},
            "pass": True,
        },
    },
)
