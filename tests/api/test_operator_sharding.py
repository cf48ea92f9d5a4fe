"""Several replicas as processes, which are stopped, killed and frozen while they work."""

import collections
import os
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shellac.shim.kinds import ObjectKey
from shellac.shim.sharding.assignment import choose_shard

from tests.support.operator import SHARD, installation, is_settled, watch_in_background, zero_pod_cache
from tests.support.waiting import wait_until

NAMES = [f"cache-{number}" for number in range(18)]


class Fleet:
    def __init__(self, operator):
        self.operator, self.kube, self.namespace = operator, operator.kube, operator.namespace
        self.edition = 0

    def edit(self, names=NAMES):
        """Each edition has a higher number, which the traffic Service shows."""
        self.edition += 1
        for name in names:
            cache = zero_pod_cache(name, service={"annotations": {"edition": str(self.edition)}})
            self.kube.apply(cache, self.namespace)

    def placement(self):
        caches = self.kube.list("VinylCache", self.namespace)
        return {each["metadata"]["name"]: each["metadata"].get("labels", {}).get(SHARD) for each in caches}

    def settle(self, *replicas):
        """Wait until these replicas have everything, owned objects included, and return who has what."""
        shards = [replica.shard for replica in replicas]
        wanted = {name: choose_shard(ObjectKey("VinylCache", self.namespace, name), shards) for name in NAMES}

        def settled():
            assert self.placement() == wanted
            assert all(map(is_settled, self.kube.list("VinylCache", self.namespace)))
            for kind in ("Service", "StatefulSet", "Secret"):
                for labels in (each["metadata"]["labels"] for each in self.kube.list(kind, self.namespace)):
                    assert labels[SHARD] == wanted[labels["shellac.varnish/cache"]]
            return True

        wait_until(settled, interval=0.3)
        return wanted


@pytest.fixture
def fleet(kube, namespace):
    with installation(kube, namespace, kinds={"varnishcluster": False}) as operator:
        yield Fleet(operator)


@settings(max_examples=20)
@given(st.sets(st.text("abcdef0123456789", min_size=10, max_size=10), min_size=2, max_size=6))
def test_a_new_shard_takes_a_fair_share_and_nothing_else_moves(shards):
    new, *old = sorted(shards)
    keys = [ObjectKey("VinylCache", "shop", f"cache-{number}") for number in range(1000)]
    moved = [key for key in keys if choose_shard(key, shards) != choose_shard(key, old)]
    assert {choose_shard(key, shards) for key in moved} == {new}
    assert len(moved) == pytest.approx(len(keys) / len(shards), rel=0.3)


def test_replicas_divide_the_caches_and_hand_them_over_with_no_run(fleet):
    # A lease this long cannot run out, so each handover here is a clean one.
    first, second = (fleet.operator.launch("--lease-duration=600") for _ in range(2))
    first.wait(), second.wait()
    fleet.edit()
    before = fleet.settle(first, second)

    third = fleet.operator.start("--lease-duration=600")
    after = fleet.settle(first, second, third)
    assert {after[name] for name in NAMES if after[name] != before[name]} <= {third.shard}
    objects_each = len(fleet.kube.get("VinylCache", NAMES[0], fleet.namespace)["status"]["operator"]["objects"])
    for replica in (first, second, third):
        share = collections.Counter(after.values())[replica.shard]
        wait_until(
            lambda r=replica, n=share: (
                (r.metric("vinyl_operator_resources"), r.metric("vinyl_operator_objects")) == (n, n * objects_each)
            ),
            "a replica to hold its share alone",
        )

    assert first.stop() == 0
    fleet.settle(second, third)
    assert sorted(line["resource"] for line in fleet.operator.logs("reconciled")) == sorted(NAMES)

    fleet.kube.kubectl("delete", "statefulsets", "--all", f"--namespace={fleet.namespace}")
    wait_until(lambda: len(fleet.kube.list("StatefulSet", fleet.namespace)) == len(NAMES), "both to repair their share")


def record_editions(fleet):
    """Every edition that each traffic Service ever has."""
    editions = collections.defaultdict(list)

    def note(service):
        if edition := service["metadata"].get("annotations", {}).get("edition"):
            editions[service["metadata"]["name"]].append(int(edition))

    watch_in_background(fleet.kube, "Service", fleet.namespace, note)
    return editions


def freeze_in_a_run(fleet, replica):
    """Stop a replica and its workers at a moment when a playbook has begun on a cache and has not finished it."""

    def unfinished():
        begun = replica.tmp.glob("shellac-*/run-*/results/*.begun")
        return [path for path in begun if not path.with_suffix(".json").exists()]

    def caught():
        fleet.edit()
        try:
            wait_until(unfinished, timeout=3, interval=0.002, ignore=(OSError,))
        except AssertionError:
            return False
        replica.signal_all(signal.SIGSTOP)
        return unfinished() or replica.signal_all(signal.SIGCONT)

    return wait_until(caught)


def test_no_stale_update_lands_under_kills_and_pauses(fleet):
    history = record_editions(fleet)
    replicas = [fleet.operator.launch("--lease-duration=6") for _ in range(3)]
    for replica in replicas:
        replica.wait()
    fleet.edit()
    shares = collections.Counter(fleet.settle(*replicas).values())
    survivor, killed, paused = sorted(replicas, key=lambda replica: shares[replica.shard])

    interrupted = freeze_in_a_run(fleet, paused)
    freeze_in_a_run(fleet, killed)
    killed.signal_all(signal.SIGKILL)
    fleet.edit()
    fleet.settle(survivor)

    # The workers wake first and go on with their old editions, before their replica can end them.
    for pid in paused.pids()[1:]:
        os.kill(pid, signal.SIGCONT)
    wait_until(lambda: all(path.with_suffix(".json").exists() for path in interrupted), "the stale run to finish")
    paused.signal_all(signal.SIGCONT)
    assert paused.process.wait(60) == 1
    assert "is gone" in paused.output

    fleet.edit()
    fleet.settle(survivor)
    wait_until(lambda: {each[-1] for each in history.values()} == {fleet.edition}, "the history to arrive")
    assert len(history) == len(NAMES)
    for name, editions in history.items():
        assert editions == sorted(editions), name
