"""No lost invalidation: writers change pages and purge, readers read every pod, and pods are harmed meanwhile.

A read is stale if it gives a version older than one whose invalidation had been answered 200 before the read began.
"""

import collections
import contextlib
import http.client
import os
import random
import threading
import time

import pytest

from tests.support import faults
from tests.support.cluster import Origin, deploy_cache
from tests.support.waiting import wait_until
from tests.support.wire import exchange

SEED = int(os.environ.get("SHELLAC_SEED", "1"))
INVALIDATIONS = 10_000
WRITERS, PAGES_EACH, READERS = 12, 25, 5
LONGEST = 800
TROUBLE = (OSError, http.client.HTTPException)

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


class History:
    def __init__(self, cache, origin):
        self.cache, self.origin_address = cache, origin.addresses()[0]
        self.acknowledged = collections.defaultdict(int)
        self.replies, self.reads, self.stale = collections.Counter(), collections.Counter(), []
        self.addresses, self.harm = cache.addresses(), "unharmed"
        self._end, self.writing = time.monotonic() + LONGEST, True
        self._threads = [threading.Thread(target=self._write, args=(number,)) for number in range(WRITERS)]
        self._threads += [threading.Thread(target=self._read, args=(number,)) for number in range(READERS)]
        self._threads.append(threading.Thread(target=self._follow_pods))

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._end = 0
        for thread in self._threads:
            thread.join()

    def go_on(self, invalidations):
        goal = self.replies[200] + invalidations
        wait_until(lambda: self.replies[200] >= goal, f"{invalidations} more invalidations", LONGEST)

    def _running(self):
        return time.monotonic() < self._end

    def _follow_pods(self):
        """Every pod with an address, Ready or not."""
        while self._running():
            pods = self.cache.kube.list("Pod", self.cache.namespace, self.cache.selector)
            self.addresses = sorted(filter(None, (pod["status"].get("podIP") for pod in pods))) or self.addresses
            time.sleep(0.5)

    def _write(self, number):
        draw, connections = random.Random(f"{SEED} {number}"), {}
        origin = http.client.HTTPConnection(self.origin_address, 8080, timeout=30)
        version = 0
        while self._running():
            if not self.writing:
                time.sleep(0.03)
                continue
            path, version = f"/page/{number}/{draw.randrange(PAGES_EACH)}", version + 1
            page = {"path": path, "body": f"<p>{version}", "headers": {"xkey": f"tag{path}"}}
            page["headers"] |= draw.choice([{}, {"Surrogate-Control": 'content="ESI/1.0"'}])
            exchange(origin, "PUT", "/_origin/page", body=page | {"delay": draw.choice([0, 0, 0.02])})
            kinds = [("PURGE", path), ("PURGE", "/", {"X-Xkey-Purge": f"tag{path}"})]
            kinds.append(("BAN", "/", {"X-Ban-Expression": f"obj.http.x-url == {path}"}))
            # A writer keeps to a pod for a while, so that one silent pod does not soon hold them all.
            address = self.addresses[(number + version // 200) % len(self.addresses)]
            if reply := _send(connections, address, 8090, 9, *draw.choices(kinds, (50, 49, 1))[0]):
                self.replies[reply.status] += 1
                if reply.status == 200:
                    self.acknowledged[path] = version
            time.sleep(0.03)

    def _read(self, number):
        draw, connections = random.Random(f"{SEED} reader {number}"), {}
        while self._running():
            path = f"/page/{draw.randrange(WRITERS)}/{draw.randrange(PAGES_EACH)}"
            self._check(connections, self.addresses[number % len(self.addresses)], path)
            time.sleep(0.002)

    def read_all_of(self, address):
        connections = {}
        for path in list(self.acknowledged):
            self._check(connections, address, path)

    def _check(self, connections, address, path):
        floor = self.acknowledged[path]
        if floor and (response := _send(connections, address, 8080, 20, "GET", path)) and response.status == 200:
            self.reads["hit" if response.hit else "miss"] += 1
            if int(response.text.removeprefix("<p>")) < floor:
                self.stale.append(f"{self.harm}: {address} gave {response.text} of {path} after {floor}")


def _send(connections, address, port, timeout, *request):
    connection = connections.setdefault(address, http.client.HTTPConnection(address, port, timeout=1))
    try:
        if not connection.sock:
            connection.connect()
            connection.sock.settimeout(timeout)
        return exchange(connection, *request)
    except TROUBLE:
        connection.close()
        time.sleep(0.1)
        return None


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
