"""No lost invalidation: no read is stale while pods are harmed."""

import contextlib
import random

import pytest

from tests.support import faults
from tests.support.cluster import Origin, deploy_cache
from tests.support.history import LONGEST, SEED, History
from tests.support.waiting import wait_until

INVALIDATIONS = 10_000

# An agent that neither replays what it missed nor empties its cache.
FORGETFUL = """
import sys
from shellac.agent.invalidation.journal import Journal
from shellac.cli import main
accept = Journal.accept
def forgetful(self, batch, frame, done):
    self.vector.setdefault(batch["origin"], [0, 0, 0])[0] = batch["seq"] - 1
    accept(self, batch, frame, done)
Journal.accept, Journal.missed_by, Journal.behind = forgetful, lambda *_: iter(()), lambda *_: False
sys.exit(main(["agent", "--cache", "web"]))
"""


class Harm:
    def __init__(self, cache, history):
        self.cache, self.kube, self.history, self.replicas = cache, cache.kube, history, 3

    def cut_off_from_peers(self, pod):
        with faults.cut_off(pod, [other for other in self.cache.pods() if other["metadata"] != pod["metadata"]]):
            self.history.go_on(400)

    def cut_off_from_everything(self, pod):
        with faults.without_api(self.kube, pod):
            self.cut_off_from_peers(pod)

    def pause(self, pod):
        with faults.paused(pod):
            self.history.go_on(400)

    def kill_agent(self, pod):
        faults.kill(pod, "agent")

    def kill_child(self, pod):
        faults.kill(pod, "child")

    def kill_pod(self, pod):
        for container in ("agent", "varnish"):
            faults.kill(pod, container)
        self.kube.delete("Pod", pod["metadata"]["name"], self.cache.namespace, gracePeriodSeconds=0)

    def add_pod(self, _):
        self.replicas += 1
        self.kube.patch("StatefulSet", "web", self.cache.namespace, {"spec": {"replicas": self.replicas}})

    def run(self, names):
        draw = random.Random(SEED)
        for name in draw.sample(names, len(names)):
            self.history.go_on(300)
            self.cache.wait_for_pods(self.replicas)
            pod = draw.choice(self.cache.pods())
            self.history.harm = f"{name} of {pod['status']['podIP']}"
            getattr(self, name)(pod)
        self.history.go_on(300)


@contextlib.contextmanager
def recorded(kube, namespace, agent_command=None):
    origin = Origin(kube, namespace)
    spec = {"replicas": 3, "cluster": {"enabled": True}, "esi": {"enabled": True}, "backends": [origin.backend]}
    cache = deploy_cache(kube, namespace, spec | ({"replicas": 0} if agent_command else {}))
    if agent_command:
        containers = kube.get("StatefulSet", "web", namespace)["spec"]["template"]["spec"]["containers"]
        next(each for each in containers if each["name"] == "agent")["command"] = agent_command
        changes = {"replicas": 3, "template": {"spec": {"containers": containers}}}
        kube.patch("StatefulSet", "web", namespace, {"spec": changes})
    cache.wait_for_pods(3)
    with History(cache, origin) as history:
        yield history, Harm(cache, history)
    print(f"seed {SEED}: replies {dict(history.replies)}, reads {dict(history.reads)}, stale {len(history.stale)}")


@pytest.mark.xdist_group("outages")
@pytest.mark.timeout(LONGEST)
def test_no_read_is_stale_after_a_200(kube, namespace):
    with recorded(kube, namespace) as (history, harm):
        harm.run(
            [
                "cut_off_from_peers",
                "cut_off_from_everything",
                "pause",
                "kill_agent",
                "kill_child",
                "kill_pod",
                "add_pod",
            ]
        )
        history.go_on(INVALIDATIONS - history.replies[200])
    assert not history.stale, "\n".join(history.stale)
    assert history.reads["hit"] > 1000, "a cache that keeps nothing would pass too"
    assert history.crowds > 5, "too few purges came while their page was being fetched"


@pytest.mark.xdist_group("rollouts")
def test_the_checker_fails_when_recovery_is_turned_off(kube, namespace):
    with recorded(kube, namespace, ["python3", "-c", FORGETFUL]) as (history, harm):
        pod, *others = harm.cache.pods()
        history.go_on(400)
        # The writers rest while the pod is read, or they would soon purge again what it has missed.
        history.writing = False
        history.read_all_of(address := pod["status"]["podIP"])
        with faults.cut_off(pod, others):
            history.writing = True
            history.go_on(200)
            history.writing = False
        wait_until(lambda: history.read_all_of(address) or history.stale, "a stale read")
