"""No pod holds a lease while it lacks a purge that was answered 200, in seeded schedules of faults."""

import os

import pytest
from shellac.agent import tasks
from shellac.agent.mesh import fence, journal, members, mesh, timing

from tests.support.simulation import simulate

SCHEDULES = int(os.environ.get("SHELLAC_SCHEDULES", "2000"))
FIRST = ("cut_off", "cut_off_from_everything", "cut_off_from_everything", "cut_one_link", "lose_api", "kill_agent")
LATER = (*FIRST, "heal", "heal", "regain_api", "replace_pod", "replace_fence", "empty_fence")


def faults(draw):
    return [draw.choice(FIRST), *draw.choices(LATER, k=draw.randint(1, 3))]


@pytest.mark.timeout(60 + SCHEDULES)
def test_the_guarantee_holds_in_every_schedule(monkeypatch):
    promised = fence_leases = 0
    for seed in range(SCHEDULES):
        world = simulate(seed, faults, monkeypatch)
        assert not world.stale, "\n".join([f"seed {seed}", *world.story, *world.stale[:3]])
        promised, fence_leases = promised + len(world.promised), fence_leases + world.fence_leases
    assert tasks.recent_failures() == []
    assert min(promised, fence_leases) > SCHEDULES / 2, "pods that never answer or never cache would pass too"


def changes_of_members(draw):
    """No partitions here: with one, and no API server, a pod that was alone cannot learn of others."""
    first = draw.choice(("delete_service", "lock_out", "lock_out", "restore_a_copy"))
    second = draw.choice(("drain_the_others", "drain_pod", "replace_pod", "scale_up"))
    later = ("wait", "wait", "kill_agent", "lose_api", "regain_api", "restore_service", "drain_pod", "scale_up")
    return [first, second, "wait", *draw.choices(later, k=3)]


def change_members(seed, monkeypatch):
    world = simulate(seed, changes_of_members, monkeypatch, sizes=(1, 2, 3, 3))
    world.stale += (f"{pod.name} took a purge from the copy" for pod in world.pods if "foreign" in pod.applied)
    return world


@pytest.mark.timeout(60 + SCHEDULES)
def test_the_guarantee_holds_while_the_members_are_in_doubt(monkeypatch):
    promised = 0
    for seed in range(SCHEDULES // 8):
        world = change_members(seed, monkeypatch)
        assert not world.stale, "\n".join([f"seed {seed}", *world.story, *world.stale[:3]])
        promised += len(world.promised)
    assert tasks.recent_failures() == []
    assert promised > SCHEDULES / 8


def test_goodbyes_do_not_make_a_pod_that_loses_everything_a_majority(monkeypatch):
    for seed in range(20):
        world = simulate(seed, lambda _: ["lose_api", "lose_the_others", *["wait"] * 8], monkeypatch)
        assert world.promised and not world.stale, "\n".join([f"seed {seed}", *world.story, *world.stale[:3]])


def test_an_outage_of_the_api_server_alone_changes_nothing(monkeypatch):
    for seed in range(20):
        world = simulate(seed, lambda _: ["lose_api_everywhere", *["wait"] * 8], monkeypatch, sizes=(1, 2, 3))
        assert len(world.promised) == 9
        assert all(pod.agent.lease.held and pod.emptied < 1.6 for pod in world.pods)


@pytest.mark.parametrize(
    ("owner", "name", "flaw"),
    [
        (members, "_UNLISTED", ""),
        (members, "_UNCONFIRMED", ""),
        (members.Members, "turned_away", lambda *_: None),
        (mesh.Mesh, "_admits", lambda *_: True),
    ],
    ids=["alone in an empty list", "trusts an old list", "ignores callers", "admits any namespace"],
)
def test_the_changes_of_members_find_a_flaw(owner, name, flaw, monkeypatch):
    monkeypatch.setattr(owner, name, flaw)
    assert any(change_members(seed, monkeypatch).stale for seed in range(250))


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
