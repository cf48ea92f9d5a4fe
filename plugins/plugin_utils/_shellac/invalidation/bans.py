"""Ban expressions, in a form that the ban lurker can clear and that cannot make varnishd panic."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .backtracking import ANY_LENGTH, longest_safe_subject
from .model import CONTROL, Invalidation, Refusal
from .words import one_word

EVERYTHING = "obj.status != 0"
MAX_BAN_BYTES = 16384

_WORD = re.compile(r'"[^"]*"|[^ \t]+')
_LURKER_FIELDS = {"req.url": "obj.http.x-url", "req.http.host": "obj.http.x-host"}
# varnishd panics on a header name of more than 126 characters.
_SUBJECT = re.compile(r"obj\.http\.[!#$%&'*+.^`|~\w-]{1,126}|(?!obj\.http\.)[\w.-]{1,100}", re.ASCII)
_OPERATORS = ("==", "!=", "~", "!~", ">", ">=", "<", "<=")
_LONGEST_ORDINARY_HEADER = 96 << 10


class Condition(NamedTuple):
    subject: str
    operator: str
    argument: str

    def __str__(self) -> str:
        return " ".join(self)


def parse_ban(expression: str) -> list[Condition]:
    """Of a ban in an `Invalidation`, which has no quotes and one space between its words."""
    words = expression.split(" ")
    return list(map(Condition, words[::4], words[1::4], words[2::4]))


def matching(header: str, regex: str) -> str:
    """A ban condition on a stored header."""
    return f"obj.http.{header} ~ {one_word(regex) or '^'}"


def by_bans(kind: str, expressions: Iterable[str]) -> Invalidation:
    """The one way from a client's expressions to the bans that Varnish gets. Raises Refusal."""
    invalidation = Invalidation(kind)
    for expression in expressions:
        conditions = _checked_conditions(expression)
        limits = _length_limits(conditions)
        # Varnish tests conditions from left to right, so a costly pattern never sees a header that is too long for it.
        guards = [Condition(subject, "!~", _longer_than(length)) for subject, length in limits.items()]
        invalidation.bans.append(_joined([*guards, *conditions]))
        # An object with such a header may be meant, so it goes untested.
        cheap = [condition for condition in conditions if _safe_length(condition) == ANY_LENGTH]
        invalidation.bans += [_joined([guard._replace(operator="~"), *cheap]) for guard in guards]
        invalidation.notes += [
            f"the pattern is too costly to try on more than {length} bytes, so objects with a longer "
            f"{subject.removeprefix('obj.http.')} are removed without that test"
            for subject, length in limits.items()
            if length < _LONGEST_ORDINARY_HEADER
        ]
    return invalidation


def _checked_conditions(expression: str) -> list[Condition]:
    """Varnish decides which fields there are, and which operators and values each takes."""
    if len(expression) > MAX_BAN_BYTES:
        raise Refusal(413, f"the ban is longer than {MAX_BAN_BYTES} bytes")
    if CONTROL.search(expression):
        raise Refusal(400, "the ban has a line break or another control character")
    if not (words := _WORD.findall(expression)):
        raise Refusal(400, "the ban is empty")
    if any(word.startswith('"') and not word[1:].endswith('"') for word in words):
        raise Refusal(400, "the ban has a quote that is not closed")
    # Varnish 7.1 misreads quoted words, at times in silence, so a ban never has any.
    words = [word[1:-1] if word.startswith('"') else word for word in words]
    if any(word != "&&" for word in words[3::4]):
        raise Refusal(400, "Expected && between conditions, each of which is FIELD OPERATOR ARGUMENT")
    if len(words) % 4 != 3:
        raise Refusal(400, "Expected comparison operator and argument: a condition is FIELD OPERATOR ARGUMENT")
    return [_condition(*words[index : index + 3]) for index in range(0, len(words), 4)]


def _condition(subject: str, operator: str, argument: str) -> Condition:
    if not _SUBJECT.fullmatch(subject):
        raise Refusal(400, "a field of the ban is not a name, or the name of its header is longer than 126 characters")
    if subject.lower().startswith("req."):
        if subject.lower() not in _LURKER_FIELDS:
            raise Refusal(400, f"{subject} would keep the ban for ever: match a header of obj.http instead")
        subject = _LURKER_FIELDS[subject.lower()]
    if operator not in _OPERATORS:
        raise Refusal(400, f"{subject} must be followed by one of the operators {' '.join(_OPERATORS)}")
    if operator in ("~", "!~"):
        return Condition(subject, operator, one_word(argument) or "^")
    if re.fullmatch(r'[^ \t"]+', argument):
        return Condition(subject, operator, argument)
    if operator in ("==", "!="):
        return Condition(subject, "~" if operator == "==" else "!~", one_word(f"^{re.escape(argument)}$"))
    raise Refusal(400, f"{subject} {operator} needs a duration such as 30s")


def _safe_length(condition: Condition) -> int:
    return longest_safe_subject(condition.argument) if condition.operator in ("~", "!~") else ANY_LENGTH


def _length_limits(conditions: list[Condition]) -> dict[str, int]:
    limits: dict[str, int] = {}
    for condition in conditions:
        if (length := _safe_length(condition)) < ANY_LENGTH:
            limits[condition.subject] = min(length, limits.get(condition.subject, _LONGEST_ORDINARY_HEADER))
    return limits


def _longer_than(length: int) -> str:
    """RE2 counts to 1,000 at most, and should be able to read a ban too."""
    thousands, rest = divmod(length + 1, 1000)
    return "^" + ".{1000}" * thousands + f".{{{rest}}}"


def _joined(conditions: list[Condition]) -> str:
    return " && ".join(map(str, conditions))
