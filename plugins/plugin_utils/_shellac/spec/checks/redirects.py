"""Follows sample requests through the rules, to find the redirects that never end or are never reached.

Each sample is a request that a visitor could send, and that has only what its rule asks for. So a loop that is found
is real. Where a regular expression is beyond RE2, which cannot be made to hang, there is no verdict.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qsl, unquote

from ...vcl.matching import PATH_FIELDS, plain_path, queries
from ...vcl.targets import CAPTURE
from ..schema.types import Findings

Data = Mapping[str, Any]

_MOST_REDIRECTS = 20  # Browsers give up here.
_SOME_HOST = "any.invalid"
_OF_THE_VISITOR = ("cookie", "header", "clientAddresses", "crawler")
_MOST_TESTS = 300_000


class _NoVerdict(Exception):
    pass


@dataclass(frozen=True)
class _Request:
    scheme: str
    host: str
    path: str
    query: tuple[tuple[str, str], ...]
    method: str
    visitor: tuple[str, ...]  # the conditions of _OF_THE_VISITOR that hold


def check_redirects(spec: Data, findings: Findings) -> None:
    rules = _Rules(spec)
    looping: set[int] = set()
    for index, rule in enumerate(spec["rules"]):
        if "redirect" not in rule:
            continue
        if (earlier := rules.shadowing(index)) is not None:
            cause = f"is never reached, since spec.rules[{earlier}] answers all of its requests first"
            findings.refuse(f"spec.rules[{index}]", cause)
        elif (way := next(filter(None, map(rules.endless_way, _samples(rule))), [])) and looping.isdisjoint(way):
            looping.update(way)
            others = [f"spec.rules[{number}]" for number in way[1:4]]
            by = f", by way of {' and '.join(others)}" if others else ""
            findings.refuse(f"spec.rules[{way[0]}].redirect", f"would redirect its own target again and again{by}")


class _Rules:
    """Those that answer, by the text that a path has to start with."""

    def __init__(self, spec: Data) -> None:
        self._rules: Sequence[Data] = spec["rules"]
        self._hosts = [rule["match"]["host"] for rule in self._rules if "host" in rule["match"]]
        self._hosts += [*spec["ingress"]["hosts"], *spec["httpRoute"]["hostnames"]]
        self._by_start: dict[str, list[int]] = defaultdict(list)
        self._by_path: dict[str, list[int]] = defaultdict(list)
        self._tests = 0
        for index, rule in enumerate(self._rules):
            if "deny" in rule or "redirect" in rule:
                table = self._by_path if "path" in rule["match"] else self._by_start
                table[_start(rule["match"])].append(index)
        self._lengths = sorted(set(map(len, self._by_start)))

    def shadowing(self, index: int) -> int | None:
        match = self._rules[index]["match"]
        for earlier in itertools.takewhile(lambda number: number < index, self._for_path(_start(match))):
            if "unless" not in self._rules[earlier] and implies(match, self._rules[earlier]["match"]):
                return earlier
        return None

    def endless_way(self, request: _Request) -> list[int]:
        """The rules that it goes through, or none if it comes to an end."""
        way = []
        try:
            for _ in range(_MOST_REDIRECTS + 1):
                index = next((each for each in self._for_path(request.path) if self._applies(each, request)), None)
                if index is None or "redirect" not in self._rules[index]:
                    return []
                way.append(index)
                before, request = request, _redirected(self._rules[index], request)
                if request.host != before.host and not any(_is_host(request.host, each) for each in self._hosts):
                    return []  # It may be another site's.
        except _NoVerdict:
            return []
        return list(dict.fromkeys(way))

    def _for_path(self, path: str) -> list[int]:
        starts = (self._by_start.get(path[:length], ()) for length in self._lengths if length <= len(path))
        return sorted(itertools.chain(self._by_path.get(path, ()), *starts))

    def _applies(self, index: int, request: _Request) -> bool:
        self._tests += 1
        if self._tests > _MOST_TESTS:
            raise _NoVerdict
        rule = self._rules[index]
        return _holds(rule["match"], request) and not ("unless" in rule and _holds(rule["unless"], request))


def implies(match: Data, other: Data) -> bool:
    """Whether it is sure that `other` holds for every request that `match` holds for."""
    for field, wanted in other.items():
        if not wanted or wanted == match.get(field):
            continue
        if field == "query":
            follows = all(each in queries(match) for each in queries(other))
        elif field == "pathPrefix":
            follows = (_start(match) or "/").startswith(_plain(wanted))
        else:
            follows = field == "path" and "path" in match and _plain(wanted) == _start(match)
        if not follows:
            return False
    return True


def _plain(path: str) -> str:
    return plain_path(path).decode(errors="replace")


def _start(match: Data) -> str:
    if path := match.get("path") or match.get("pathPrefix"):
        return _plain(path)
    literal = re.match(r"\^((?:[-\w/](?![?*{]))*)[^|]*$", match.get("pathRegex", ""), re.ASCII)
    return literal[1] if literal else ""


def _samples(rule: Data) -> Iterator[_Request]:
    match, target = rule["match"], rule["redirect"].get("path", "/").partition("?")[0].partition("#")[0]
    paths = [_start(match) or "/"]
    if "pathRegex" in match or not match.keys() & set(PATH_FIELDS):
        paths += dict.fromkeys(_plain(CAPTURE.sub(guess, target)) for guess in ("1", "a"))
    query = tuple((unquote(each["name"]), each.get("value", each.get("regex", ""))) for each in queries(match))
    host, method = match.get("host", _SOME_HOST).replace("*", "a").lower(), (match["methods"] or ["GET"])[0]
    visitor = tuple(repr((field, match[field])) for field in _OF_THE_VISITOR if match.get(field))
    for path, scheme in itertools.product(paths, ("https", "http")):
        yield _Request(scheme, host, path, query, method, visitor)


def _holds(match: Data, request: _Request) -> bool:
    return bool(
        ("host" not in match or _is_host(request.host, match["host"]))
        and match.get("scheme", request.scheme) == request.scheme
        and request.method in (match["methods"] or [request.method])
        and all(repr((field, match[field])) in request.visitor for field in _OF_THE_VISITOR if match.get(field))
        and ("path" not in match or request.path == _plain(match["path"]))
        and request.path.startswith(_plain(match.get("pathPrefix", "/")))
        and ("pathRegex" not in match or _search(match["pathRegex"], request.path))
        and all(any(_is_parameter(*pair, wanted) for pair in request.query) for wanted in queries(match))
    )


def _is_host(host: str, wanted: str) -> bool:
    return fnmatchcase(host, wanted.lower())


def _is_parameter(name: str, value: str, wanted: Data) -> bool:
    """A sample has the regular expression itself in place of a value that matches it."""
    if not fnmatchcase(name, unquote(wanted["name"])):
        return False
    return value == wanted.get("value", wanted.get("regex", value)) or bool(
        "regex" in wanted and _search(wanted["regex"], value)
    )


def _redirected(rule: Data, request: _Request) -> _Request:
    redirect, match, path, own_query = rule["redirect"], rule["match"], request.path, ""
    if "pathPrefix" in redirect:
        path = _plain(redirect["pathPrefix"]) + path.removeprefix(_plain(match["pathPrefix"]))
    elif "path" in redirect:
        groups = _search(match["pathRegex"], path).groups("") if "pathRegex" in match else ()
        filled = CAPTURE.sub(lambda found: groups[int(found[1]) - 1], redirect["path"].partition("#")[0])
        path, _, own_query = filled.partition("?")
    kept = request.query if redirect.get("keepQuery", "?" not in redirect.get("path", "")) else ()
    return replace(
        request,
        scheme=redirect.get("scheme", request.scheme),
        host=redirect.get("host", request.host).lower(),
        path=_plain(path) if "path" in redirect else path,
        query=(*parse_qsl(own_query, keep_blank_values=True), *kept),
        method=request.method if redirect["status"] >= 307 else "GET",
    )


def _search(regex: str, text: str) -> Any:
    if not (compiled := _compiled(regex)):
        raise _NoVerdict
    return compiled.search(text)


@functools.lru_cache(maxsize=256)
def _compiled(regex: str) -> Any:
    import re2  # type: ignore[import-untyped]  # Few specs need it.

    options = re2.Options()
    options.max_mem, options.log_errors = 1 << 18, False
    try:
        return re2.compile(regex, options)
    except re2.error:
        return None
