"""What a target is still owed."""

import math

from shellac.agent.invalidation.forwarding.backlog import MOST_BYTES, OVERFLOWED, Backlog, Entry

ANY = {"a": math.inf, "b": math.inf}


def backlog_of(*entries):
    backlog = Backlog()
    for entry in entries:
        backlog.add(entry)
    return backlog


def test_entries_go_in_order_and_only_as_far_as_the_local_promise_holds():
    backlog = backlog_of(*(Entry("a", seq, seq, "key") for seq in (3, 1, 2, 2)), Entry("b", 1, 9, "key"))
    assert [(each.origin, each.seq) for each in backlog.next_round({"a": 2})] == [("a", 1), ("a", 2)]
    backlog.advance({"a": 2})
    backlog.add(Entry("a", 1, 1, "heard of late"))
    backlog.advance({"a": 1})
    assert (len(backlog), backlog.oldest, backlog.done) == (2, 3, {"a": 2})


def test_a_backlog_past_its_size_becomes_one_purge_that_keeps_its_age():
    count = 3 * MOST_BYTES // 1000
    backlog = backlog_of(*(Entry("a", seq, seq, "k" * 1000) for seq in range(1, count + 1)))
    first, *rest = backlog.all()
    assert (first.everything, first.time) == (OVERFLOWED, 1)
    assert [each.seq for each in rest] == list(range(first.seq + 1, count + 1))
    assert sum(each.size for each in backlog.all()) <= MOST_BYTES
    assert list(backlog_of(Entry("a", 1, 1, "k"), *backlog.all()).all()) == [first, *rest]


def test_an_overflow_while_a_round_is_under_way_is_still_owed_after_it():
    backlog = backlog_of(Entry("a", 1, 1, "key"))
    (sent,) = backlog.next_round(ANY)
    backlog.add(Entry("a", 2, 2, "k" * MOST_BYTES))
    backlog.advance({"a": sent.seq})
    assert [each.everything for each in backlog.next_round(ANY)] == [OVERFLOWED]
