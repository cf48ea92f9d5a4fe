"""A cache's Services and its claims' retention, read back from a real API server."""

import pytest
from _shellac.spec.resource import check
from _shellac.spec.schema.vinylcache import SERVICE_SPEC

from tests.support.manifests import claim, deploy_directly, manifest

LOAD_BALANCER = {
    "externalTrafficPolicy": "Local",
    "internalTrafficPolicy": "Local",
    "healthCheckNodePort": 30017,
    "allocateLoadBalancerNodePorts": False,
    "loadBalancerClass": "example.com/edge",
    "loadBalancerIP": "192.0.2.7",
    "loadBalancerSourceRanges": ["198.51.100.0/24", "2001:db8::/32"],
    "ipFamilyPolicy": "PreferDualStack",
    "ipFamilies": ["IPv4"],
    "sessionAffinity": "ClientIP",
    "trafficDistribution": "PreferClose",
}


@pytest.fixture
def deploy(kube, namespace):
    return lambda **spec: deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec)).done


def test_each_field_reaches_the_service_and_leaves_it_again(kube, namespace, deploy):
    assert LOAD_BALANCER.keys() == SERVICE_SPEC.keys()
    service = LOAD_BALANCER | {"type": "LoadBalancer", "labels": {"team": "edge"}}
    deploy(service=service)
    live = kube.get("Service", "web-traffic", namespace)
    assert {field: live["spec"][field] for field in LOAD_BALANCER} == LOAD_BALANCER
    assert live["metadata"]["labels"]["team"] == "edge"
    assert deploy(service=service) == []

    assert deploy() == ["changed Service web-traffic"]
    live, plain = (kube.get("Service", name, namespace) for name in ("web-traffic", "web-invalidation"))
    assert [field for field in LOAD_BALANCER if live["spec"].get(field) != plain["spec"].get(field)] == [
        "ipFamilyPolicy"
    ]
    assert "team" not in live["metadata"]["labels"]


@pytest.mark.parametrize(
    ("service", "field"),
    [
        ({"externalTrafficPolicy": "Local"}, "externalTrafficPolicy"),
        ({"type": "NodePort", "allocateLoadBalancerNodePorts": False}, "allocateLoadBalancerNodePorts"),
        ({"loadBalancerSourceRanges": ["10.0.0.0/8"]}, "loadBalancerSourceRanges"),
        ({"type": "LoadBalancer", "healthCheckNodePort": 30017}, "healthCheckNodePort"),
        ({"type": "LoadBalancer", "loadBalancerIP": "edge.example"}, "loadBalancerIP"),
        ({"ipFamilies": ["IPv4", "IPv6"]}, "ipFamilyPolicy"),
        ({"ipFamilies": ["IPv6", "IPv6"]}, "ipFamilies"),
        ({"labels": {"shellac.varnish/service": "peers"}}, "labels.shellac.varnish/service"),
    ],
)
def test_a_service_that_cannot_work_is_refused_before_a_deploy(service, field):
    assert [problem.field for problem in check(manifest(service=service)).problems] == [f"spec.service.{field}"]


@pytest.mark.parametrize(("metrics", "more"), [(9090, set()), (9191, {9191})])
def test_the_headless_service_declares_each_port_that_pods_use_among_themselves(kube, namespace, deploy, metrics, more):
    deploy(monitoring={"port": metrics})
    ports = {each["port"]: each.get("appProtocol") for each in kube.get("Service", "web", namespace)["spec"]["ports"]}
    assert ports.keys() == {8080, 8082, 8091, 9090} | more
    assert ports[8082] == ports[8091] == "tcp"


def test_a_retention_policy_comes_and_goes_with_no_new_pods(kube, namespace, deploy):
    def after(**spec):
        deploy(volumeClaimTemplates=[claim("ssd", "1Gi")], **spec)
        live = kube.get("StatefulSet", "web", namespace)["spec"]
        return live["persistentVolumeClaimRetentionPolicy"], live["template"]

    before = after()
    assert after(persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"}) == (
        {"whenDeleted": "Retain", "whenScaled": "Delete"},
        before[1],
    )
    assert after() == before
