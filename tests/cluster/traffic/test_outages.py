"""The site stays up: no request for a cached page fails, whichever part does. SHELLAC_ROUNDS=10 repeats it."""

import time

import pytest

from tests.support import faults
from tests.support.cluster import http, is_ready
from tests.support.scene import Scene
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.timeout(600), pytest.mark.xdist_group("bad night")]

PAGES = [f"/page/{number}" for number in range(30)]
PAST_THE_GRACE = 15  # seconds
PROXY_LAG = 3


@pytest.fixture(scope="module")
def stage(kube, module_namespace):
    """With no probe, so that Varnish learns of each fault from its fetches."""
    backend = {"name": "app", "serviceRef": {"name": "origin"}, "port": 8080}
    return Scene(kube, module_namespace, backends=[backend], rules=[{"ttl": "2s"}])


def refresh(scene):
    def is_fresh(path):
        response = http("GET", scene.traffic + path)
        return response.ok and int(response.headers["Age"]) <= 2

    wait_until(lambda: all([is_fresh(path) for path in PAGES]), "fresh pages", 120)  # noqa: C419


def in_service(scene):
    slices = scene.kube.list("EndpointSlice", scene.namespace, "kubernetes.io/service-name=web-traffic")
    return {each["targetRef"]["name"] for one in slices for each in one["endpoints"] if each["conditions"]["ready"]}


def ready_since(scene):
    conditions = (each for pod in scene.all_pods() for each in pod["status"]["conditions"])
    return [(each["status"], each["lastTransitionTime"]) for each in conditions if each["type"] == "Ready"]


def test_a_bad_night(scene):
    refresh(scene)
    before = ready_since(scene)
    with scene.load(PAGES) as load:
        scene.origin.scale(0)
        load.keep_going_for(60)
        assert int(http("GET", scene.traffic + PAGES[0]).headers["Age"]) > 50
        scene.origin.scale(1)

        for fault in ({"status": 500}, {"delay": 2 * PAST_THE_GRACE}):
            for path in PAGES:
                scene.origin.set_page(path, path, **fault)
            load.keep_going_for(PAST_THE_GRACE)
        for path in PAGES:
            scene.origin.set_page(path, path)
        refresh(scene)

        for _ in range(3):
            restarts = sum(each["agentRestarts"] for each in scene.statuses())
            for pod in scene.all_pods():
                faults.kill(pod, "agent process")
            wait_until(
                lambda goal=restarts + 3: sum(each["agentRestarts"] for each in scene.statuses()) == goal,
                "new agents",
                ignore=(OSError,),
            )
        scene.settle()
        load.keep_going()
        assert ready_since(scene) == before
        assert load.failures == []

        frozen = time.monotonic()
        with faults.paused(scene.pod(1), "varnish"):
            wait_until(lambda: "web-1" not in in_service(scene), "the pod to leave the Service", interval=0.05)
            out = time.monotonic()
            print(f"the frozen pod left the Service after {out - frozen:.1f} s")
            load.keep_going()
        wait_until(lambda: is_ready(scene.pod(1)))
        scene.settle()
    unexcused = [
        each
        for each in load.failures
        if each.pod not in ("web-1", None) or each.started > out + PROXY_LAG or "status" in each.what
    ]
    assert unexcused == []
