"""The fields of a rule: which requests and responses it is for, and what it does to them."""

from typing import Any

from .types import Boolean, Cidr, Duration, Field, Findings, Integer, List, Map, Object, OneOrSeveral, Scalar, Text

PRESETS = ("plone", "magento", "drupal", "wordpress", "nextjs", "django", "mediawiki", "shopware", "api")
HOST = r"[A-Za-z0-9_]([-A-Za-z0-9_.]*[A-Za-z0-9])?"
REDIRECT_STATUSES = (301, 302, 303, 307, 308)

_ZOPE_ID = r"[A-Za-z0-9][-A-Za-z0-9_.~]*"
_SCHEMES = ("http", "https")
_NAME = r"[^\s;=&]+"
_VALUE_REGEX = Text("A regular expression (PCRE) for its value. Without it, any value matches.")
_NAMES = Text(pattern=_NAME, hint="a name with no space, ;, = or &")


class _Period(Duration):
    """Elsewhere a duration of 0 stands for one that is not given."""

    def convert(self, value: Any, path: str, findings: Findings) -> float | None:
        if (seconds := super().convert(value, path, findings) or 0) < 1:
            raise ValueError(f"must be between 1s and {self.maximum:.0f}s")
        return seconds


def object_name(doc: str = "", **options: Any) -> Text:
    hint = "a name of lower-case letters, digits, - and ."
    return Text(doc, pattern=r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?", hint=hint, max_length=253, **options)


def header_name(doc: str = "", **options: Any) -> Text:
    return Text(doc, pattern="[A-Za-z][-A-Za-z0-9_]*", hint="a header's name", **options)


def host_and_port(doc: str = "", **options: Any) -> Text:
    return Text(doc, pattern=rf"{HOST}(:\d+)?", hint="a host, with no scheme or path", **options)


def plone_site(doc: str) -> Object:
    return Object(doc, optional=True, since=2).of(
        site=Text(
            "The site's id or path in Zope, such as `Plone`.",
            required=True,
            pattern=rf"/?{_ZOPE_ID}(/{_ZOPE_ID})*/?",
            hint="a site's id or path in Zope, such as Plone, of letters, digits and -_.~",
        ),
        backends=List("The backends that are Zope, if others are not, such as Volto. Default: all.", Text()),
    )


def _path(doc: str, **options: Any) -> Text:
    return Text(doc, pattern="/.*", hint="a path that starts with /", **options)


def _header_changes(doc: str) -> Object:
    return Object(doc, optional=True, since=2).of(
        remove=List("Headers to remove.", header_name(max_length=100)),
        set=Map("Headers to set, in place of any of that name.", Scalar(), key=header_name(max_length=100)),
    )


REQUEST_CONDITIONS: dict[str, Field] = {
    "host": Text("A host, or `*.suffix`.", pattern=rf"(\*\.)?{HOST}", hint="a host or *.suffix"),
    "path": _path("The whole path.", since=3),
    "pathPrefix": _path("The start of the path."),
    "pathRegex": Text("A regular expression (PCRE) for the path."),
    "cookie": Text("A cookie that the request has. `*` is a wildcard.", pattern=_NAME),
    "scheme": Text("How the client connected, by `X-Forwarded-Proto`.", choices=_SCHEMES, since=2),
    "methods": List("Any of these methods.", Text(pattern="[A-Z][-A-Z_]*", hint="in upper case"), since=2),
    "header": Object("A header that the request has.", optional=True, since=2).of(
        name=header_name("Its name.", required=True, max_length=100), regex=_VALUE_REGEX
    ),
    "query": OneOrSeveral("Query parameters that the request has.", optional=True, since=2).of(
        name=Text("Its name. `*` is a wildcard.", pattern=_NAME, required=True),
        regex=_VALUE_REGEX,
        value=Scalar("Its whole value, decoded.", since=3),
    ),
    "crawler": Text("Its `User-Agent` is that of a known crawler.", choices=("ai", "search", "any"), since=3),
    "clientAddresses": List("Any of these ranges has the client's address. See `trustedProxies`.", Cidr(), since=2),
}
RESPONSE_CONDITIONS: dict[str, Field] = {
    "contentType": Text("The start of the response's Content-Type."),
    "statuses": List("The response has any of these statuses.", Integer(minimum=200, maximum=599), since=2),
}

REQUEST_ACTIONS: dict[str, Field] = {
    "deny": Integer("Answer with this status, and ask no origin.", minimum=400, maximum=599, since=2),
    "redirect": Object(
        "Answer with a redirect to the request's URL, with the given parts replaced.", optional=True, since=2
    ).of(
        scheme=Text("The new scheme.", choices=_SCHEMES),
        host=host_and_port("The new host."),
        path=_path("The new path, where `$1` to `$9` are the groups of `match.pathRegex`."),
        pathPrefix=_path("Replaces the start of the path that `match.pathPrefix` matched."),
        keepQuery=Boolean("Keep the request's query. By default it is kept unless `path` has one.", since=3),
        status=Integer("301, 302, 303, 307 or 308.", default=301, minimum=301, maximum=308),
    ),
    "basicAuth": Object("Ask for a password. The pages are still cached.", optional=True, since=3).of(
        secretRef=Object("The pods follow its changes.", required=True).of(
            name=object_name("A Secret with `username` and `password`.", required=True)
        )
    ),
    "rewrite": Object("The path that the origin gets. Purges name the public one.", optional=True, since=3).of(
        path=_path("The new path, where `$1` to `$9` are the groups of `match.pathRegex`."),
        pathPrefix=_path("Replaces `match.pathPrefix`, or else the first `/`."),
    ),
    "timeout": _Period("How long the origin may take for the first byte, and may pause.", maximum=3600, since=3),
    "rateLimit": Object(
        "Limit the requests that reach an origin, over all pods. The rest get 429.",
        optional=True,
        since=2,
    ).of(
        requests=Integer("This many, which may come in one burst.", required=True, minimum=1),
        per=_Period("In this time.", required=True, maximum=86400),
        by=Text("A budget for each client address, by default, or one for all.", choices=("address", "rule"), since=3),
        dryRun=Boolean("Only count the requests that are over the limit.", default=False),
    ),
    "backend": Text("The name of the backend that serves these."),
    "preset": Text("Use this preset in place of `spec.preset`.", choices=PRESETS, since=2),
    "plone": plone_site("With `preset: plone`: replaces `spec.plone`."),
    "ignoreCookies": List("Cookies to remove from the request. `*` is a wildcard.", _NAMES),
    "keepCookies": List("Remove every cookie but these. `*` is a wildcard.", _NAMES),
    "ignoreQueryParameters": List("Query parameters to remove. `*` is a wildcard.", _NAMES),
    "keepQueryParameters": List("Remove every query parameter but these. `*` is a wildcard.", _NAMES, since=2),
    "sortQuery": Boolean("Sort the query's parameters, so that their order makes no other page.", since=2),
    "languages": List(
        "Reduce `Accept-Language` to the best of these. The first is for those who accept none.",
        Text(pattern="[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*", hint="a language such as de or pt-BR"),
        max_items=100,
        since=3,
    ),
    "varyByCookies": List("Store a page for each value of these cookies. `*` is a wildcard.", _NAMES, since=2),
    "varyByHeaders": List("Store a page for each value of these headers.", header_name(max_length=100), since=2),
    "varyByContext": Object(
        "Share pages within a context, such as a customer group, that the origin names in each response.",
        optional=True,
        since=3,
    ).of(
        cookie=Text(
            "The cookie that has the context. Give this or `header`.", pattern=r"[-\w.]+", hint="a cookie's name"
        ),
        header=header_name("The header that has it, in requests and in responses.", max_length=100),
        regex=Text(
            "What a whole context looks like, if nobody can guess it. Others are passed.", default="[0-9a-f]{64}"
        ),
        sessionCookies=List("Cookies that a fetch carries, though they are not in the key. `*` is a wildcard.", _NAMES),
        authorization=Boolean("Likewise `Authorization`, if the request has a context.", default=False),
    ),
    "ignoreIdentityHeaders": List(
        "These headers do not say who the visitor is, so a request with them may fill the cache. The origin gets them.",
        header_name(max_length=100),
        since=3,
    ),
    "requestHeaders": _header_changes("Changes to the request."),
}
RESPONSE_ACTIONS: dict[str, Field] = {
    "pass": Boolean("Never cache these."),
    "ttl": Duration("How long a response stays fresh, whatever the origin says."),
    "defaultTtl": Duration("How long a response stays fresh if the origin gives no lifetime.", since=2),
    "grace": Duration("How long after that it may be served stale."),
    "ignoreSetCookies": List(
        "Remove the origin's `Set-Cookie` for these cookies, unless the request is passed. `*` is a wildcard.",
        _NAMES,
        since=2,
    ),
    "compress": Boolean("Compress text with gzip, if the origin has not.", since=2),
    "responseHeaders": _header_changes("Changes to the response, also to one that Shellac makes."),
}

RULE = Object().of(
    name=Text("Labels the rule in `shellac explain`.", max_length=63),
    match=Object(
        "All that is given must hold. An empty match holds for every request.",
        REQUEST_CONDITIONS | RESPONSE_CONDITIONS,
    ),
    unless=Object(
        "The rule does not apply if all that is given here holds.", REQUEST_CONDITIONS, optional=True, since=2
    ),
    **REQUEST_ACTIONS,
    **RESPONSE_ACTIONS,
)
