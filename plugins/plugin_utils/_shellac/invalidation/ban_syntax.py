"""Varnish's grammar of bans, for check mode, in which no Varnish may be asked. What is in doubt passes."""

from __future__ import annotations

import re
import warnings

_TEXT_OPERATORS = ("==", "!=", "~", "!~")
_DURATION_OPERATORS = ("==", "!=", ">", ">=", "<", "<=")
_DURATION_FIELDS = ("obj.ttl", "obj.age", "obj.grace", "obj.keep", "obj.last_hit")
# Python's other complaints may be about syntax that only PCRE has.
_ALSO_WRONG_IN_PCRE = ("missing )", "unbalanced parenthesis", "unterminated character set", "bad escape (end")


def syntax_problem(ban: str) -> str:
    """`ban` has been through `checked_ban`, so its words hold no space."""
    words = ban.split(" ")
    if len(words) % 4 != 3 or any(word != "&&" for word in words[3::4]):
        return f"{ban[:200]!r} must be FIELD OPERATOR ARGUMENT, or several of them joined by &&"
    conditions = zip(words[0::4], words[1::4], words[2::4], strict=True)
    return next(filter(None, (_condition_problem(*condition) for condition in conditions)), "")


def _condition_problem(field: str, operator: str, argument: str) -> str:
    is_duration = field in _DURATION_FIELDS
    if not (is_duration or field == "obj.status" or re.fullmatch(r"obj\.http\..+", field)):
        return (
            f"a ban cannot test {field}; use req.url, req.http.host, obj.status, obj.http.NAME or a time like obj.age"
        )
    operators = _DURATION_OPERATORS if is_duration else _TEXT_OPERATORS
    if operator not in operators:
        return f"{operator} is not one of the operators {' '.join(operators)}"
    if is_duration and not re.fullmatch(r"[-+]?[\d.]+(ms|[smhdwy])", argument):
        return f"{field} needs a duration such as 30s, not {argument}"
    return _pattern_problem(argument) if operator in ("~", "!~") else ""


def _pattern_problem(pattern: str) -> str:
    if "[:" in pattern or "\\Q" in pattern:  # Python would misread a POSIX class or quoted text
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except re.error as error:
        if error.msg.startswith(_ALSO_WRONG_IN_PCRE) or (error.msg == "nothing to repeat" and error.pos == 0):
            return f"{pattern[:200]} is not a regular expression: {error.msg}"
    except (OverflowError, RecursionError):
        pass
    return ""
