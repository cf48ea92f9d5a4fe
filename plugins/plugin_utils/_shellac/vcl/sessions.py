"""Which cookies look as if they told one user from another. No page may be shared on the strength of such a cookie."""

import re

# Analytics count "sessions" too, but no origin reads their cookies.
_OF_BROWSER_SCRIPTS = re.compile(r"_(?:ga|gid|gat|gcl|fbp|fbc|hj|pk_|uet|clck|clsk|_utm|_hs)")
_SESSION_LIKE = (
    r"(?i)sess|sid(?![a-z])|auth|token|jwt|log(?:ged|in|on)|user(?!.agent)|member|account|customer|remember|identity|secur"
    r"|[cx]srf|saml|oidc|sso|cart|basket|pass|secret|key|admin|^__(?:ac|host-)|^_zopeid|^wordpress_(?!test)|(?<![a-z])u?id$"
)


def is_set_by_scripts(name: str) -> bool:
    return bool(_OF_BROWSER_SCRIPTS.match(name))


def looks_like_a_session(name: str) -> bool:
    """`name` may have wildcards."""
    return not is_set_by_scripts(name) and (not name.strip("*") or bool(re.search(_SESSION_LIKE, name)))
