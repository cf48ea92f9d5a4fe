"""No lost invalidation, and the site stays up: no read is stale and no cached page fails while parts are harmed."""

import contextlib
import itertools
import random
import re
import time
from urllib.parse import urlsplit

import pytest

from tests.support import faults
from tests.support.cluster import Origin, deploy_cache, http
from tests.support.history import LONGEST, SEED, History
from tests.support.load import Load
from tests.support.waiting import wait_until

INVALIDATIONS = 10_000
KEPT = [f"/kept/{number}" for number in range(12)]  # never purged, and nearly always expired
HARM_VARNISHD = ("pause", "freeze_varnishd", "kill_child", "kill_pod")

# An agent that neither replays what it missed nor empties its cache.
FORGETFUL = """
import sys
from shellac.agent.mesh.journal import Journal
from shellac.cli import main
accept = Journal.accept
def forgetful(self, batch, frame, done):
    self.vector.setdefault(batch["origin"], [0, 0, 0])[0] = batch["seq"] - 1
    accept(self, batch, frame, done)
Journal.accept, Journal.missed_by, Journal.behind = forgetful, lambda *_: iter(()), lambda *_: False
sys.exit(main(["agent", "--cache", "web"]))
"""


class Harm:
    def __init__(self, cache, origin, spec, history):
        self.cache, self.kube, self.history, self.replicas = cache, cache.kube, history, 3
        self.origin, self.spec = origin, spec
        self.done = []  # when each began, its name, and its pod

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

    def freeze_varnishd(self, pod):
        with faults.paused(pod, "varnish"):
            self.history.go_on(400)

    def freeze_agent(self, pod):
        with faults.paused(pod, "agent"):
            self.history.go_on(400)

    def crash_all_agents(self, _):
        for pod in self.cache.pods():
            faults.kill(pod, "agent process")

    def lose_origin(self, _):
        def all_cache():
            metrics = (http("GET", f"http://{address}:9090/metrics").text for address in self.cache.addresses())
            return all(re.search(r"^vinyl_caching\S+ 1$", text, re.MULTILINE) for text in metrics)

        # A page that only a killed pod held is no longer cached, so each is asked for again first.
        wait_until(all_cache, "every pod's lease", ignore=(OSError,))
        for address, path in itertools.product(self.cache.addresses(), KEPT):
            http("GET", f"http://{address}:8080{path}")
        with contextlib.ExitStack() as partitions:
            for pod in self.cache.pods():
                partitions.enter_context(faults.cut_off(pod, self.origin.pods()))
            self.history.go_on(1000)

    def roll_out(self, _):
        changes = {"replicas": self.replicas, "pod": {"annotations": {"rolled": "out"}}}
        with self.at_leisure():
            deploy_cache(self.kube, self.cache.namespace, self.spec | changes)

    @contextlib.contextmanager
    def at_leisure(self):
        """Pods start much sooner on two cores that the clients do not fill."""
        self.history.pace = 8
        yield
        self.history.pace = 1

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
            with self.at_leisure():
                self.cache.wait_for_pods(self.replicas)
            pod = draw.choice(self.cache.pods())
            self.history.harm = f"{name} of {pod['status']['podIP']}"
            self.done.append((time.monotonic(), name, pod["metadata"]["name"]))
            getattr(self, name)(pod)
        self.history.go_on(300)

    def excuses(self, failure):
        """Only a request that was sent to a varnishd in trouble may go unanswered."""
        victims = [pod for at, name, pod in self.done if name in HARM_VARNISHD and -20 < failure.started - at < 30]
        return bool(victims) and failure.pod in (*victims, None) and "status" not in failure.what


@contextlib.contextmanager
def recorded(kube, namespace, agent_command=None):
    origin = Origin(kube, namespace)
    spec = {"replicas": 3, "cluster": {"enabled": True}, "esi": {"enabled": True}, "backends": [origin.backend]}
    spec["rules"] = [{"match": {"pathPrefix": "/kept/"}, "ttl": "1s", "grace": "0s"}]
    spec["vcl"] = {"snippets": {"vclDeliver": "set resp.http.X-Pod = server.identity;"}}
    spec |= {"drain": {"delay": "3s", "timeout": "16s"}, "warmup": {"timeout": "8s"}}
    cache = deploy_cache(kube, namespace, spec | ({"replicas": 0} if agent_command else {}))
    if agent_command:
        containers = kube.get("StatefulSet", "web", namespace)["spec"]["template"]["spec"]["containers"]
        next(each for each in containers if each["name"] == "agent")["command"] = agent_command
        changes = {"replicas": 3, "template": {"spec": {"containers": containers}}}
        kube.patch("StatefulSet", "web", namespace, {"spec": changes})
    cache.wait_for_pods(3)
    with History(cache, origin) as history:
        yield history, Harm(cache, origin, spec, history)
    print(f"seed {SEED}: replies {dict(history.replies)}, reads {dict(history.reads)}, stale {len(history.stale)}")


@pytest.mark.xdist_group("history")
@pytest.mark.timeout(LONGEST)
def test_no_read_is_stale_after_a_200_and_no_cached_page_fails(kube, namespace):
    harms = ["cut_off_from_peers", "cut_off_from_everything", "kill_agent", "freeze_agent", "crash_all_agents"]
    with recorded(kube, namespace) as (history, harm):
        with Load(urlsplit(harm.cache.traffic_url()).hostname, 8080, KEPT) as load:
            harm.run([*harms, *HARM_VARNISHD, "lose_origin", "add_pod", "roll_out"])
        print([(name, round(at - harm.done[0][0])) for at, name, _ in harm.done])
        history.go_on(INVALIDATIONS - history.replies[200])
    assert [each for each in load.failures if not harm.excuses(each)] == [], harm.done
    assert not history.stale, "\n".join(history.stale)
    assert history.reads["hit"] > 1000, "a cache that keeps nothing would pass too"
    assert history.crowds > 5, "too few purges came while their page was being fetched"


@pytest.mark.xdist_group("checker")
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
