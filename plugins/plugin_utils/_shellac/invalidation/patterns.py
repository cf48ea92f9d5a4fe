"""Parses the part of PCRE2's syntax whose cost `backtracking` can bound, and refuses the rest.

Python's parser will not do: it reads POSIX classes differently, and it simplifies `(a|a)*` to something harmless.
A set of bytes is an integer with a bit for each. Where a set is not exact it is too large, which is the safe side.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import Literal, NoReturn

from .model import Refusal

BYTES = (1 << 256) - 1
DOT = BYTES | 1 << 256  # the extra bit tells `.` from a class that only seems to hold every byte


@dataclass(frozen=True, slots=True)
class Group:
    branches: list[list[Node]]
    kind: Literal["plain", "once", "behind"] = "plain"  # "once" is a lookahead or an atomic group


@dataclass(frozen=True, slots=True)
class Repeat:
    body: int | Group
    least: int
    most: int | None
    lazy: bool


Node = int | Group | Repeat | Literal["start", "end", "boundary"]

_DEEPEST = 30
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]+)(?:(,)([0-9]*))?\})([?+]?)")
_OPENING = re.compile(r"\((?:\?(?:P?<[A-Za-z_]\w*>|(?P<once>[=!>])|(?P<behind><[=!])|[ims-]*:)|(?![?*]))", re.ASCII)
_FLAGS = re.compile(r"\(\?[ims-]+\)")
_CASELESS = re.compile(r"\(\?[ms-]*i")
_QUOTED = re.compile(r"\\Q(.+?)(?:\\E|$)")
_ANCHOR = re.compile(r"[$^]|\\[AzZbBK]")
_ANCHORS: dict[str, Node] = {"^": "start", r"\A": "start", "$": "end", r"\z": "end", r"\Z": "end"}
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|x\{([0-9A-Fa-f]{1,2})\}|([dDsSwWtnrf])|([^A-Za-z0-9]))")
_CLASS_OPENING = re.compile(r"\[(?![:.=][^\]]*[:.=]\])(\^?)")
_POSIX = re.compile(r"\[:([a-z]+):\]")
_POSIX_CLASSES = {
    **{"alnum": "[A-Za-z0-9]", "alpha": "[A-Za-z]", "blank": r"[ \t]", "digit": r"\d", "lower": "[a-z]"},
    **{"graph": "[!-~]", "print": "[ -~]", "punct": r"[!-/:-@\[-`{-~]", "space": r"\s", "upper": "[A-Z]"},
    **{"word": r"\w", "xdigit": "[0-9A-Fa-f]", "ascii": r"[\x00-\x7f]", "cntrl": r"[\x00-\x1f\x7f]"},
}


@functools.cache
def _members(one_byte: str) -> int:
    return sum(1 << byte for byte in range(256) if re.fullmatch(one_byte, chr(byte), re.ASCII))


class Pattern:
    """`tree` is the parsed pattern, and `captures` the number of its capturing groups. Raises Refusal."""

    def __init__(self, text: str) -> None:
        self.captures = 0
        self._text, self._at = text, 0
        self._caseless = bool(_CASELESS.search(text))
        self.tree = Group(self._branches(0))
        if self._at < len(text):
            self._refuse("a parenthesis is not opened")

    def _refuse(self, cause: str) -> NoReturn:
        reason = f"is not a regular expression that a ban may have (Regex compile error: {cause})"
        raise Refusal(400, reason, about=self._text[:200])

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if match := token.match(self._text, self._at):
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        if found := self._text.startswith(text, self._at):
            self._at += len(text)
        return found

    def _branches(self, depth: int) -> list[list[Node]]:
        branches: list[list[Node]] = [[]]
        while self._at < len(self._text) and self._text[self._at] != ")":
            if self._skip("|"):
                branches.append([])
            elif anchor := self._take(_ANCHOR):
                branches[-1].append(_ANCHORS.get(anchor[0], "boundary"))
            elif quoted := self._take(_QUOTED):
                if quoted[1].startswith(r"\E"):
                    self._refuse("a quotation is empty")
                *others, last = (self._folded(1 << ord(letter)) for letter in quoted[1])
                branches[-1] += [*others, self._repeated(last)]
            elif not self._take(_FLAGS):
                branches[-1].append(self._repeated(self._atom(depth)))
        return branches

    def _atom(self, depth: int) -> int | Group:
        if _QUANTIFIER.match(self._text, self._at):
            self._refuse("there is nothing to repeat")
        if self._text.startswith("{,", self._at):  # PCRE2 10.43 made a quantifier of it
            self._refuse("write {0,N} for {,N}")
        if self._text[self._at] == "(":
            return self._group(depth)
        if self._text[self._at] == "[":
            return self._folded(self._class())
        return DOT if self._skip(".") else self._folded(self._byte())

    def _group(self, depth: int) -> Group:
        if not (opening := self._take(_OPENING)):
            self._refuse("verbs, recursion, conditions and flags other than i, m and s are not supported")
        if depth > _DEEPEST:
            self._refuse("groups are nested too deeply")
        branches = self._branches(depth + 1)
        if not self._skip(")"):
            self._refuse("a parenthesis is not closed")
        if opening["once"] or opening["behind"]:
            return Group(branches, "once" if opening["once"] else "behind")
        self.captures += not opening[0].endswith(":")
        return Group(branches)

    def _repeated(self, body: int | Group) -> Node:
        if not (quantifier := self._take(_QUANTIFIER)):
            return body
        sign, least, comma, most, manner = quantifier.groups("")
        if sign:
            return Repeat(body, int(sign == "+"), 1 if sign == "?" else None, manner == "?")
        most = most if comma else least
        if max(len(least), len(most)) > 5 or (most and int(most) < int(least)):
            self._refuse("a count is too large or out of order")
        return Repeat(body, int(least), int(most) if most else None, manner == "?")

    def _class(self) -> int:
        if not (opening := self._take(_CLASS_OPENING)):
            self._refuse("a POSIX class stands outside brackets")
        members = 0
        while not (members and self._skip("]")):
            if posix := self._take(_POSIX):
                if posix[1] not in _POSIX_CLASSES:
                    self._refuse("a POSIX class is unknown")
                members |= _members(_POSIX_CLASSES[posix[1]])
                continue
            if self._text.startswith(("[:", "[.", "[="), self._at):
                self._refuse("a bracket in a class needs a backslash")
            members |= (low := self._byte())
            if not self._text.startswith("-]", self._at) and self._skip("-"):
                high = self._byte()
                if low.bit_count() > 1 or high.bit_count() > 1 or high < low:
                    self._refuse("a range is not valid")
                members |= 2 * high - low
        return BYTES & ~members if opening[1] else members

    def _byte(self) -> int:
        if escape := self._take(_ESCAPE):
            if escape[3]:
                return _members(escape[0])
            return 1 << (ord(escape[4]) if escape[4] else int(escape[1] or escape[2], 16))
        if self._at == len(self._text):
            self._refuse("a bracket is not closed")
        if self._text[self._at] == "\\":
            self._refuse("back references and this kind of escape are not supported")
        self._at += 1
        return 1 << ord(self._text[self._at - 1])

    def _folded(self, members: int) -> int:
        if not self._caseless:
            return members
        return members | (members & _members("[A-Z]")) << 32 | (members & _members("[a-z]")) >> 32
