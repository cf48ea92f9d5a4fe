"""Ban expressions, in the form that Shellac hands to Varnish."""

from __future__ import annotations

import re

from ..vcl.quoting import one_word
from .model import CONTROL, Refusal

EVERYTHING = "obj.status != 0"
MAX_BAN_BYTES = 16384

_BAN_WORD = re.compile(r'"[^"]*"|[^ \t]+')
_LURKER_FIELDS = {"req.url": "obj.http.x-url", "req.http.host": "obj.http.x-host"}
# A repeated group with a repetition or a choice inside. When such a pattern runs out of steps, varnishd panics.
_RUNAWAY = re.compile(r"[*+}|][^()]*\)+(?:[*+]|\{\d*,)")
_ESCAPED_OR_CLASS = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]")


def matching(header: str, regex: str) -> str:
    """A ban condition on a stored header."""
    return checked_ban(f"obj.http.{header} ~ {one_word(regex) or '^'}")


def checked_ban(expression: str) -> str:
    """The expression in a form that the ban lurker can clear. Varnish judges its syntax."""
    if len(expression) > MAX_BAN_BYTES:
        raise Refusal(413, f"the ban is longer than {MAX_BAN_BYTES} bytes")
    if CONTROL.search(expression):
        raise Refusal(400, "the ban has a line break or another control character")
    words = _BAN_WORD.findall(expression)
    if not words:
        raise Refusal(400, "the ban is empty")
    for index in range(0, len(words), 4):
        subject = words[index].lower()
        if subject.startswith("req."):
            if subject not in _LURKER_FIELDS:
                raise Refusal(400, f"{words[index]} would keep the ban for ever: match a header of obj.http instead")
            words[index] = _LURKER_FIELDS[subject]
        if len(words) > index + 2:
            words[index + 1 : index + 3] = _unquoted(words[index + 1], words[index + 2])
    return " ".join(words)


def _unquoted(operator: str, argument: str) -> list[str]:
    """Varnish 7.1 misreads quoted arguments, at times in silence, so a ban never has any."""
    if len(argument) > 1 and argument[0] == argument[-1] == '"':
        argument = argument[1:-1]
    elif argument.startswith('"'):
        raise Refusal(400, "the ban has a quote that is not closed")
    if operator in ("~", "!~"):
        if _RUNAWAY.search(_ESCAPED_OR_CLASS.sub("x", argument)):
            raise Refusal(400, "the pattern repeats a group that repeats or branches, which can take for ever to match")
        return [operator, one_word(argument) or "^"]
    if operator in ("==", "!=") and not re.fullmatch(r'[^ \t"]+', argument):
        return ["~" if operator == "==" else "!~", one_word(f"^{re.escape(argument)}$")]
    return [operator, argument]
