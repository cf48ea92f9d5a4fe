"""How the shim runs playbooks, shown with a kind that it has never heard of."""

import itertools
import json
import signal
from pathlib import Path

import pytest
import yaml

from tests.support.operator import install_crd, installation
from tests.support.waiting import wait_until

KIND = Path(__file__).with_name("chore")


class Chores:
    def __init__(self, kube, namespace, operator, journal):
        self.kube, self.namespace, self.operator, self.journal = kube, namespace, operator, journal
        journal.touch()

    def add(self, name, do="succeed", **spec):
        spec = {"do": do, "journal": str(self.journal), **spec}
        chore = {"apiVersion": "tests.example.com/v1", "kind": "Chore", "metadata": {"name": name}, "spec": spec}
        self.kube.apply(chore, self.namespace)

    def attempts(self, name):
        entries = map(json.loads, self.journal.read_text().split("\n")[:-1])
        return [entry for entry in entries if entry["name"] == name]

    def is_done(self, name):
        return self.kube.get("Chore", name, self.namespace).get("status", {}).get("operator", {}).get("settled")

    def events(self, name):
        events = self.kube.list("Event", self.namespace)
        return [each["message"] for each in events if each["involvedObject"]["name"] == name]

    def let_go(self):
        Path(f"{self.journal}.go").touch()


@pytest.fixture
def chores(kube, namespace, tmp_path):
    install_crd(kube, yaml.safe_load((KIND / "crd.yaml").read_text()))
    resource = {"apiVersion": "tests.example.com/v1", "kind": "Chore", "plural": "chores"}
    registration = {"resource": resource, "playbook": str(KIND / "playbook.yml")}
    kinds = {"vinylcache": False, "varnishcluster": False}
    with installation(kube, namespace, kinds=kinds, extraKinds={"chore": registration}, workers=1) as operator:
        yield Chores(kube, namespace, operator, tmp_path / "journal")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_bad_resources_hold_up_no_other(chores):
    for name in ("crash", "fail", "hang"):
        chores.add(f"a-{name}", name)
    good = [f"good-{number}" for number in range(8)]
    for name in good:
        chores.add(name, text="{{ 7*7 }}")
    replica = chores.operator.start()

    wait_until(lambda: all(map(chores.is_done, good)), "the good chores")
    assert [len(chores.attempts(name)) for name in good] == [1] * len(good)
    assert max(chores.attempts(name)[0]["batch"] for name in good) > 1
    assert chores.attempts(good[0])[0]["text"] == "{{ 7*7 }}"

    # The only worker's place is free again while the hung run goes on.
    def hangs_alone():  # A run in which others wait behind it is ended.
        attempts = chores.attempts("a-hang")
        return attempts and attempts[-1]["is_last"] and is_running(attempts[-1]["pid"])

    wait_until(hangs_alone)
    chores.add("late")
    wait_until(lambda: chores.is_done("late"), "a chore that came later")
    assert is_running(chores.attempts("a-hang")[-1]["pid"])

    assert "the chore blew up" in wait_until(lambda: chores.events("a-crash"))[0]
    wait_until(lambda: replica.metric("vinyl_reconcile_failing") == 2, "both failures to be counted")
    assert replica.metric("vinyl_reconcile_total", cache="late", result="success") == 1
    chores.let_go()


def test_a_hung_run_is_ended_and_a_failed_one_retried_with_backoff(chores):
    replica = chores.operator.start("--run-timeout=4", "--workers=2")
    chores.add("failing", "fail")
    wait_until(lambda: chores.attempts("failing"), "a first attempt")
    chores.add("stuck", "hang")

    assert wait_until(lambda: chores.events("stuck"))[0] == "the run was ended after 4 s"
    wait_until(lambda: not is_running(chores.attempts("stuck")[0]["pid"]), "the hung process to die")
    wait_until(lambda: len(chores.attempts("failing")) >= 4, "retries")
    times = [attempt["at"] for attempt in chores.attempts("failing")[:4]]
    assert all(b - a >= least for (a, b), least in zip(itertools.pairwise(times), (1, 2, 4), strict=True))
    assert replica.logs("reconcile failed", resource="failing")[0]["error"] == "the chore failed"

    chores.add("failing", "succeed")
    chores.add("stuck", "succeed")
    wait_until(lambda: chores.is_done("failing") and chores.is_done("stuck"), "both to heal")
    assert replica.metric("vinyl_reconcile_failing") == 0
    wait_until(lambda: not list(replica.tmp.glob("shellac-*/run-*")), "the runs' artifacts to go")

    chores.kube.delete("Chore", "failing", chores.namespace)
    wait_until(lambda: not replica.metric("vinyl_reconcile_total", cache="failing"), "its series to go")


def test_killing_the_operator_in_a_run_loses_nothing(chores):
    pod = {"POD_UID": "one-pod"}
    first = chores.operator.start("--lease-duration=600", env=pod)
    chores.add("interrupted", "hang")
    worker = wait_until(lambda: chores.attempts("interrupted"))[0]["pid"]

    first.process.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(worker), "the run to die with the operator")
    chores.let_go()
    assert not chores.is_done("interrupted")

    # A container that restarts in its pod does not wait for its own old lease.
    assert chores.operator.start("--lease-duration=600", env=pod).shard == first.shard
    wait_until(lambda: chores.is_done("interrupted"), "the chore to be done again")
