"""Magento 2.

Magento gives guests a session too, and shows them the same catalogue as everybody. So a guest gets stored pages. A
page that is not stored may be one of the guest's own, under a path that an extension added: it is passed, with the
cookies. `X-Magento-Vary` marks a customer, or another currency or store, and those are never cached.
"""

from .application import Application

_REMEMBER_SESSION = r"""if (req.http.Cookie ~ "(?:^|;)\s*PHPSESSID=" && req.url !~ "^/(?:pub/)?(?:media|static)/") {
    var.set("preset.session", "true");
}
"""

_MISS = """\
# A guest's request that finds no stored page goes to Magento as it came.
if (var.get("preset.session")) {
    return (pass);
}
"""

_RESPONSE = """\
# Magento does not announce its ESI tags.
if (beresp.http.Content-Type ~ "^text/html") {
    set beresp.do_esi = true;
}
# It offers a new session with every page, also with those that it marks for the cache.
if (!bereq.uncacheable && beresp.http.X-Magento-Tags && beresp.http.Cache-Control ~ "public") {
    std.collect(beresp.http.Set-Cookie);
    if (beresp.http.Set-Cookie ~ "X-Magento-Vary=") {
        set beresp.uncacheable = true;
    }
    unset beresp.http.Set-Cookie;
}
"""

_DELIVER = """\
# A page's day of max-age is meant for this cache, which can be purged. A browser's cannot.
if ((resp.http.Cache-Control ~ "public" || var.get("shellac.private") && !obj.uncacheable) &&
    req.url !~ "^/(?:pub/)?(?:media|static)/") {
    set resp.http.Cache-Control = "no-cache, must-revalidate, max-age=0";
    unset resp.http.Expires;
}
"""

APPLICATION = Application(
    profile="magento",
    session_cookies=("X-Magento-Vary", "admin", "persistent_shopping_cart", "store"),
    private_paths=(
        r"^(?:/index\.php)?(?:/\w+)?"  # a store's code
        r"/(?:admin|customer|checkout|multishipping|wishlist|sales|paypal|newsletter|rest|soap"
        r"|catalog/product_compare|health_check\.php)(?:/|$)"
    ),
    static_paths=r"^/(?:pub/)?(?:media|static)/",
    snippets={
        "vclReqCookie": _REMEMBER_SESSION,
        "vclMiss": _MISS,
        "vclBackendResponse": _RESPONSE,
        "vclDeliver": _DELIVER,
    },
    esi=True,
    varied_headers={"/graphql": ("Store", "Content-Currency")},
)
