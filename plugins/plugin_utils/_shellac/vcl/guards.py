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
_LONGEST_GUARD = 6000  # characters; PCRE compiles a pattern to at most 64 KB
# These mean something else in a larger pattern, or multiply its size.
_STANDS_ALONE = re.compile(r"\\[1-9gkQ]|\(\*|\(\?(?![:=!]|<[=!]|i[:)])|\)\{")


@dataclass(frozen=True)
class Clue:
    """A rule can only apply if `regex` matches. `test` is the condition for that, with `{0}` for the pattern."""

    test: str
    regex: str


@dataclass(frozen=True)
class Group:
    members: Sequence[Group]
    clues: Sequence[Clue]  # empty if it may apply to any request
    item: Any = None  # of one with no members

    @property
    def guard(self) -> str:
        if sum(len(clue.regex) + 5 for clue in self.clues) > _LONGEST_GUARD:
            return ""
        # PCRE tries a pattern at the start alone only if each alternative is anchored.
        kinds: dict[tuple[str, bool], list[str]] = {}
        for clue in self.clues:
            kinds.setdefault((clue.test, clue.regex.removeprefix("(?i)").startswith("^")), []).append(clue.regex)
        either = ((test, "|".join(f"(?:{regex})" for regex in regexes)) for (test, _), regexes in kinds.items())
        return " || ".join(test.format(pattern(regex)) for test, regex in either)


def grouped(items: Sequence[Any], clues: Sequence[Clue | None]) -> Sequence[Group]:
    """The order stays. A short list is left as it is."""
    leaves = [
        Group((), [clue] if clue and not _STANDS_ALONE.search(clue.regex) else [], item)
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
