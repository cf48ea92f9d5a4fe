"""Which cookies look as if they told one user from another. No page may be shared on the strength of such a cookie."""

import re

# Analytics count "sessions" too, but no origin reads their cookies.
_OF_BROWSER_SCRIPTS = re.compile(
    r"(?:_(?:ga|gid|gat|gac|gcl|fbp|fbc|pk|uet[sv]id|clck|clsk)(?:_[-\w.*]*|\*)?|_hj(?:id|[A-Z*][\w*]*)|_uet\*"
    r"|__utm[a-z*]|__hs(?:tc|sc|src|fp|\*))(?<!_session)"
)
_SESSION_LIKE = (
    r"(?i)sess|sid(?![a-z])|auth|token|jwt|log(?:ged|in|on)|user(?!.agent)|member|account|customer|remember|identity|secur"
    r"|[cx]srf|saml|oidc|sso|cart|basket|pass|secret|key|admin|^__(?:ac|host-)|^_zopeid|^wordpress_(?!test)|(?<![a-z])u?id$"
    r"|pomerium|vouch|shib|keycloak|^kc[-_]|okta|mellon|^\.asp|access|refresh|credential|ticket|nonce|tenant"
)
_LANGUAGE_LIKE = re.compile(r"(?i)lang|locale|i18n|l10n|lng|culture|transl|googtrans|country|region|currency|market")


def is_set_by_scripts(name: str) -> bool:
    return bool(_OF_BROWSER_SCRIPTS.fullmatch(name))


def looks_like_a_language(name: str) -> bool:
    """Or like a country or a currency. It also serves for the names of parameters and headers."""
    return bool(_LANGUAGE_LIKE.search(name))


def looks_like_a_session(name: str) -> bool:
    """`name` may have wildcards."""
    return not is_set_by_scripts(name) and (not name.strip("*") or bool(re.search(_SESSION_LIKE, name)))
