"""A guard lets through all that one of its rules may match, and nothing else."""

import re

from _shellac.vcl.guards import Clue, grouped
from hypothesis import given
from hypothesis import strategies as st

TEXTS = st.text("ab.+\\", max_size=12)


@given(st.lists(TEXTS, min_size=11, max_size=40), TEXTS)
def test_a_guard_is_the_sum_of_its_clues(texts, other):
    (group,) = grouped(texts, [Clue("{0}", (re.escape(text),), "^{}$") for text in texts])
    guard = re.compile(group.guard.strip('"'))
    assert all(map(guard.search, texts)) and bool(guard.search(other)) == (other in texts)


def test_the_order_stays_and_no_subroutine_is_long():
    def items(groups):
        assert len(groups) <= 10
        return [item for group in groups for item in (items(group.members) if group.members else [group.item])]

    clues = [None if number % 7 == 0 else Clue("{0}", (f"^/{number}",)) for number in range(1000)]
    assert items(grouped(range(1000), clues)) == list(range(1000))
