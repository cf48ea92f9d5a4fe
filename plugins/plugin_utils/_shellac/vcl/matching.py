"""A rule's `match` and `unless` as VCL conditions on the request."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote_to_bytes

from ..contracts.config import digest
from .guards import Clue
from .quoting import names, pattern, verbatim

PATH_FIELDS = ("path", "pathPrefix", "pathRegex")
COOKIE_NAME = "[^=;]*"
PARAMETER_NAME = "[^=&]*"
IS_HTTPS = pattern(r"(?i)^\s*(?:https|wss)\s*(?:,|$)")  # for X-Forwarded-Proto, whose first entry is the client's

_WHOLE = r"^{}\z"
_HOST = r"(?i)^{}\.?(?::[0-9]*)?$"
# Whatever else a rule matches on can differ between two requests for one page.
_IN_EVERY_KEY = ("host", *PATH_FIELDS, "scheme", "contentType", "statuses")
_OF_THE_VISITOR = ("header", "cookie", "clientAddresses", "crawler")
# rules.vcl.j2 sets these. The second is the path as it was sent, if an origin may read that as another.
PATH, ODD_PATH, CLIMBS = (f'var.get("shellac.{name}")' for name in ("plain_path", "odd_path", "climbs"))
# A page's public path, and that of its REST API, if the request reaches it by one of Zope's other paths.
SITE_PATHS = ('var.get("shellac.site_path")', 'var.get("shellac.api_path")')
# Origins differ in how they read a path. A match holds if any reading fits, an exception only if it is sure to.
_STARTS = f"req.url ~ {{0}} || {ODD_PATH} && {PATH} ~ {{0}}"
_FITS = f"{PATH} ~ {{0}} || {ODD_PATH} && {ODD_PATH} ~ {{0}}"
_SURELY_FITS = f"{PATH} ~ {{0}} && !{CLIMBS}"


def request_condition(rule: Mapping[str, Any], other_paths: Sequence[str] = ()) -> str:
    """Empty if it holds for every request. It also holds if it does for one of `other_paths`."""
    tests = list(_tests(rule["match"], is_exception=False))
    if other_paths:
        others = (
            " && ".join([path, *_tests(rule["match"], is_exception=False, path=path), *_exception(rule, path)])
            for path in other_paths
        )
        tests = [f"({' || '.join([' && '.join(tests), *others])})"]
    return " && ".join([*tests, *_exception(rule)])


def _exception(rule: Mapping[str, Any], path: str = "") -> list[str]:
    return [f"!({' && '.join(_tests(rule['unless'], is_exception=True, path=path))})"] if "unless" in rule else []


def clues(match: Mapping[str, Any], other_paths: Sequence[str] = ()) -> Iterator[Clue]:
    """Only the host and the path give any, since no rule changes these."""
    others = "".join(f" || {path} && {path} ~ {{0}}" for path in other_paths)
    if whole := match.get("path"):
        yield Clue(_FITS + others, _whole_spellings(whole), _WHOLE)
    if prefix := match.get("pathPrefix"):
        yield Clue(_STARTS + others, _spellings(prefix), "^{}")
    if regex := match.get("pathRegex"):
        yield Clue(_FITS + others, (regex,))
    if host := match.get("host"):
        yield Clue("req.http.Host ~ {0}", (_host_regex(host),), _HOST)


def conditions_of(rules: Iterable[Mapping[str, Any]], *fields: str) -> list[Any]:
    """What the rules give for these fields, under `match` and under `unless`."""
    parts = [rule.get(part, {}) for rule in rules for part in ("match", "unless")]
    return [part[field] for part in parts for field in fields if part.get(field)]


def goes_beyond_the_key(rule: Mapping[str, Any]) -> bool:
    parts = (rule.get(part, {}) for part in ("match", "unless"))
    return any(value and field not in _IN_EVERY_KEY for part in parts for field, value in part.items())


def url_condition(rule: Mapping[str, Any], other_paths: Sequence[str]) -> str:
    """What is left of the condition for a cache in front, which tells requests apart by their URL and method."""
    match, unless = rule["match"], rule.get("unless", {})
    parts = {"match": {field: value for field, value in match.items() if field not in _OF_THE_VISITOR}}
    is_by_url = unless and not any(map(unless.get, _OF_THE_VISITOR))
    return request_condition(parts | ({"unless": unless} if is_by_url else {}), other_paths)


def acl_name(ranges: Iterable[str]) -> str:
    return f"shellac_clients_{digest(sorted(ranges))}"


def acl_entries(ranges: Iterable[str]) -> list[str]:
    networks = dict.fromkeys(ipaddress.ip_network(each, strict=False) for each in ranges)
    return [f'"{network.network_address}"/{network.prefixlen};' for network in networks]


def comes_from(ranges: Iterable[str]) -> str:
    return f'var.get_ip("shellac.address") ~ {acl_name(ranges)}'


def has_cookie(wildcards: Sequence[str]) -> str:
    """A condition. A search for plain text takes a tenth of the time of a regular expression, so it comes first."""
    words = dict.fromkeys(max(each.split("*"), key=len) for each in wildcards)
    needed = (word for word in words if not any(other != word and other in word for other in words))
    searches = " || ".join(f"std.strstr(req.http.Cookie, {verbatim(word)})" for word in needed)
    regex = rf"(?:^|;)\s*{names(wildcards, COOKIE_NAME)}\s*(?:[=;]|$)"
    return f"{f'({searches})' if ' || ' in searches else searches} && req.http.Cookie ~ {pattern(regex)}"


def spelt_any_way(text: bytes) -> str:
    """A regular expression for these bytes, each as it is or as an escape."""
    return "".join(f"(?:{_literal(bytes([byte]))}|(?i:%{byte:02x}))" for byte in text)


def _literal(text: bytes) -> str:
    return "".join(re.escape(chr(byte)) if 0x20 < byte < 0x7F else f"\\x{byte:02x}" for byte in text)


def _host_regex(host: str) -> str:
    return ".+".join(map(re.escape, host.split("*")))


def plain_path(path: str) -> bytes:
    return re.sub(b"/+", b"/", unquote_to_bytes(path))


def queries(match: Mapping[str, Any]) -> list[Mapping[str, str]]:
    given = match.get("query", [])
    return given if isinstance(given, list) else [given]


def _spellings(prefix: str) -> tuple[str, ...]:
    return tuple(map(_literal, dict.fromkeys([prefix.encode(), plain_path(prefix)])))


def _whole_spellings(path: str) -> tuple[str, ...]:
    """The plain one is enough, unless it has something that rules.vcl.j2 takes out of a request's path."""
    plain = plain_path(path)
    return _spellings(path) if re.search(rb"[;\\]|/\.\.?(?:/|$)", plain) else (_literal(plain),)


