"""Sorts a long list of rules into a tree of subroutines, each behind a guard that rules out all of it at once.

So a request meets few of a thousand rules. It also keeps each subroutine small, which varnishd's stack needs: gcc
gives every statement of a subroutine its own room there, whether or not it runs.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .quoting import pattern

_WIDTH = 10
_ATOM = re.compile(r"\\x..|\\.|\.\+|.")
_LONGEST_GUARD = 16_000  # characters; PCRE compiles a pattern to at most 64 KB
# These mean something else in a larger pattern, or multiply its size.
_STANDS_ALONE = re.compile(r"\\[1-9gkQ]|\(\*|\(\?(?![:=!]|<[=!]|i[:)])|\)\{")


@dataclass(frozen=True)
class Clue:
    """A rule can only apply if one of `regexes` matches. `test` is that condition, with `{0}` for the pattern."""

    test: str
    regexes: tuple[str, ...]
    frame: str = ""  # If they are plain text and wildcards, this is the pattern around them, with `{}` for them.


@dataclass(frozen=True)
class Group:
    members: Sequence[Group]
    clues: Sequence[Clue]  # empty if it may apply to any request
    item: Any = None  # of one with no members

    @property
    def guard(self) -> str:
        # PCRE tries a pattern at the start alone only if each alternative is anchored.
        kinds: dict[tuple[str, str, bool], list[str]] = {}
        for clue in self.clues:
            kinds.setdefault((clue.test, clue.frame, clue.regexes[0].startswith("^")), []).extend(clue.regexes)
        tests = []
        for (test, frame, _), regexes in kinds.items():
            if frame:
                either = frame.format(factored(sorted({tuple(_ATOM.findall(regex)) for regex in regexes})))
            else:
                either = "|".join(f"(?:{regex})" for regex in regexes)
            if len(either) > _LONGEST_GUARD:
                return ""
            tests.append(test.format(pattern(either)))
        return " || ".join(tests)


def factored(texts: Sequence[tuple[str, ...]], depth: int = 8) -> str:
    """A pattern for any of these sorted texts, in which PCRE reads a start that they share only once."""
    shared = len([*itertools.takewhile(lambda pair: pair[0] == pair[1], zip(texts[0], texts[-1], strict=False))])
    start, rests = "".join(texts[0][:shared]), [text[shared:] for text in texts]
    if len(texts) == 1:
        return start
    branches = itertools.groupby(rests, lambda rest: rest[:1] if depth else rest)
    return f"{start}(?:{'|'.join(factored([*branch], depth - 1) for _, branch in branches)})"


def grouped(items: Sequence[Any], clues: Sequence[Clue | None]) -> Sequence[Group]:
    """The order stays. A short list is left as it is."""
    leaves = [
        Group((), [clue] if clue and (clue.frame or not _STANDS_ALONE.search(clue.regexes[0])) else [], item)
        for item, clue in zip(items, clues, strict=True)
    ]
    if len(leaves) <= _WIDTH:
        return leaves
    runs = itertools.groupby(leaves, lambda leaf: bool(leaf.clues))
    return _folded([each for has_clues, run in runs for each in _folded([*run], 1 if has_clues else _WIDTH)], _WIDTH)


def _folded(groups: Sequence[Group], at_most: int) -> Sequence[Group]:
    while len(groups) > at_most:
        groups = [_joined(groups[start : start + _WIDTH]) for start in range(0, len(groups), _WIDTH)]
    return groups


def _joined(members: Sequence[Group]) -> Group:
    clues = dict.fromkeys(clue for member in members for clue in member.clues)
    return Group(members, [*clues] if all(member.clues for member in members) else [])
