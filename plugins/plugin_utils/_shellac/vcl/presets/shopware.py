"""Shopware 6, for guests. `sw-cache-hash` marks a customer or a cart, and can be guessed, so those are passed."""

from . import shops
from .application import Application

_STATIC = "^/(?:theme|media|thumbnail|bundles)/"

_RESPONSE = """\
if (beresp.http.sw-dynamic-cache-bypass) {
    set beresp.uncacheable = true;
}
"""

APPLICATION = Application(
    profile="shopware",
    session_cookies=("sw-cache-hash", "sw-states"),
    language_cookies=("sw-currency",),
    private_paths=r"^(?:/[\w-]+)?/(?:account|checkout|wishlist|widgets/checkout|admin|api|store-api)(?:/|$)",
    static_paths=_STATIC,
    snippets={"vclBackendResponse": _RESPONSE + shops.DROP_OFFERS.format(tags="xkey")},
    esi=True,
    more_rules={
        "a guest's session": {
            "unless": {"pathRegex": _STATIC},
            "varyByContext": shops.context("session-*", cookie="sw-cache-hash"),
        }
    },
)
