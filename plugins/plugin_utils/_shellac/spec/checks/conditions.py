"""Conditions that no request can meet, and the groups of a rule's regular expression."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...vcl.matching import plain_path, queries

_ESCAPE_OR_CLASS = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*\]")
_INNERMOST_GROUP = re.compile(r"\((\?<?[!=])?([^()]*)\)([?*]|\{0)?")
_CAPTURING_GROUP = re.compile(r"\((?:(?![?*])|\?(?:P?<(?![=!])|'))")
_QUESTION_MARK = "\0"
_USE_QUERY = "a path has no query; match that with `query: {name: NAME, value: VALUE}`"


def impossible_conditions(match: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each field, with the cause."""
    path, regex = match.get("path", ""), match.get("pathRegex", "")
    if "?" in path:
        yield "path", f"never matches: {_USE_QUERY}"
    elif "#" in path:
        yield "path", "never matches: a browser does not send the part from # on"
    elif path and not plain_path(path).startswith(plain_path(match.get("pathPrefix", "/"))):
        yield "path", "never matches, since it does not start with pathPrefix"
    if _needs_question_mark(regex):
        yield "pathRegex", f"never matches: {_USE_QUERY}"
    elif re.fullmatch(r"\^\w(?![?*{])[^|]*", regex):
        yield "pathRegex", "never matches: a path starts with /, and has no scheme or host"
    if any({"value", "regex"} <= each.keys() for each in queries(match)):
        yield "query", "takes a value or a regex, not both"


def count_groups(regex: str) -> int:
    return len(_CAPTURING_GROUP.findall(_ESCAPE_OR_CLASS.sub(".", regex)))


def _needs_question_mark(regex: str) -> bool:
    def needs_it(alternatives: str) -> bool:
        return all(re.search(_QUESTION_MARK + r"(?![?*]|\{0)", each) for each in alternatives.split("|"))

    def reduced(group: re.Match[str]) -> str:
        return _QUESTION_MARK if not group[1] and not group[3] and needs_it(group[2]) else "."

    text, count = _ESCAPE_OR_CLASS.sub(lambda found: _QUESTION_MARK if found[0] in (r"\?", "[?]") else ".", regex), 1
    while count and _QUESTION_MARK in text:
        text, count = _INNERMOST_GROUP.subn(reduced, text)
    return needs_it(text)
