"""What each rule does, as the expressions and regular expressions that the templates need."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..contracts.config import digest
from . import matching
from .guards import Clue, Group, grouped
from .matching import COOKIE_NAME, PARAMETER_NAME
from .quoting import names, pattern, words
from .sessions import looks_like_a_session
from .targets import Target

DEFAULT_TTL = 120  # varnishd's, in seconds
GIVEN_A_TTL = (200, 203, 204, 300, 301, 308, 404, 410)
STORED_IF_TOLD = "2(?!06)..|3(?!04)..|40[245]|41[04]|4[6-9]."  # statuses, if the response has a lifetime
# A response of such a type is a file, which needs no lifetime to be stored.
STATIC_TYPES = (
    r"(?i)^(?:(?:image|font|audio|video)/|text/css|(?:text|application)/(?:x-)?(?:java|ecma)script"
    r"|application/(?:(?:x-)?font-|vnd\.ms-fontobject|wasm))"
)
_MARKS = 'var.get("shellac.rules")'


def marked(mark: object) -> str:
    """The condition that rules.vcl.j2 has noted this for the request. It holds on the backend's side too."""
    return f'std.strstr({_MARKS}, "/{mark}/")'


def identity(rule: Mapping[str, Any]) -> str:
    """Unlike a rule's number, this stays the same when other rules are edited."""
    return digest({key: value for key, value in rule.items() if value != [] and key not in ("field", "name")})[:8]


def named_for(rule: Mapping[str, Any], cookies: Sequence[str]) -> Mapping[str, Any]:
    """A preset's session cookies are one rule. This gives it the name of the one that a request has."""
    found = (each for each in rule["match"].get("cookies", ()) if any(fnmatchcase(name, each) for name in cookies))
    return next(({**rule, "name": f"{rule['name'].partition(':')[0]}: the cookie {each}"} for each in found), rule)


def goes_by_response(rule: Mapping[str, Any]) -> bool:
    return bool(rule["match"].get("contentType") or rule["match"].get("statuses"))


@dataclass(frozen=True)
class Cookies:
    """Conditions and patterns over the Cookie header, for some names."""

    wildcards: Sequence[str]

    @property
    def present(self) -> str:
        return matching.has_cookie(self.wildcards)

    @property
    def set_cookie(self) -> str:
        return pattern(rf"^\s*{names(self.wildcards, COOKIE_NAME)}\s*=")

    @property
    def these(self) -> str:
        return _removal(rf"{names(self.wildcards, COOKIE_NAME)}\s*(?:=[^;]*)?(?=;|$)")

    @property
    def others(self) -> str:
        return _removal(rf"(?!{names(self.wildcards, COOKIE_NAME)}\s*(?:[=;]|$))[^;]*+")


def _removal(cookie: str) -> str:
    """It takes the separators along, so that one substitution leaves a well-formed header."""
    return pattern(rf"^(?:\s*+(?=.){cookie};?\s*+)++|;\s*+{cookie}")


def _clue_of_mark(mark: object) -> Clue:
    return Clue(f"{_MARKS} ~ {{0}}", (str(mark),), "/{}/")


