"""What a preset says about its application, and the parts that the web sites share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Added to links by advertising and mail tools, and read only by scripts in the browser.
TRACKING_PARAMETERS = (
    *("utm_*", "mtm_*", "pk_*", "gad_*", "mc_cid", "mc_eid", "_ga", "_gl", "_kx", "srsltid", "igshid"),
    *("gclid", "gclsrc", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "ttclid", "twclid"),
)

DROP_COOKIES = """\
# The built-in VCL calls this last, for a request that nothing has passed.
sub vcl_req_cookie {
    unset req.http.Cookie;
}
"""

SITE_SNIPPETS = {
    "header": DROP_COOKIES,
    "vclHash": """\
# Links and redirects differ by scheme.
if (req.http.X-Forwarded-Proto == "https") {
    hash_data("https");
}
""",
    "vclBackendFetch": """\
# Also when a snippet has returned from vcl_recv early: what may be stored is fetched as nobody.
if (!bereq.uncacheable) {
    unset bereq.http.Cookie;
    unset bereq.http.Authorization;
}
""",
}


@dataclass(frozen=True)
class Application:
    profile: str
    snippets: Mapping[str, str]
    session_cookies: tuple[str, ...] = ()
    private_paths: str = ""  # a regular expression
    ignored_parameters: tuple[str, ...] = TRACKING_PARAMETERS
    esi: bool = False
    origin_prefix: str = ""

    def rules(self, preset: str) -> list[dict[str, Any]]:
        def rule(name: str, match: dict[str, str], **effects: Any) -> dict[str, Any]:
            lists: dict[str, Any] = {"ignoreCookies": [], "keepCookies": [], "ignoreQueryParameters": []}
            return {"name": f"{preset}: {name}", "match": match, **lists, **effects}

        passes = {"pass": True}
        rules = [rule(f"the cookie {cookie}", {"cookie": cookie}, **passes) for cookie in self.session_cookies]
        if self.private_paths:
            rules.append(rule("private paths", {"pathRegex": self.private_paths}, **passes))
        if self.ignored_parameters:
            rules.append(rule("tracking parameters", {}, ignoreQueryParameters=list(self.ignored_parameters)))
        return rules
