"""Which config an agent blames for a panic of varnishd."""

import pytest
from _shellac.vcl import VCLError
from shellac.agent.config.configs import Choice
from shellac.agent.config.probation import Probation, Record

A, B, C = (Choice({"hash": name, "files": {}}) for name in "abc")
PANIC = "Panic at: now\nWrong turn\nthe request"


@pytest.mark.parametrize(
    ("run", "seconds", "returns_to"),
    [([A, B], 1, A), ([A, B, B], 299, A), ([A, B, C], 1, B), ([A, B], 301, None), ([A], 1, None), ([A, B, A], 1, None)],
    ids=["new", "with other endpoints", "the last", "proven", "the first", "a step back"],
)
def test_only_a_new_config_is_blamed(run, seconds, returns_to):
    now = 0
    probation = Probation([].append, lambda: now)
    for old, new in zip([None, *run], run, strict=False):
        probation.begin(old, new)
    now = seconds
    assert probation.fail(PANIC) == returns_to
    if returns_to:
        with pytest.raises(VCLError, match=r"made varnishd crash.*Wrong turn$"):
            probation.check(run[-1])
        probation.pardon(run[-1])
    probation.check(run[-1])


def records_of(old, new):
    records = []
    probation = Probation(records.append, lambda: 0)
    probation.begin(old, new)
    probation.fail(PANIC)
    return records


@pytest.mark.parametrize(
    ("lineage", "seconds", "returns_to"),
    [([B, A], 1, A), ([C, B, A], 1, A), ([B, A], 301, None), ([B], 1, None), ([C, A], 1, None)],
    ids=["published", "behind a candidate", "proven", "nothing before it", "no longer published"],
)
def test_another_agent_goes_on_from_the_record(lineage, seconds, returns_to):
    begun, blamed = records_of(A, B)
    probation = Probation([].append, lambda: seconds)
    assert probation.resume(begun, lineage) is None
    assert probation.fail(PANIC) == returns_to
    assert probation.resume(blamed, lineage) == (A if lineage[-2:] == [B, A] else None)


def test_new_values_put_no_blame_on_their_config():
    assert records_of(A, Choice(A.config, secrets={"key": "new"})) == [Record("")] * 2