class Rule:
    def __init__(self, number: int, given: Mapping[str, Any]) -> None:
        self.number, self.given, self.field, self.identity = number, given, given["field"], identity(given)
        within = marked(given["within"]) if "within" in given else ""
        self.condition = " && ".join(filter(None, (within, matching.request_condition(given))))
        self.matched = marked(number) if self.condition else "true"
        self.goes_by_response = goes_by_response(given)
        self.passes = bool(given.get("pass"))

    def get(self, field: str) -> Any:
        return self.given.get(field)

    def other_paths(self, has_plone_site: bool) -> Sequence[str]:
        """A user's rule that protects a path also holds for the other paths that Zope has for it."""
        has_path = any(map(self.given["match"].get, matching.PATH_FIELDS))
        protects = any(map(self.get, ("deny", "pass", "rateLimit", "basicAuth"))) and not self.field.endswith("preset")
        return matching.SITE_PATHS if has_plone_site and has_path and protects else ()

    def on_response(self, message: str) -> str:
        """The whole condition, for `beresp` or `resp`."""
        tests, match = [self.matched] if self.condition else [], self.given["match"]
        if content_type := match.get("contentType"):
            tests.append(f"{message}.http.Content-Type ~ {pattern('(?i)^' + re.escape(content_type))}")
        if statuses := match.get("statuses"):
            tests.append("(" + " || ".join(f"{message}.status == {status}" for status in statuses) + ")")
        return " && ".join(tests) or "true"

    @property
    def shapes_response(self) -> bool:
        fields = ("ttl", "defaultTtl", "grace", "compress", "ignoreSetCookies")
        return any(self.get(field) not in (None, []) for field in fields) or (self.passes and self.goes_by_response)

    @property
    def makes_variant(self) -> bool:
        """Whether it changes a fetch for some requests only, so that theirs has to be a page apart."""
        changes = self.get("backend") or self.get("rewrite") or any((self.get("requestHeaders") or {}).values())
        return bool(changes) and matching.goes_beyond_the_key(self.given)

    @property
    def tells_visitors_apart(self) -> bool:
        """Whether it gives some visitors another variant of a URL, by its conditions."""
        has_variants = self.makes_variant or any(map(self.get, ("preset", "varyByHeaders", "varyByCookies")))
        return has_variants and bool(self.deciding_headers or self.has_own_variant)

    def scope(self, other_paths: Sequence[str]) -> str:
        return matching.url_condition(self.given, other_paths)

    def keyed_cookies(self, for_sites: str) -> list[tuple[str, Cookies]]:
        """The cookies that go into the key, each with its condition. `for_sites` is that of the site presets."""
        found = [(self.matched, Cookies(varied))] if (varied := self.get("varyByCookies")) else []
        kept = [name for name in self.get("keepCookies") or () if not looks_like_a_session(name)]
        return [*found, (f"{self.matched} && {for_sites}", Cookies(kept))] if kept and for_sites else found

    @property
    def deciding_headers(self) -> list[str]:
        headers = [each["name"] for each in matching.conditions_of([self.given], "header")]
        implied = {"cookie": "Cookie", "crawler": "User-Agent"}
        return headers + [name for field, name in implied.items() if matching.conditions_of([self.given], field)]

    @property
    def has_own_variant(self) -> str:
        """The condition that the request has the cookie or the address that it looks for."""
        tests = [Cookies([name]).present for name in matching.conditions_of([self.given], "cookie")]
        return " || ".join([*tests, *map(matching.comes_from, matching.conditions_of([self.given], "clientAddresses"))])

    @property
    def shared_headers(self) -> list[str]:
        """Those that it lets a shared fetch carry: they are in the key, the same for all, or said to name nobody."""
        given = (
            self.get("varyByHeaders"),
            (self.get("requestHeaders") or {}).get("set"),
            self.get("ignoreIdentityHeaders"),
            [header] if (header := (self.get("varyByContext") or {}).get("header")) else [],
        )
        return [name for each in given for name in each or ()]

    @property
    def carried_cookies(self) -> list[str]:
        """Those that a shared fetch carries, though they are not in the key. A preset can name some with no context."""
        context = self.get("varyByContext") or {}
        return [*filter(None, [context.get("cookie")]), *context.get("sessionCookies", ()), *(self.get("carry") or ())]

    @property
    def carried(self) -> Cookies:
        return Cookies(self.carried_cookies)

    @property
    def dropped_cookies(self) -> list[str]:
        ignored, kept = self.get("ignoreCookies"), self.get("keepCookies")
        if not self.field.endswith("preset"):  # A site's preset removes them after the snippets.
            ignored = [*(ignored or ()), *self.carried_cookies]
        return ([Cookies(ignored).these] if ignored else []) + ([Cookies(kept).others] if kept else [])

    @property
    def dropped_parameters(self) -> list[tuple[str, str]]:
        """A pattern that says whether a URL may have any, and one over "&" and the query that removes them."""
        found = []
        if ignored := self.get("ignoreQueryParameters"):
            name = names(ignored, PARAMETER_NAME)
            found.append((pattern(f"[?&]{name}(?:[=&]|$)"), pattern(f"&{name}(?:=[^&]*)?(?=&|$)")))
        if kept := self.get("keepQueryParameters"):
            other = f"(?!{names(kept, PARAMETER_NAME)}(?:[=&]|$))"
            found.append((pattern(f"[?&]{other}"), pattern(f"&{other}[^&]*")))
        return found

    @property
    def dropped_set_cookies(self) -> str:
        return Cookies(self.given["ignoreSetCookies"]).set_cookie

    @property
    def retry_after(self) -> int:
        return math.ceil(float(self.given["rateLimit"]["per"]) / int(self.given["rateLimit"]["requests"]))

    @property
    def shares_budget(self) -> bool:
        return bool(self.given["rateLimit"].get("by") == "rule")

    @property
    def answers(self) -> bool:
        return bool(self.get("deny") or self.get("redirect"))

    def target(self, action: str) -> Target:
        return Target.of(self.given["match"], self.given[action])

    def reply(self, mark: str, path: str = "") -> str:
        """An expression for shellac.reply, which rules.vcl.j2 describes. `path` is one for the new path."""
        if not (redirect := self.get("redirect")):
            return f'"{mark} {self.get("deny")}"'
        start = f"{mark} {redirect['status']} "
        if "host" in redirect or "scheme" in redirect:
            own_host = '" + regsub(req.http.Host, ":[0-9]*$", "") + "'
            start += f"{redirect.get('scheme', '')}://{redirect.get('host', own_host)}"
        target = self.target("redirect")
        end = (" " if redirect.get("keepQuery", not target.has_query) else "") + target.fragment
        if target.is_fixed:
            return f'"{start}/{target.template.lstrip("/")}{end}"'
        # A browser would take a second slash for the start of a host.
        return rf'"{start}" + regsub({path}, "^[/\\]+", "/") + "{end}"'


