"""Plone, Classic or with Volto. Its views can follow any object's path, so they are matched anywhere in the URL."""

from .application import SITE_SNIPPETS, Application

_HASH = """\
# The REST API answers at the page's own URL.
if (req.http.Accept ~ "application/json") {
    hash_data("json");
}
"""

APPLICATION = Application(
    profile="plone",
    # Plone's login, Volto's login, Zope's session, a message for the next page, and the clipboard.
    session_cookies=("__ac*", "auth_token", "_ZopeId", "statusmessages", "__cp"),
    private_paths=(
        r"/(?:@@|@)?(?:login|login_form|login-help|failsafe_login|require_login|logout|logged_out|register"
        r"|passwordreset|mail_password_form|acl_users|manage|manage_\w+|authenticator)(?:/|$)"
    ),
    snippets=SITE_SNIPPETS | {"vclHash": SITE_SNIPPETS["vclHash"] + _HASH},
    esi=True,
)