def _tests(match: Mapping[str, Any], is_exception: bool, path: str = "") -> Iterator[str]:
    """`path` stands in for the request's."""
    if host := match.get("host"):
        yield f"req.http.Host ~ {pattern(_HOST.format(_host_regex(host)))}"
    if methods := match.get("methods"):
        yield "(" + " || ".join(f'req.method == "{method}"' for method in methods) + ")"
    if scheme := match.get("scheme"):
        yield f"req.http.X-Forwarded-Proto {'~' if scheme == 'https' else '!~'} {IS_HTTPS}"
    if cookies := [match["cookie"]] if match.get("cookie") else match.get("cookies"):  # a preset gives several
        yield has_cookie(cookies)
    starts, fits = (_SURELY_FITS, _SURELY_FITS) if is_exception else (f"({_STARTS})", f"({_FITS})")
    if path:
        starts = fits = _SURELY_FITS.replace(PATH, path) if is_exception else f"{path} ~ {{0}}"
    if whole := match.get("path"):
        yield fits.format(pattern(_WHOLE.format(f"(?:{'|'.join(_whole_spellings(whole))})")))
    if prefix := match.get("pathPrefix"):
        starts = f"!{ODD_PATH} && req.url ~ {{0}}" if is_exception and "?" in prefix else starts
        yield starts.format(pattern(f"^(?:{'|'.join(_spellings(prefix))})"))
    if regex := match.get("pathRegex"):
        yield fits.format(pattern(regex))
    if header := match.get("header"):
        subject = f"req.http.{header['name']}"
        yield subject + (f" && {subject} ~ {pattern(header['regex'])}" if header.get("regex") else "")
    for query in queries(match):
        yield _query_test(query, is_exception)
    if kind := match.get("crawler"):
        yield f'var.get("shellac.crawler.{kind}") == "true"'
    if ranges := match.get("clientAddresses"):
        yield comes_from(ranges)


def _query_test(query: Mapping[str, str], is_exception: bool) -> str:
    name = PARAMETER_NAME.join(spelt_any_way(unquote_to_bytes(piece)) for piece in query["name"].split("*"))
    # Of a parameter that is repeated, origins take the first value or the last.
    first, last = (pattern(rf"^[^?]*\?(?:[^&]*&)*{lazy}{name}(?:=|(?=&|$))([^&]*).*$") for lazy in ("?", ""))
    regex = _WHOLE.format(_literal(query["value"].encode())) if "value" in query else query.get("regex")
    if not regex:
        return f"req.url ~ {first}"
    values = (decoded(rf'regsuball(regsub(req.url, {each}, "\1"), "\+", " ")') for each in (first, last))
    tests = (" && " if is_exception else " || ").join(f"{value} ~ {pattern(regex)}" for value in values)
    return f"req.url ~ {first} && ({tests})"


def decoded(expression: str) -> str:
    escaped = f'regsuball({expression}, "%(?!(?!00)[0-9A-Fa-f]{{2}})", "%25")'
    return f"shellac_blob.transcode(decoding=URL, encoding=IDENTITY, encoded={escaped})"
