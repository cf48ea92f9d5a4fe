"""Plone, Classic or with Volto. Its views can follow any object's path, so they are matched anywhere in the URL."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .. import quoting
from ..matching import IS_HTTPS, spelt_any_way
from ..pools import SERVER_SUFFIX
from .application import Application

_HASH = """\
# The REST API answers at the page's own URL, but only if Accept names nothing else.
std.collect(req.http.Accept);
var.set("shellac.vary", var.get("shellac.vary") + "Accept, ");
if (req.http.Accept ~ "(?i)json") {
    hash_data(req.http.Accept);
}
"""

_RESPONSE = """\
# Plone gives an error as JSON to any client that does not name HTML. A browser must not get that one.
if (beresp.status >= 400 && beresp.http.Content-Type ~ "^application/json" && bereq.http.Accept !~ "(?i)json") {
    set beresp.uncacheable = true;
}
"""

_INDEX = r"""# An ingress has rewritten this URL. Purges name the public one, or Zope's own path.
if (var.get("shellac.url") ~ "^/VirtualHostBase/[^/]+/[^/]+[^?]*/VirtualHostRoot(?:[/?]|$)") {
    var.set("shellac.site", shellac_str.split(var.get("shellac.url"), 3, "/"));
    var.set("shellac.public_url", regsub(regsuball(regsub(var.get("shellac.url"),
        "^[^?]*?((?:/\+\+api\+\+)?)/VirtualHostRoot((?:/_vh_[^/?]*)*)", "\2\1"), "/_vh_", "/"), "^/?", "/"));
    var.set("shellac.path", var.get("shellac.public_url"));
    call shellac_add_url;
    var.set("shellac.path",
        regsub(var.get("shellac.url"), "^(?:/[^/]+){3}([^?]*?)/VirtualHostRoot(?:/_vh_[^/?]*)*", "\1"));
    call shellac_add_url;
}
"""

_INDEX_IN_SITE = """\
# An editor who does not come through the cache makes Zope purge by its own paths.
if (!var.get("shellac.public_url")) {{
    var.set("shellac.path", {site} + var.get("shellac.url"));
    var.set("shellac.site", var.get("shellac.host"));
    call shellac_add_url;
}}
"""

# Zope decodes a path and then resolves "..". It also adds a parameter of the type :method or :action to the path.
_DOTS = r"(?:\.|%2e){2}"
_CLIMBS = (
    rf"(?i)^[^?]*(?:/|%2f){_DOTS}(?:[/?]|%2f|$)"
    rf"|\?(?=.*{_DOTS}).*{spelt_any_way(b':')}(?:{spelt_any_way(b'default_')})?"
    rf"(?:{spelt_any_way(b'method')}|{spelt_any_way(b'action')})"
)
_HOST = r"[\w\[][\w.:\]-]*"

_CONFINE = """\
# spec.plone: nothing outside the site is reached.
if ((bereq.url ~ {climbs} || bereq.url ~ {elsewhere}){to_zope}) {{
    return ({refusal}(404));
}}
"""

# It changes only the request to Zope, so rules, the hash and purges go by the public URL.
_VIRTUAL_HOST = r"""# spec.plone: the URL tells Zope the site, and the scheme and host of its links.
if (bereq.url ~ "^/(?!VirtualHostBase/)"{to_zope}) {{
    var.set("shellac.scheme", "http");
    if (bereq.http.X-Forwarded-Proto ~ {is_https}) {{
        var.set("shellac.scheme", "https");
    }}
    # What is no host must not become a part of the path. Volto's prefix goes ahead of the root, to stay out of links.
    set bereq.url = "/VirtualHostBase/" + var.get("shellac.scheme") + "/" +
        regsub(bereq.http.Host, "^(?!{host}$).*$", "localhost") + {site} +
        regsub(bereq.url, "^((?:/\+\+api\+\+(?=[/?]|$))?)", "\1/VirtualHostRoot");
}}
"""

APPLICATION = Application(
    profile="plone",
    # Plone's login, Volto's login, Zope's session, a message for the next page, and the clipboard.
    session_cookies=("__ac*", "auth_token", "_ZopeId", "statusmessages", "__cp"),
    private_paths=(
        r"/@?@?(?:login(?:_form|-help)?|(?:failsafe|require)_login|log(?:ged_)?out|register"
        r"|passwordreset|mail_password_form|acl_users|manage(?:_\w+)?|authenticator)(?:/|$)"
    ),
    # Files and images are content, which can be private. These are the theme's, the add-ons' and Volto's.
    static_paths=r"/\+\+(?:resource|plone|theme|webresource|unique)\+\+[^@]*\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|woff2?|ttf)$"
    r"|^/static/(?:css|js|media)/",
    language_cookies=("I18N_LANGUAGE",),
    snippets={"vclHash": _HASH, "vclBackendResponse": _RESPONSE, "index": _INDEX},
    esi=True,
)


def with_site(site: str, backends: Sequence[str] = ()) -> Application:
    path = "/" + site.strip("/")
    to_zope = ""
    if backends:
        # Some directors hand out one of their servers, which is named after them.
        names = quoting.pattern(f"^{quoting.names(backends, '')}(?:{SERVER_SUFFIX})?$")
        to_zope = f' && "" + bereq.backend ~ {names}'
    elsewhere = rf"^/VirtualHostBase/(?!https?/{_HOST}{re.escape(path)}(?:[/?]|$))"
    tests = {"climbs": quoting.pattern(_CLIMBS), "elsewhere": quoting.pattern(elsewhere), "to_zope": to_zope}
    rewrite = _VIRTUAL_HOST.format(site=quoting.string(path), to_zope=to_zope, is_https=IS_HTTPS, host=_HOST)
    snippets = {
        **APPLICATION.snippets,
        "vclHash": f"{_HASH}hash_data({quoting.string(path)});\n",
        "vclBackendFetch": _CONFINE.format(refusal="error", **tests) + rewrite,
        "vclPipe": _CONFINE.format(refusal="synth", **tests) + rewrite,
        "index": _INDEX + _INDEX_IN_SITE.format(site=quoting.string(path)),
    }
    return replace(APPLICATION, snippets=snippets, zope_path=path)
