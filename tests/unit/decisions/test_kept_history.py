"""What the next agent learns from the pod's log of invalidations."""

import random

from _shellac.contracts.frames import encode
from shellac.agent.invalidation.history import History
from shellac.agent.invalidation.kept_history import KeptHistory
from shellac.agent.mesh import line_log
from shellac.agent.mesh.line_log import LineLog


def apply(history, hard, soft):
    """As the journal and then the invalidator do."""
    history._log.append(encode({"keys": " ".join(hard), "soft": " ".join(soft)}))
    history.add(hard, soft, [])


def test_the_next_agent_never_knows_less_than_it_claims(tmp_path, monkeypatch):
    """Beside a history that is never lost, through restarts, torn lines and changes of file."""
    monkeypatch.setattr(line_log, "_FILE_BYTES", 3000)
    draw, whole, kept, exact = random.Random(1), History(), KeptHistory(LineLog(tmp_path / "history")), 0
    for _ in range(1500):
        parts = [[f"key{draw.randrange(400)}"] if draw.random() < share else [] for share in (0.8, 0.2)]
        whole.add(*parts, [])
        apply(kept, *parts)
        if draw.random() < 0.05:
            with (tmp_path / "history").open("a") as torn:
                torn.write('["#abc-' * draw.randrange(2))
            stamp, kept = kept.stamp(), KeptHistory(LineLog(tmp_path / "history"))
            assert kept.stamp() == stamp
        number, keys = max(0, whole.stamps - draw.randrange(120)), [f"key{draw.randrange(400)}" for _ in range(3)]
        truth, answer = (each.since(each.stamp(number), keys, None) for each in (whole, kept))
        assert answer == truth or (answer.removal and whole.stamps - number > 40)
        exact += answer == truth and not truth.removal
    assert exact > 500


def test_a_history_that_cannot_be_read_is_not_trusted(tmp_path):
    first = KeptHistory(LineLog(tmp_path / "history"))
    apply(first, ["a"], [])
    with (tmp_path / "history").open("a") as file:
        file.write("\0\0\n")
    assert KeptHistory(LineLog(tmp_path / "history")).since(first.stamp(), ["b"], None).removal


def test_a_stamp_whose_batch_is_lost_may_have_named_anything(tmp_path):
    first = KeptHistory(LineLog(tmp_path / "history"))
    apply(first, ["a"], [])
    before = first.stamp()
    first.add(["b"], [], [])
    assert KeptHistory(LineLog(tmp_path / "history")).since(before, ["b"], None).removal