def by_request(rules: Sequence[Rule], has_plone_site: bool = False) -> Sequence[Group]:
    """Groups whose guards go by the request. Of a rule's clues, the one that the fewest others share counts."""
    found = [
        [_clue_of_mark(rule.given["within"])]
        if "within" in rule.given
        else [*matching.clues(rule.given["match"], rule.other_paths(has_plone_site))]
        for rule in rules
    ]
    shared = Counter(clue for clues in found for clue in clues)
    return grouped(rules, [min(clues, key=shared.__getitem__, default=None) for clues in found])


def by_mark(rules: Sequence[Rule]) -> Sequence[Group]:
    """Groups whose guards go by the rules that have matched."""
    return grouped(rules, [_clue_of_mark(rule.number) if rule.condition else None for rule in rules])


def keyed_cookies(rules: Sequence[Rule], for_sites: str) -> list[Rule]:
    return [rule for rule in rules if rule.keyed_cookies(for_sites)]


def rules_context(rules: Sequence[Rule], spec: Mapping[str, Any], snippets: str) -> dict[str, Any]:
    """What only rules.vcl.j2 needs."""
    sites = [preset for preset in spec["presets"] if preset.application.zope_path]
    # Every request has these rules of spec.preset, unless it is for a static file.
    for_pages = [
        rule for rule in rules if rule.field == "spec.preset" and rule.get("unless") and not rule.get("within")
    ]
    for_pages = [rule for rule in for_pages if rule.get("varyByCookies") or "cookies" in rule.given["match"]]
    changes_cookies = any(rule.dropped_cookies or rule.get("requestHeaders") for rule in rules)
    for_pages = [rule for rule in for_pages if rule.passes or not changes_cookies]
    return {
        "page_rules": for_pages,
        "by_request": by_request,
        "by_mark": by_mark,
        "plone_sites": sites if any(rule.other_paths(has_plone_site=True) for rule in rules) else [],
        "has_own_code": any(field.startswith("spec.vcl") for each in spec["snippets"].values() for field, _ in each),
        "may_restart": not {"restart", "include"}.isdisjoint(words(snippets)),
    }
