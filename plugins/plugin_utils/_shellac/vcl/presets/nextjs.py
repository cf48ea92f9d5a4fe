"""Next.js. Each site names its own login cookie, and may guard even a static page by it. So unknown cookies pass."""

from .application import SCRIPT_COOKIES, Application

_INDEX = r"""# A purge of a page also takes what the router fetches in its place.
if (var.get("shellac.url") ~ "[?&]_rsc(?:[=&]|$)|^/_next/data/") {
    var.set("shellac.path", regsub(var.get("shellac.url"), "(?<=[?&])_rsc(?:=[^&]*)?&|[?&]_rsc(?:=[^&]*)?$", ""));
    var.set("shellac.path",
        regsub(var.get("shellac.path"), "^/_next/data/[^/]+(?|(/)index|(/[^?]*))\.json(?:\?.*)?$", "\1"));
    var.set("shellac.site", var.get("shellac.host"));
    call shellac_add_url;
}
"""

APPLICATION = Application(
    is_site=False,
    hashed_assets="/_next/static/",
    snippets={"index": _INDEX},
    more_rules={
        "cookies of scripts": {"ignoreCookies": list(SCRIPT_COOKIES)},
        "assets": {"match": {"pathRegex": "^/_next/(?:static/|image$)"}, "ignoreCookies": ["*"]},
        "the language's cookie": {"varyByCookies": ["NEXT_LOCALE"]},
    },
)
