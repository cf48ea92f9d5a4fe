"""What meshes and the autoscaler need of a cache's objects. Neither runs here."""

import pytest
from _shellac.objects import PodSettings, render_objects

from tests.support.observed import cache


def named(**spec):
    return {(each["kind"], each["metadata"]["name"]): each for each in render_objects(cache(**spec), PodSettings("a"))}


@pytest.mark.parametrize(("mesh", "tunnel"), [("linkerd", 4143), ("istio-ambient", 15008)])
def test_one_setting_opens_a_meshs_tunnel(mesh, tunnel):
    rule = {"from": [{"namespaceSelector": {}}], "ports": [{"port": tunnel, "protocol": "TCP"}]}
    assert rule in named(networkPolicy={"mesh": mesh})["NetworkPolicy", "web-agent"]["spec"]["ingress"]
    assert rule not in named()["NetworkPolicy", "web-agent"]["spec"]["ingress"]


def test_the_probe_gets_through_in_istios_ambient_mode():
    objects = named(networkPolicy={"mesh": "istio-ambient"})
    varnish = objects["StatefulSet", "web"]["spec"]["template"]["spec"]["containers"][0]
    (port,) = (each for each in varnish["ports"] if each["name"] == varnish["readinessProbe"]["httpGet"]["port"])
    rules = objects["NetworkPolicy", "web-agent"]["spec"]["ingress"]
    (rule,) = (each for each in rules if {"ipBlock": {"cidr": "169.254.7.127/32"}} in each["from"])
    assert port["containerPort"] in [each["port"] for each in rule["ports"]]


@pytest.mark.parametrize("port", [8000, "http"])
def test_a_mesh_does_not_route_a_fetch_by_the_visitors_host(port):
    service = named(backends=[{"name": "app", "podSelector": {"app": "a"}, "port": port}])["Service", "web-backend-app"]
    assert [each["appProtocol"] for each in service["spec"]["ports"]] == ["tcp"]


def test_a_compile_is_over_before_the_autoscaler_believes_it():
    scaler = named(autoscaling={"enabled": True}, resources={"requests": {"cpu": 1}})["HorizontalPodAutoscaler", "web"]
    assert scaler["spec"]["behavior"]["scaleUp"] == {"stabilizationWindowSeconds": 120}
