"""What a preset says about its application, and the parts that the web sites share."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Added to links by advertising and mail tools, and read only by scripts in the browser.
TRACKING_PARAMETERS = (
    *("utm_*", "mtm_*", "pk_*", "gad_*", "mc_cid", "mc_eid", "_ga", "_gl", "_kx", "srsltid", "igshid"),
    *("gclid", "gclsrc", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "ttclid", "twclid"),
)

STATIC_EXTENSION = r"\.(?:css|m?js|map|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot)$"


@dataclass(frozen=True)
class Application:
    profile: str
    # Beside the user's hooks there are vclReqCookie, at the end of vcl_recv, and lifetime, ahead of the rules' TTLs.
    snippets: Mapping[str, str] = field(default_factory=dict)
    is_site: bool = True
    session_cookies: tuple[str, ...] = ()
    language_cookies: tuple[str, ...] = ()
    private_paths: str = ""  # a regular expression
    static_paths: str = ""  # likewise, for the files that are the same for everyone
    ignored_parameters: tuple[str, ...] = TRACKING_PARAMETERS
    esi: bool = False
    origin_prefix: str = ""

    def rules(self, preset: str) -> list[dict[str, Any]]:
        def rule(name: str, match: dict[str, str], **effects: Any) -> dict[str, Any]:
            return {"name": f"{preset}: {name}", "match": match, **effects}

        passes: dict[str, Any] = {"pass": True}
        # Pods tell each other the rules that matched by number, so the count of these has to stay as it is released.
        for_sessions = passes | {"unless": {"pathRegex": self.static_paths}}
        rules = [rule(f"the cookie {cookie}", {"cookie": cookie}, **for_sessions) for cookie in self.session_cookies]
        if self.private_paths:
            rules.append(rule("private paths", {"pathRegex": self.private_paths}, **passes))
        if self.ignored_parameters:
            rules.append(rule("tracking parameters", {}, ignoreQueryParameters=list(self.ignored_parameters)))
        return rules
