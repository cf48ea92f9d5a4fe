"""Plone, Classic or with Volto. Its views can follow any object's path, so they are matched anywhere in the URL."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .. import quoting
from ..matching import IS_HTTPS
from .application import Application

_HASH = """\
# The REST API answers at the page's own URL, but only if Accept names nothing else.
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

# It changes only the request to Zope, so rules, the hash and purges go by the public URL.
_VIRTUAL_HOST = r"""# spec.plone: the URL tells Zope the site, and the scheme and host of its links.
if (bereq.url ~ "^/(?!VirtualHostBase/)"{to_zope}) {{
    var.set("shellac.scheme", "http");
    if (bereq.http.X-Forwarded-Proto ~ {is_https}) {{
        var.set("shellac.scheme", "https");
    }}
    # What is no host must not become a part of the path. Volto's prefix goes ahead of the root, to stay out of links.
    set bereq.url = "/VirtualHostBase/" + var.get("shellac.scheme") + "/" +
        regsub(bereq.http.Host, "^(?![\w\[][\w.:\]-]*$).*$", "localhost") + {site} +
        regsub(bereq.url, "^((?:/\+\+api\+\+(?=[/?]|$))?)", "\1/VirtualHostRoot");
}}
"""

APPLICATION = Application(
    profile="plone",
    # Plone's login, Volto's login, Zope's session, a message for the next page, and the clipboard.
    session_cookies=("__ac*", "auth_token", "_ZopeId", "statusmessages", "__cp"),
    private_paths=(
        r"/(?:@@|@)?(?:login|login_form|login-help|failsafe_login|require_login|logout|logged_out|register"
        r"|passwordreset|mail_password_form|acl_users|manage|manage_\w+|authenticator)(?:/|$)"
    ),
    # Files and images are content, which can be private. These are the theme's, the add-ons' and Volto's.
    static_paths=r"/\+\+(?:resource|plone|theme|webresource|unique)\+\+[^@]*\.(?:css|m?js|map|png|jpe?g|gif|svg|ico|woff2?|ttf)$"
    r"|^/static/(?:css|js|media)/",
    language_cookies=("I18N_LANGUAGE",),
    snippets={"vclHash": _HASH, "vclBackendResponse": _RESPONSE},
    esi=True,
)


def with_site(site: str, backends: Sequence[str] = ()) -> Application:
    path = "/" + site.strip("/")
    to_zope = ""
    if backends:
        # Some directors hand out one of their servers, which is named after them.
        names = quoting.pattern(f"^{quoting.names(backends, '')}(?:_[0-9a-f_]+_[0-9]+)?$")
        to_zope = f' && "" + bereq.backend ~ {names}'
    code = _VIRTUAL_HOST.format(site=quoting.string(path), to_zope=to_zope, is_https=IS_HTTPS)
    rewrites = {hook: APPLICATION.snippets.get(hook, "") + code for hook in ("vclBackendFetch", "vclPipe")}
    return replace(APPLICATION, snippets={**APPLICATION.snippets, **rewrites}, origin_prefix=path)
