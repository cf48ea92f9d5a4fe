"""A cache and its origin on two nodes, each in its own zone."""

import collections

import pytest

from tests.support.cluster import Cache, Origin, http
from tests.support.manifests import change_cache
from tests.support.nodes import zone_of
from tests.support.policies import refused_connections


@pytest.fixture(scope="module")
def origin(kube, module_namespace):
    return Origin(kube, module_namespace, replicas=2)


@pytest.fixture(scope="module")
def cache(kube, origin):
    cache = Cache(kube, origin.namespace, "web")
    change_cache(cache, {"replicas": 2, "backends": [origin.backend], "zoneRouting": {"type": "auto"}})
    return cache


def test_pods_spread_over_the_zones(kube, cache):
    assert sorted(zone_of(kube, pod) for pod in cache.pods()) == ["zone-a", "zone-b"]


def test_each_pod_prefers_the_origin_in_its_own_zone(kube, cache, origin):
    zones = {pod["metadata"]["name"]: zone_of(kube, pod) for pod in origin.pods()}
    assert len(set(zones.values())) == 2
    for pod in cache.pods():
        answers = (http("POST", f"http://{pod['status']['podIP']}:8080/form/{n}") for n in range(200))
        served = collections.Counter(zones[answer.headers["X-Origin-Pod"]] for answer in answers)
        assert 150 < served[zone_of(kube, pod)] < 200, "ten in eleven are to stay in the zone"


def test_the_check_of_policies_fails_when_one_lacks_a_port(kube, cache):
    rules = kube.get("NetworkPolicy", "web-agent", cache.namespace)["spec"]["ingress"]
    narrower = [rule | {"ports": [each for each in rule["ports"] if each["port"] != 8091]} for rule in rules]
    kube.patch("NetworkPolicy", "web-agent", cache.namespace, {"spec": {"ingress": narrower}})
    try:
        assert refused_connections(kube, cache.namespace) == {("web-0", "web-1", 8091), ("web-1", "web-0", 8091)}
    finally:
        kube.patch("NetworkPolicy", "web-agent", cache.namespace, {"spec": {"ingress": rules}})
