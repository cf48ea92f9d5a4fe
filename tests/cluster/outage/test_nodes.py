"""The worker is drained, or cut off, so no other test may use the cluster meanwhile."""

import pytest

from tests.support.cluster import Cache, Origin, http, is_ready
from tests.support.history import History
from tests.support.manifests import change_cache
from tests.support.nodes import cordoned, cut_off, nodes
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(600)


def pods_on(node, pods):
    return [pod for pod in pods if pod["spec"].get("nodeName") == node.name]


def test_a_node_is_drained_under_load(kube, scene):
    _, worker = nodes(kube)
    assert pods_on(worker, scene.all_pods()) and pods_on(worker, scene.origin.pods())
    with scene.no_drops(), cordoned(kube, worker):
        kube.kubectl("drain", worker.name, "--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout=5m")
        scene.settle()
        assert pods_on(worker, scene.all_pods()) == []


def test_a_node_that_is_cut_off_and_comes_back_never_serves_a_purged_page(kube, namespace):
    first, worker = nodes(kube)
    with cordoned(kube, worker):
        origin, cache = Origin(kube, namespace), Cache(kube, namespace, "web")
        spec = {"replicas": 2, "cluster": {"enabled": True}, "backends": [origin.backend]}
        change_cache(cache, spec)
    with cordoned(kube, first):
        change_cache(cache, spec, replicas=3)
    (lonely,) = pods_on(worker, cache.pods())
    url = f"http://{lonely['status']['podIP']}:8080/kept"

    def is_in_service():
        return is_ready(kube.get("Pod", lonely["metadata"]["name"], namespace))

    with History(cache, origin, pace=3, stay=2) as history:
        history.go_on(900)
        wait_until(lambda: http("GET", url).ok and "; hit" in http("GET", url).headers["Cache-Status"], "a hit")
        with cut_off(worker, first.address):
            history.harm = "cut off"
            history.go_on(150)
            assert http("GET", url).status_code == 503, "with no lease, it has to ask an origin that it cannot reach"
            wait_until(lambda: not is_in_service(), "Kubernetes to give up on the node", 240, 1)
            history.go_on(30)
            assert {http("GET", f"{cache.traffic_url()}/kept").status_code for _ in range(30)} == {200}
        history.harm = "back"
        wait_until(is_in_service, "the node to return", 180, 0.5)
        wait_until(lambda: "; hit" in http("GET", url).headers["Cache-Status"], "a hit")
        history.read_all_of(lonely["status"]["podIP"])
        history.go_on(300)
    assert not history.stale, "\n".join(history.stale)
    assert history.reads["hit"] > 500, "a cache that keeps nothing would pass too"
