"""What the shops' presets share."""

from typing import Any

# A shop offers a session with every page, also with those that it marks for the cache.
DROP_OFFERS = """\
if (!bereq.uncacheable && !beresp.uncacheable && beresp.http.{tags} && beresp.http.Cache-Control ~ "public") {{
    unset beresp.http.Set-Cookie;
}} elsif (var.get("shellac.carried")) {{  # Its own pages have tags. Another may be made for this session.
    set beresp.uncacheable = true;
}}
"""


def context(*session_cookies: str, authorization: bool = False, **carrier: str) -> dict[str, Any]:
    """A rule's varyByContext, with its defaults. A salted SHA-256 cannot be guessed."""
    return {"regex": "[0-9a-f]{64}", **carrier, "sessionCookies": list(session_cookies), "authorization": authorization}
