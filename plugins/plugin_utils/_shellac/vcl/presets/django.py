"""Django. It starts a session only when a view writes to it, so the session's cookie decides."""

from .application import Application

_STATIC = "^/static/"

APPLICATION = Application(
    session_cookies=("sessionid", "__Host-sessionid", "__Secure-sessionid", "messages"),
    language_cookies=("django_language",),
    private_paths=r"^(?:/[a-z]{2}(?:-[a-z]+)?)?/(?:admin|django-admin|accounts)(?:/|$)",
    static_paths=_STATIC,
    # A page with a form sets this cookie again, and so is not stored. Without the old value it would set a new one, and
    # break the forms in the visitor's other tabs.
    more_rules={"the CSRF token": {"unless": {"pathRegex": _STATIC}, "carry": ["csrftoken", "__Host-csrftoken"]}},
)
