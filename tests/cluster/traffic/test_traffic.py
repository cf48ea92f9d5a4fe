"""No dropped request. SHELLAC_ROUNDS=10 repeats the whole series.

Most of the time is waiting, so the scenario runs three groups side by side, each on a cache of its own.
"""

import copy
import json
import os
import secrets
import time

import pytest
from _shellac.contracts.config import digest

from tests.support import faults
from tests.support.cluster import http, is_ready
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(600)

WORKING_SET = [f"/warm/{number}" for number in range(300)]
RELOADS = 50 if "SHELLAC_ROUNDS" in os.environ else 15  # Each is three compiles.
PROXY_LAG = 3  # kube-proxy syncs once a second, on a machine that is busy


@pytest.mark.xdist_group("rollouts")
def test_a_rolling_update_drops_nothing_and_keeps_the_cache_warm(scene):
    before = {pod["metadata"]["uid"] for pod in scene.all_pods()}
    for path in WORKING_SET:
        http("GET", scene.traffic + path)
    fetched = scene.origin.fetches()
    with scene.no_drops():
        scene.deploy(pod={"annotations": {"round": secrets.token_hex(4)}})
        scene.settle()
    assert not before & {pod["metadata"]["uid"] for pod in scene.all_pods()}
    assert {http("GET", scene.traffic + path).status_code for path in WORKING_SET} == {200}
    again = scene.origin.fetches() - fetched
    assert sum(again[path] for path in WORKING_SET) < len(WORKING_SET) / 10


@pytest.mark.xdist_group("rollouts")
def test_scaling_from_one_to_five_to_two(scene):
    with scene.no_drops() as load:
        for replicas in (1, 5, 2, 3):
            scene.deploy(replicas=replicas)
            scene.settle(replicas)
            load.keep_going()


def evict(scene, index):
    name, uid = f"web-{index}", scene.pod(index)["metadata"]["uid"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    wait_until(lambda: scene.kube.get("PodDisruptionBudget", "web", scene.namespace)["status"]["disruptionsAllowed"])
    scene.kube.request("POST", scene.kube.path("Pod", name, scene.namespace) + "/eviction", eviction)
    wait_until(lambda: (pod := scene.pod(index)) and pod["metadata"]["uid"] != uid, "a new pod")
    scene.settle()


@pytest.mark.xdist_group("evictions")
def test_an_eviction(scene):
    with scene.no_drops():
        evict(scene, 1)


@pytest.mark.xdist_group("evictions")
def test_a_new_pod_and_a_rollout_of_the_backend_after_a_bad_edit(scene):
    with scene.no_drops():
        bad = scene.deploy(check=False, vcl={"snippets": {"vclRecv": "\nset req.nonsense = 1;"}})
        assert bad.run.returncode and "spec.vcl.snippets.vclRecv" in bad.run.output and "line 2" in bad.run.output
        evict(scene, 2)
        scene.origin.roll_out()


@pytest.mark.xdist_group("crashes")
def test_many_reloads(scene):
    original = scene.kube.get("ConfigMap", "web-vcl", scene.namespace)["data"]["active.json"]
    with scene.no_drops():
        for number in range(RELOADS - 1, -1, -1):
            config = copy.deepcopy(json.loads(original))
            if number:
                config["spec"]["vcl"]["snippets"]["vclRecv"] = f'set req.http.Reload = "{number}";'
                config["hash"] = digest(config)
            text = json.dumps(config) if number else original
            scene.kube.patch("ConfigMap", "web-vcl", scene.namespace, {"data": {"active.json": text}})
            wait_until(
                lambda c=config: {each["vcl"]["hash"] for each in scene.statuses()} == {c["hash"]}, interval=0.15
            )


def restarts(pod, container):
    return next(each["restartCount"] for each in pod["status"]["containerStatuses"] if each["name"] == container)


@pytest.mark.xdist_group("crashes")
def test_an_agent_restart(scene):
    before = restarts(scene.pod(0), "agent")
    with scene.no_drops():
        faults.kill(scene.pod(0), "agent")
        wait_until(lambda: restarts(scene.pod(0), "agent") > before)
        scene.settle()


@pytest.mark.parametrize(("index", "victim"), [(1, "child"), (2, "varnish")])
@pytest.mark.xdist_group("crashes")
def test_a_hard_kill_costs_only_connections_to_that_pod_until_it_is_out_or_back(scene, index, victim):
    pod = scene.pod(index)

    def out_or_back():
        return not is_ready(scene.pod(index)) or http("GET", f"http://{pod['status']['podIP']}:8080/hot/1").ok

    with scene.load() as load:
        child = faults.varnish_child(pod)
        faults.kill(pod, victim)
        wait_until(lambda: not os.path.exists(f"/proc/{child}"), interval=0.01)
        wait_until(out_or_back, ignore=(OSError,))
        over = time.monotonic() + PROXY_LAG
        scene.settle()
        load.keep_going()
    allowed = (pod["metadata"]["name"], None)
    assert [
        each for each in load.failures if each.pod not in allowed or each.started > over or "status" in each.what
    ] == []


@pytest.mark.xdist_group("crashes")
def test_all_pods_die_at_once_and_return_unaided(scene):
    with scene.load() as load:
        for pod in (old := scene.all_pods()):
            faults.kill(pod, "varnish")
            faults.kill(pod, "agent")
            scene.kube.delete("Pod", pod["metadata"]["name"], scene.namespace, gracePeriodSeconds=0)
        wait_until(
            lambda: not {pod["metadata"]["uid"] for pod in old} & {p["metadata"]["uid"] for p in scene.all_pods()}
        )
        scene.settle()
        synced = time.monotonic() + PROXY_LAG
        wait_until(lambda: time.monotonic() > synced)
        for pod in old:
            faults.forget_connections(pod)
        over = time.monotonic()
        load.keep_going()
    assert load.failures and [each for each in load.failures if each.started > over or "status" in each.what] == []
