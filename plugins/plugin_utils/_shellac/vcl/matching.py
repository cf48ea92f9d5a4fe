"""A rule's `match` and `unless` as VCL conditions on the request."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from ..contracts.config import digest
from .quoting import names, pattern

COOKIE_NAME = "[^=;]*"
PARAMETER_NAME = "[^=&]*"
IS_HTTPS = pattern(r"(?i)^\s*(?:https|wss)\s*(?:,|$)")  # for X-Forwarded-Proto, whose first entry is the client's

# Whatever else a rule matches on can differ between two requests for one page.
_IN_EVERY_KEY = ("host", "pathPrefix", "pathRegex", "scheme", "contentType", "statuses")
_OF_THE_VISITOR = ("header", "cookie", "clientAddresses")
# rules.vcl.j2 sets these.
_PATH, _PLAIN_PATH, _CLIMBS = (f'var.get("shellac.{name}")' for name in ("asked_path", "plain_path", "climbs"))


def request_condition(rule: Mapping[str, Any]) -> str:
    """Empty if it holds for every request."""
    tests = list(_tests(rule["match"], is_exception=False))
    if "unless" in rule:
        tests.append(f"!({' && '.join(_tests(rule['unless'], is_exception=True))})")
    return " && ".join(tests)


def conditions_of(rules: Iterable[Mapping[str, Any]], *fields: str) -> list[Any]:
    """What the rules give for these fields, under `match` and under `unless`."""
    parts = [rule.get(part, {}) for rule in rules for part in ("match", "unless")]
    return [part[field] for part in parts for field in fields if part.get(field)]


def goes_beyond_the_key(rule: Mapping[str, Any]) -> bool:
    parts = (rule.get(part, {}) for part in ("match", "unless"))
    return any(value and field not in _IN_EVERY_KEY for part in parts for field, value in part.items())


def url_condition(rule: Mapping[str, Any]) -> str:
    """What is left of the condition for a cache in front, which tells requests apart by their URL and method."""
    match, unless = rule["match"], rule.get("unless", {})
    parts = {"match": {field: value for field, value in match.items() if field not in _OF_THE_VISITOR}}
    is_by_url = unless and not any(map(unless.get, _OF_THE_VISITOR))
    return request_condition(parts | ({"unless": unless} if is_by_url else {}))


def acl_name(ranges: Iterable[str]) -> str:
    return f"shellac_clients_{digest(sorted(ranges))}"


def acl_entries(ranges: Iterable[str]) -> list[str]:
    networks = dict.fromkeys(ipaddress.ip_network(each, strict=False) for each in ranges)
    return [f'"{network.network_address}"/{network.prefixlen};' for network in networks]


def comes_from(ranges: Iterable[str]) -> str:
    return f'var.get_ip("shellac.address") ~ {acl_name(ranges)}'


def has_cookie(wildcards: Iterable[str]) -> str:
    return pattern(rf"(?:^|;)\s*{names(wildcards, COOKIE_NAME)}\s*(?:[=;]|$)")


def spelt_any_way(text: bytes) -> str:
    """A regular expression for these bytes, each as it is or as an escape."""
    return "".join(f"(?:{_literal(bytes([byte]))}|(?i:%{byte:02x}))" for byte in text)


def _literal(text: bytes) -> str:
    return "".join(re.escape(chr(byte)) if 0x20 < byte < 0x7F else f"\\x{byte:02x}" for byte in text)


def _tests(match: Mapping[str, Any], is_exception: bool) -> Iterator[str]:
    if host := match.get("host"):
        regex = rf"(?i)^{names([host], '.+')}\.?(?::[0-9]*)?$"
        yield f"req.http.Host ~ {pattern(regex)}"
    if methods := match.get("methods"):
        yield "(" + " || ".join(f'req.method == "{method}"' for method in methods) + ")"
    if scheme := match.get("scheme"):
        yield f"req.http.X-Forwarded-Proto {'~' if scheme == 'https' else '!~'} {IS_HTTPS}"
    if cookie := match.get("cookie"):
        yield f"req.http.Cookie ~ {has_cookie([cookie])}"
    if prefix := match.get("pathPrefix"):
        plain = re.sub(b"/+", b"/", unquote_to_bytes(prefix))
        spellings = "|".join(map(_literal, dict.fromkeys([prefix.encode(), plain])))
        yield _path_test("req.url", f"^(?:{spellings})", is_exception)
    if regex := match.get("pathRegex", ""):
        yield _path_test(_PATH, regex, is_exception)
    if header := match.get("header"):
        subject = f"req.http.{header['name']}"
        yield subject + (f" && {subject} ~ {pattern(header['regex'])}" if header.get("regex") else "")
    if query := match.get("query"):
        yield _query_test(query, is_exception)
    if ranges := match.get("clientAddresses"):
        yield comes_from(ranges)


def _path_test(as_sent: str, regex: str, is_exception: bool) -> str:
    """Origins differ in how they read a path. A match holds if any reading fits, an exception only if it is sure to."""
    fits = pattern(regex)
    if is_exception:
        return f"(!{_PLAIN_PATH} && {as_sent} ~ {fits} || {_PLAIN_PATH} && !{_CLIMBS} && {_PLAIN_PATH} ~ {fits})"
    return f"({as_sent} ~ {fits} || {_PLAIN_PATH} && {_PLAIN_PATH} ~ {fits})"


def _query_test(query: Mapping[str, str], is_exception: bool) -> str:
    name = PARAMETER_NAME.join(spelt_any_way(unquote_to_bytes(piece)) for piece in query["name"].split("*"))
    # Of a parameter that is repeated, origins take the first value or the last.
    first, last = (pattern(rf"^[^?]*\?(?:[^&]*&)*{lazy}{name}(?:=|(?=&|$))([^&]*).*$") for lazy in ("?", ""))
    if not query.get("regex"):
        return f"req.url ~ {first}"
    values = (decoded(rf'regsuball(regsub(req.url, {each}, "\1"), "\+", " ")') for each in (first, last))
    tests = (" && " if is_exception else " || ").join(f"{value} ~ {pattern(query['regex'])}" for value in values)
    return f"req.url ~ {first} && ({tests})"


def decoded(expression: str) -> str:
    escaped = f'regsuball({expression}, "%(?!(?!00)[0-9A-Fa-f]{{2}})", "%25")'
    return f"shellac_blob.transcode(decoding=URL, encoding=IDENTITY, encoded={escaped})"
