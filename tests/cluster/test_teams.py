"""One team does its worst to its own cache. The operator mends it, and the other team's visitors notice nothing."""

import json

from shellac.cli import main

from tests.support.cluster import Cache, Origin, http, is_ready
from tests.support.manifests import manifest
from tests.support.operator import installation
from tests.support.teams import Team
from tests.support.visitor import visitor
from tests.support.waiting import wait_until


def spec_for(origin, **backend):
    return {"backends": [origin.backend | backend], "drain": {"delay": "0s"}}


def name_a_wrong_port(team, cache, origin, capsys):
    def says():
        http("GET", cache.traffic_url(), headers={"Cookie": "a=b"})
        events = team.kube.list("Event", team.namespace)
        return any("port 81 refuses connections" in each["message"] for each in events)

    team.kube.apply(manifest(**spec_for(origin, port=81)), team.namespace)
    wait_until(says, "an Event", 180, 0.5)
    conditions = {each["type"]: each for each in team.settled("web")["status"]["conditions"]}
    assert "port 81 refuses connections" in conditions["BackendsAvailable"]["message"]
    assert main(["status", "-n", team.namespace]) == 1
    assert "port 81 refuses connections" in capsys.readouterr().out
    team.kube.apply(manifest(**spec_for(origin)), team.namespace)


def wait_for_another_pod(cache, earlier):
    def is_there():
        return [pod for pod in cache.pods() if is_ready(pod) and pod["metadata"]["uid"] != earlier["metadata"]["uid"]]

    return wait_until(is_there, "a new pod that is ready", 180)[0]


def delete_the_service_account(team, cache):
    (pod,) = cache.pods()
    team.kube.delete("ServiceAccount", "web", team.namespace)
    wait_for_another_pod(cache, pod)
    wait_until(lambda: team.settled("web")["status"]["phase"] == "Ready", "the cache to be Ready", 180)


def delete_the_last_good_config(team, cache, origin):
    assert main(["maintenance", "on", "-n", team.namespace]) == 0
    team.kube.apply(manifest(**spec_for(origin), vcl={"snippets": {"vclRecv": "wrong;"}}), team.namespace)
    assert team.settled("web")["status"]["phase"] == "Error"
    team.kube.delete("ConfigMap", "web-vcl", team.namespace)
    wait_until(lambda: "active.json" in (team.kube.get("ConfigMap", "web-vcl", team.namespace) or {}).get("data", {}))
    (pod,) = cache.pods()
    team.kube.delete("Pod", "web-0", team.namespace)
    address = wait_for_another_pod(cache, pod)["status"]["podIP"]
    assert "maintenance" in http("GET", f"http://{address}:8080/new").headers["Cache-Status"]


def test_one_team_does_its_worst(kube, module_namespace, origin, namespace, capsys):
    good, bad = Team(kube, module_namespace), Team(kube, namespace)
    theirs, own = Cache(kube, good.namespace, "web"), Cache(kube, bad.namespace, "web")
    own_origin = Origin(kube, namespace, shutdown_delay=0)
    with installation(kube, namespace, watchNamespaces=[good.namespace, bad.namespace]) as operator:
        operator.start_for_pods()
        for team, site in ((good, origin), (bad, own_origin)):
            team.kube.apply(manifest(**spec_for(site)), team.namespace)
        for team in (good, bad):
            wait_until(lambda team=team: team.settled("web")["status"]["phase"] == "Ready", "a Ready cache", 180)
        (pod,) = theirs.pods()
        with visitor(f"http://{pod['status']['podIP']}:8080"):
            name_a_wrong_port(bad, own, own_origin, capsys)
            delete_the_service_account(bad, own)
            delete_the_last_good_config(bad, own, own_origin)
            listed = json.dumps([["apps/v1", "StatefulSet", good.namespace, "web"]])
            bad.kube.patch("ConfigMap", "web-state", bad.namespace, {"data": {"objects": listed}})
            bad.kube.delete("VinylCache", "web", bad.namespace)
            wait_until(lambda: not kube.list("Pod", bad.namespace, own.selector), "the pods to go")
        assert [each["metadata"]["uid"] for each in theirs.pods()] == [pod["metadata"]["uid"]]
        good.kube.delete("VinylCache", "web", good.namespace)
