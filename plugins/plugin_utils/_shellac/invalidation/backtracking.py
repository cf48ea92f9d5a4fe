"""Works out the longest header on which a ban's pattern is safe.

varnishd matches a ban with PCRE2's interpreter, never its JIT, and with the library's own limits: the parameters
`pcre2_*` do not apply. It panics on any result other than a match or a mismatch. The limit that a pattern can reach is
10 million steps from one starting point, where a step is a choice that the matcher may come back to. Each open choice
also holds a frame on the heap.

The pattern is read from right to left. For the rest of the pattern at each point, `_Rest` has an upper bound on its
steps, as a function of the bytes that are left. A choice multiplies that bound only if several of its options can go on
with the same next byte.
"""

import bisect
import functools
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from .model import Refusal
from .patterns import DOT, Group, Node, Pattern, Repeat

ANY_LENGTH = 1 << 20  # ten times the response headers that a pod accepts by default
_SHORTEST_USEFUL = 256
_MOST_STEPS = 8_000_000
_MOST_STEPS_FROM_ALL_STARTS = 200_000_000  # a few seconds, for which a lookup or the ban lurker is held up
_MOST_HEAP_BYTES = 16 << 20
_MOST_VISITS = 40_000  # which bounds the time that the agent spends here
_FEW = 16  # up to this count a repetition is taken at its count, and past it as endless

_END = 1 << 257  # stands for the end of the header among the next bytes
_EMPTY = 1 << 258  # comes through a part of a pattern that can match without taking a byte
_ANYTHING = DOT | _END

# The term k counts C(n + k, k) steps for n bytes, so a sum over all shorter lengths moves each term up by one.
Steps = tuple[int, ...]


class _Rest(NamedTuple):
    first: int  # the next bytes with which it can match
    steps: Steps = ()
    wasted: int = 0  # its steps with any other next byte
    certain: int = 0  # _ANYTHING if it cannot fail, _END if it cannot fail at the end of the header
    frames: int = 0
    frames_per_byte: int = 0


_MATCHED = _Rest(_ANYTHING, certain=_ANYTHING)


@functools.lru_cache(maxsize=64)
def longest_safe_subject(regex: str) -> int:
    """In bytes, up to ANY_LENGTH. Raises Refusal if the pattern is not safe even on an ordinary URL."""
    pattern = Pattern(regex)
    whole = _Analysis().before(pattern.tree, _MATCHED)
    from_all_starts = whole.steps if all(map(_starts_once, pattern.tree.branches)) else (0, *whole.steps)
    frame_bytes = 160 + 16 * pattern.captures

    def is_unsafe(length: int) -> bool:
        return (
            _count(whole.steps, length) > _MOST_STEPS
            or _count(from_all_starts, length) > _MOST_STEPS_FROM_ALL_STARTS
            or (whole.frames + whole.frames_per_byte * length) * frame_bytes > _MOST_HEAP_BYTES
        )

    if is_unsafe(_SHORTEST_USEFUL):
        raise _too_costly()
    return bisect.bisect(range(ANY_LENGTH + 1), False, key=is_unsafe) - 1


def _too_costly() -> Refusal:
    return Refusal(
        400,
        "the pattern can take for ever to match, which makes varnishd panic: let each repeated part end at a character "
        "that it cannot match, as in [^/]*/",
    )


def _starts_once(branch: list[Node]) -> bool:
    """PCRE2 tries a pattern that starts with `.*` from the start of the subject alone."""
    return branch[:1] in (["start"], [Repeat(DOT, 0, None, False)])


def _count(steps: Steps, length: int) -> int:
    return sum(factor * math.comb(length + power, power) for power, factor in enumerate(steps))


def _sum(*all_steps: Steps) -> Steps:
    return tuple(map(sum, itertools.zip_longest(*all_steps, fillvalue=0)))


def _largest(all_steps: Iterable[Steps]) -> Steps:
    return tuple(map(max, itertools.zip_longest(*all_steps, fillvalue=0)))


def _times(count: int, steps: Steps) -> Steps:
    return tuple(count * factor for factor in steps)


def _either(options: list[_Rest]) -> _Rest:
    by_first: dict[int, Steps] = {}
    for option in options:
        by_first[option.first] = _sum(by_first.get(option.first, ()), option.steps)
    seen = shared = 0
    for first in by_first:
        seen, shared = seen | first, shared | seen & first
    rivals = _sum(*(steps for first, steps in by_first.items() if first & shared))
    wasted = sum(2 + option.wasted for option in options)
    return _Rest(
        seen,
        _sum((wasted,), _largest([rivals, *by_first.values()])),
        wasted,
        max(option.certain for option in options),
        2 + max(option.frames for option in options),
        max(option.frames_per_byte for option in options),
    )


