"""What a preset says about its application, and the parts that the web sites share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Added to links by advertising and mail tools, and read only by scripts in the browser.
TRACKING_PARAMETERS = (
    *("utm_*", "mtm_*", "pk_*", "gad_*", "mc_cid", "mc_eid", "_ga", "_gl", "_kx", "srsltid", "igshid"),
    *("gclid", "gclsrc", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "ttclid", "twclid"),
)

# Set by analytics, advertising and consent tools, and read only by their scripts.
SCRIPT_COOKIES = (
    *("_ga", "_ga_*", "_gid", "_gat", "_gat_*", "_gac_*", "_gcl_*"),
    *("_fbp", "_fbc", "_hj*", "_pk_*", "_uetsid", "_uetvid"),
    *("_clck", "_clsk", "__utm*", "__hs*", "hubspotutk", "ajs_anonymous_id", "__cf_bm", "_cfuvid", "cf_clearance"),
    *("OptanonConsent", "OptanonAlertBoxClosed", "CookieConsent", "AWSALB", "AWSALBCORS"),
)

STATIC_EXTENSION = r"\.(?:css|m?js|map|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot)$"


@dataclass(frozen=True)
class Application:
    profile: str = ""
    # Beside the user's hooks there are vclReqCookie, at the end of vcl_recv, lifetime, ahead of the rules' TTLs, and
    # index, for more of a page's keys.
    snippets: Mapping[str, str] = field(default_factory=dict)
    is_site: bool = True  # A request that is not passed loses its cookies.
    has_pages: bool = True  # Its Cache-Control is meant for browsers, and does not forbid stale pages in an outage.
    session_cookies: tuple[str, ...] = ()
    language_cookies: tuple[str, ...] = ()
    private_paths: str = ""  # a regular expression
    static_paths: str = ""  # likewise, for the files that are the same for everyone
    ignored_parameters: tuple[str, ...] = TRACKING_PARAMETERS
    esi: bool = False
    zope_path: str = ""  # of a Plone site
    varied_headers: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by a regular expression for paths
    types_without_lifetime: tuple[str, ...] = ()  # of the pages that it means to be cached, though it does not say so
    hashed_assets: str = ""  # a regular expression for the URLs that exist only in the release that made them
    more_rules: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by name

    def rules(self, preset: str, default_ttl: float) -> list[dict[str, Any]]:
        def rule(name: str, match: dict[str, Any], **effects: Any) -> dict[str, Any]:
            return {"name": f"{preset}: {name}", "match": match, **effects}

        passes: dict[str, Any] = {"pass": True}
        for_pages: dict[str, Any] = {"unless": {"pathRegex": self.static_paths}}
        rules = []
        if self.session_cookies:
            rules.append(rule("session cookies", {"cookies": list(self.session_cookies)}, **passes, **for_pages))
        if self.private_paths:
            rules.append(rule("private paths", {"pathRegex": self.private_paths}, **passes))
        if self.ignored_parameters:
            rules.append(rule("tracking parameters", {}, ignoreQueryParameters=list(self.ignored_parameters)))
        if self.language_cookies:
            rules.append(rule("language cookies", {}, varyByCookies=list(self.language_cookies), **for_pages))
        for paths, names in self.varied_headers.items():
            rules.append(rule(f"the headers of {paths}", {"pathRegex": paths}, varyByHeaders=list(names)))
        for kind in self.types_without_lifetime:
            match = {"contentType": kind, "statuses": [200, 301]}
            rules.append(rule(f"a lifetime for {kind}", match, defaultTtl=default_ttl))
        return rules + [rule(name, {}) | dict(fields) for name, fields in self.more_rules.items()]
