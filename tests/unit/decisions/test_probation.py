"""Which config an agent blames for a panic of varnishd."""

import pytest
from _shellac.vcl import VCLError
from shellac.agent.config.configs import Choice
from shellac.agent.config.crashes import Probation

A, B, C = (Choice({"hash": name}) for name in "abc")
PANIC = "Panic at: now\nWrong turn\nthe request"


@pytest.mark.parametrize(
    ("run", "seconds", "returns_to"),
    [([A, B], 1, A), ([A, B, B], 299, A), ([A, B, C], 1, B), ([A, B], 301, None), ([A], 1, None), ([A, B, A], 1, None)],
    ids=["new", "with other endpoints", "the last", "proven", "the first", "a step back"],
)
def test_only_a_new_config_is_blamed(run, seconds, returns_to):
    now = 0
    probation = Probation(lambda: now)
    for old, new in zip([None, *run], run, strict=False):
        probation.begin(old, new)
    now = seconds
    assert probation.fail(PANIC) == returns_to
    if returns_to:
        with pytest.raises(VCLError, match=r"made varnishd crash.*Wrong turn$"):
            probation.check(run[-1])
        probation.pardon(run[-1])
    probation.check(run[-1])