class _Analysis:
    def __init__(self) -> None:
        self._visits = 0

    def before(self, node: Node, rest: _Rest) -> _Rest:
        """The bound for `node` followed by `rest`."""
        self._visits += 1
        if self._visits > _MOST_VISITS or len(rest.steps) > _FEW or max(rest.steps, default=0) > _MOST_STEPS:
            raise _too_costly()
        if isinstance(node, int):
            return rest._replace(first=node, wasted=0, certain=0)
        if isinstance(node, Group):
            return self._group(node, rest)
        if isinstance(node, Repeat):
            if isinstance(node.body, int):
                return _run_of_bytes(node.body, node, rest)
            return self._repeated_group(node.body, node, rest)
        if node == "end":
            return rest._replace(first=rest.first & (_END | _EMPTY), certain=rest.certain & _END)
        return rest._replace(certain=0)

    def _group(self, group: Group, rest: _Rest) -> _Rest:
        # The end of a lookaround is not the end of the match, so the time that a run inside it takes has to count.
        after = rest if group.kind == "plain" else _Rest(_ANYTHING)
        options = [
            functools.reduce(lambda tail, node: self.before(node, tail), reversed(branch), after)
            for branch in group.branches
        ]
        inside = _either(options)
        if group.kind == "plain":
            return inside
        # The matcher never comes back into these. It tries a lookbehind at each length that it may have.
        steps = _sum(_times(256 if group.kind == "behind" else 1, inside.steps), rest.steps)
        per_byte = max(inside.frames_per_byte, rest.frames_per_byte)
        return _Rest(_ANYTHING | rest.first, steps, 0, 0, inside.frames + rest.frames, per_byte)

    def _repeated_group(self, group: Group, repeat: Repeat, rest: _Rest) -> _Rest:
        if repeat.most is None or repeat.most - repeat.least > _FEW:
            tail = self._loop(group, rest)
        else:
            tail = rest
            for _ in range(repeat.most - repeat.least):
                tail = _either([self.before(group, tail), rest])
        for _ in range(repeat.least):
            tail = self.before(group, tail)
        return tail

    def _loop(self, group: Group, rest: _Rest) -> _Rest:
        """Safe only if each round takes a byte, and can end in one way that lets the match go on."""
        entry = self.before(group, _Rest(_EMPTY))
        if entry.first & _EMPTY:
            raise _too_costly()
        certain = _ANYTHING if rest.certain == _ANYTHING else 0
        again = _Rest(entry.first | rest.first, (), 2 + entry.wasted + rest.wasted, certain)
        one_round = self.before(group, again)
        # A round that can end in several ways pays more than once for what follows it.
        price = 1 + max(one_round.steps)
        with_price = self.before(group, again._replace(steps=(price,))).steps
        if with_price[0] - one_round.steps[0] > price or any(_sum(with_price, _times(-1, one_round.steps))[1:]):
            raise _too_costly()
        leaving = rest.steps if entry.first & rest.first and not certain else ()
        steps = _sum((0, *_sum(one_round.steps, (again.wasted,), leaving)), rest.steps)
        per_byte = max(2 + one_round.frames + one_round.frames_per_byte, rest.frames_per_byte)
        return _Rest(again.first, steps, again.wasted, certain, 2 + rest.frames, per_byte)


def _run_of_bytes(members: int, repeat: Repeat, rest: _Rest) -> _Rest:
    runs_to_the_end = members == DOT and repeat.most is None and not repeat.lazy
    is_final = rest.certain == _ANYTHING or (runs_to_the_end and rest.certain == _END)
    if is_final:
        steps = _sum((1,), rest.steps)
    else:
        # If the rest cannot start with one of these bytes, it gets further only behind the longest run.
        each, once = (rest.steps, ()) if members & rest.first else ((), rest.steps)
        each = _sum((1 + rest.wasted,), each)
        is_short = repeat.most is not None and repeat.most - repeat.least <= _FEW
        steps = _sum(_times((repeat.most or 0) - repeat.least + 1, each) if is_short else (0, *each), once)
    if repeat.least:
        return _Rest(members, steps, 0, 0, 1 + rest.frames, rest.frames_per_byte)
    certain = _ANYTHING if is_final else rest.certain
    return _Rest(members | rest.first, steps, 1 + rest.wasted, certain, 1 + rest.frames, rest.frames_per_byte)
