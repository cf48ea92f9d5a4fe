"""The request headers that say who the visitor is. A request with one never fills the cache.

To take a header for one costs a miss its place in the cache, and to overlook one gives a user's page to everyone. So
the words are broad, and the exceptions are those that browsers, CDNs, tracing and meshes add to every request.
"""

from collections.abc import Iterable, Sequence

from .quoting import names, pattern
from .rules import Rule

# A mesh names the workload that sent the request, such as the ingress. A shared fetch loses these.
OF_WORKLOADS = ("l5d-client-id", "X-Forwarded-Client-Cert")

# Anywhere in a name.
_STEMS = r"""
user auth(?!or(?!i[sz])) token jwt session secret passw credential principal identit login logon email api.?key cert
saml oidc openid assertion claim signature tenant customer account member consumer subscriber org.?id
client.?id(?![a-z])
"""
# As a whole word of a name.
_WORDS = r"""
keys? uid sub subject sid sess sso creds mail upn eppn dn cn roles? groups? scopes? permissions? org organi[sz]ation
bearer otp ticket nonce dpop hmac msisdn
"""
# At the start of a name. These products also use names that have none of the words above.
_PRODUCTS = r"""
Cf-Access- X-Pomerium- X-Vouch- X-Hasura- Shib- SM_ OAM_ iv- (?:X-)?Remote-(?!Addr|IP|Port|Host)
(?:X-)?(?:SSL|TLS)-Client-(?!Verify|Used|Hello) X-Forwarded-Name X-Amzn-Mtls-
"""
# The most common come first, since each header of each miss is tried.
_OF_EVERY_REQUEST = r"""
Host: Accept Cookie: Referer: Sec-(?:Fetch|CH|WebSocket|Private-State)- X-Forwarded-(?:For|Proto|Host|Port): shellac-
l5d-client-id: [^:]*(?:User-?Agent|User-IP|(?:Cache|Idempotency)-Key|(?:SSL|TLS)-Session-ID):
"""
# Envoy's fields for a certificate that has a SPIFFE name and no other. SPIRE gives those a subject that names nobody.
_UNNAMED = (
    r'(?:By|Hash|Cert|Chain)=(?:"[^"]*+"|[^;,"]*+)|Subject="(?:(?:O|C|x500UniqueIdentifier|2\.5\.4\.45)=[^,"]*+,?)*+"'
)
_SPIFFE = r'URI="?spiffe://[^;,]*+'
_MESH_CERTIFICATES = rf"X-Forwarded-Client-Cert:(?:\s*(?:(?:{_UNNAMED});)*{_SPIFFE}(?:;(?:{_UNNAMED}|{_SPIFFE}))*,?)+$"
_NOBODY = r"\s*(?:false|none|\(null\))?\s*$"


def _any(words: str) -> str:
    return "|".join(words.split())


# Matches at the start of such a header's line, and takes no text.
LINE = pattern(
    rf"(?i)^(?!{_any(_OF_EVERY_REQUEST)}|{_MESH_CERTIFICATES})"
    rf"(?={_any(_PRODUCTS)}|[^:]*?(?:{_any(_STEMS)}|(?<![a-z])(?:{_any(_WORDS)})(?![a-z])))(?![^:]*:{_NOBODY})"
)


def exemptions(rules: Sequence[Rule]) -> Iterable[tuple[str, str]]:
    """For each rule that vouches for some headers: its condition, and a regular expression for their names."""
    return [(rule.matched, names(rule.shared_headers, "")) for rule in rules if rule.shared_headers]
