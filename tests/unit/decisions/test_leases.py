"""No pod holds a lease while it lacks a purge that was answered 200, in seeded schedules of faults."""

import os

import pytest
from shellac.agent import tasks
from shellac.agent.invalidation import fence, journal, timing

from tests.support.simulation import simulate

SCHEDULES = int(os.environ.get("SHELLAC_SCHEDULES", "2000"))
FIRST = ("cut_off", "cut_off_from_everything", "cut_off_from_everything", "cut_one_link", "lose_api", "kill_agent")
LATER = (*FIRST, "heal", "heal", "regain_api", "replace_pod", "replace_fence", "empty_fence")


def faults(draw):
    return [draw.choice(FIRST), *draw.choices(LATER, k=draw.randint(1, 3))]


@pytest.mark.timeout(60 + SCHEDULES // 4)
def test_the_guarantee_holds_in_every_schedule(monkeypatch):
    promised = fence_leases = 0
    for seed in range(SCHEDULES):
        world = simulate(seed, faults, monkeypatch)
        assert not world.stale, "\n".join([f"seed {seed}", *world.story, *world.stale[:3]])
        promised, fence_leases = promised + len(world.promised), fence_leases + world.fence_leases
    assert tasks.recent_failures() == []
    assert min(promised, fence_leases) > SCHEDULES / 2, "pods that never answer or never cache would pass too"


def trusts_a_lost_fence(monkeypatch):
    monkeypatch.setattr(fence.Fence, "_is_intact", lambda *_: True)


def does_not_wait_for_leases(monkeypatch):
    monkeypatch.setattr(timing, "WAIT_OUT", 1)


def never_catches_up(monkeypatch):
    monkeypatch.setattr(journal.Journal, "missed_by", lambda *_: iter(()))
    monkeypatch.setattr(journal.Journal, "behind", lambda *_: False)


@pytest.mark.parametrize("flaw", [trusts_a_lost_fence, does_not_wait_for_leases, never_catches_up])
def test_the_schedules_find_a_flaw(flaw, monkeypatch):
    flaw(monkeypatch)
    assert any(simulate(seed, faults, monkeypatch).stale for seed in range(500))
