"""Cache rules as the conditions and regular expressions that the VCL needs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .quoting import names, pattern

_COOKIE_NAME = "[^=;]*"


@dataclass(frozen=True)
class Rule:
    number: int
    field: str
    request_condition: str  # empty: every request
    content_type: str  # a pattern; empty: every response
    ttl: float | None
    grace: float | None
    passes: bool
    backend: str
    dropped_cookies: tuple[str, ...]  # patterns over "; " + the Cookie header
    dropped_parameters: str  # a pattern over "&" + the query

    @property
    def shapes_response(self) -> bool:
        return self.ttl is not None or self.grace is not None or (self.passes and bool(self.content_type))


def build_rule(number: int, field: str, rule: Mapping[str, Any]) -> Rule:
    match = rule.get("match") or {}
    cookies = []
    if ignored := rule.get("ignoreCookies"):
        cookies.append(pattern(rf";\s*+{names(ignored, _COOKIE_NAME)}\s*(?:=[^;]*)?(?=;|$)"))
    if kept := rule.get("keepCookies"):
        cookies.append(pattern(rf";\s*+(?!{names(kept, _COOKIE_NAME)}\s*(?:[=;]|$))[^;]*"))
    parameters = rule.get("ignoreQueryParameters")
    return Rule(
        number=number,
        field=field,
        request_condition=" && ".join(_conditions(match)),
        content_type=pattern("(?i)^" + re.escape(match["contentType"])) if match.get("contentType") else "",
        ttl=rule.get("ttl"),
        grace=rule.get("grace"),
        passes=bool(rule.get("pass")),
        backend=rule.get("backend", ""),
        dropped_cookies=tuple(cookies),
        dropped_parameters=pattern(f"&{names(parameters, '[^=&]*')}(?:=[^&]*)?(?=&|$)") if parameters else "",
    )


def _conditions(match: Mapping[str, str]) -> list[str]:
    tests = []
    if host := match.get("host"):
        tests.append(("req.http.Host", f"(?i)^{names([host], '.+')}(?::[0-9]+)?$"))
    if prefix := match.get("pathPrefix"):
        tests.append(("req.url", "^" + re.escape(prefix)))
    if regex := match.get("pathRegex"):
        tests.append((r'regsub(req.url, "\?.*$", "")', regex))
    if cookie := match.get("cookie"):
        tests.append(("req.http.Cookie", rf"(?:^|;)\s*{names([cookie], _COOKIE_NAME)}\s*(?:[=;]|$)"))
    return [f"{subject} ~ {pattern(regex)}" for subject, regex in tests]
