"""The methods that must not reach one pod's VCL from NAME-traffic, since that pod alone would invalidate."""

import re

from .quoting import without_comments, words

_BY_NAME = "PURGE|BAN|INVALIDATE"
_OF_HTTP_AND_WEBDAV = {
    *("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "CONNECT", "QUERY", "PRI"),
    *("PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH", "ACL", "MKCALENDAR"),
}
_COMPARISON = re.compile(r'\breq\.method\s*(?:==|~)\s*"([^"\n]*)"')
_INVALIDATING_WORDS = ("ban", "std.ban", "purge", "purge.hard", "purge.soft", "xkey.purge", "xkey.softpurge")


def method_pattern(users_code: str) -> str:
    """A regular expression: those whose names say so, and those that VCL which invalidates has made up."""
    own: set[str] = set()
    if not {*_INVALIDATING_WORDS, "req.hash_always_miss"}.isdisjoint(words(users_code)):
        compared = " ".join(_COMPARISON.findall(without_comments(users_code)))
        own = set(re.findall(r"[A-Z][A-Z_-]+", compared)) - _OF_HTTP_AND_WEBDAV
    return "|".join([_BY_NAME, *(f"^{name}$" for name in sorted(own) if not re.search(_BY_NAME, name))])
