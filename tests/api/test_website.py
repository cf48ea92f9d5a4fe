"""Websites and Themes on two shards. With no nginx pods to wait for, a Website is Ready once its objects exist."""

import pytest

from tests.support.kube import ApiError
from tests.support.operator import SHARD, installation
from tests.support.waiting import wait_until

API_VERSION = "webhosting.timebertt.dev/v1alpha1"
PROJECT = "webhosting.timebertt.dev/project"


class Hosting:
    def __init__(self, kube, namespace, operator):
        self.kube, self.namespace, self.operator = kube, namespace, operator

    def theme(self, name, color="teal"):
        spec = {"color": color, "fontFamily": "Menlo, monospace"}
        metadata = {"name": f"{self.namespace}-{name}", "labels": {"test": self.namespace}}
        self.kube.apply({"apiVersion": API_VERSION, "kind": "Theme", "metadata": metadata, "spec": spec})

    def website(self, name, theme, **spec):
        spec = {"theme": f"{self.namespace}-{theme}", "replicas": 0, **spec}
        website = {"apiVersion": API_VERSION, "kind": "Website", "metadata": {"name": name}, "spec": spec}
        self.kube.apply(website, self.namespace)

    def get(self, kind, name):
        return self.kube.get(kind, name, self.namespace)

    def reaches(self, name, phase):
        wait_until(lambda: self.get("Website", name).get("status", {}).get("phase") == phase, f"{name}: {phase}")
        return self.get("Website", name)["status"]

    def page(self, name):
        return self.get("ConfigMap", name)["data"]["index.html"]

    def set_project(self, value):
        self.kube.patch("Namespace", self.namespace, None, {"metadata": {"labels": {PROJECT: value}}})


@pytest.fixture(scope="module")
def hosting(kube, module_namespace):
    values = {
        "kinds": {"website": True, "varnishcluster": False},
        "website": {"host": "sites.example.com", "ingressClassName": "public", "nginxImage": "localhost/nginx:test"},
    }
    with installation(kube, module_namespace, **values) as operator:
        hosting = Hosting(kube, module_namespace, operator)
        hosting.set_project("true")
        for replica in [operator.launch(), operator.launch()]:
            replica.wait()
        hosting.theme("calm")
        yield hosting
    kube.request("DELETE", kube.path("Theme"), labelSelector=f"test={module_namespace}")


def test_a_website_gets_its_objects_and_keeps_them(hosting):
    hosting.website("bakery", "calm")
    assert hosting.reaches("bakery", "Ready")["observedGeneration"] == 1
    assert "color: teal; font-family: Menlo, monospace;" in hosting.page("bakery")
    ingress = hosting.get("Ingress", "bakery")["spec"]
    assert (ingress["ingressClassName"], ingress["rules"][0]["host"]) == ("public", "sites.example.com")
    assert (
        hosting.get("Deployment", "bakery")["spec"]["template"]["spec"]["containers"][0]["image"]
        == "localhost/nginx:test"
    )
    for kind in ("Deployment", "ConfigMap", "Service", "Ingress"):
        hosting.kube.delete(kind, "bakery", hosting.namespace)
        wait_until(lambda kind=kind: hosting.get(kind, "bakery"), f"the {kind}")


def test_a_changed_theme_reaches_its_websites_on_every_shard(hosting):
    hosting.theme("loud", "red")
    names, shards = [], set()
    while len(shards) < 2:
        names.append(f"site-{len(names)}")
        hosting.website(names[-1], "loud")
        hosting.reaches(names[-1], "Ready")
        shards.add(hosting.get("Website", names[-1])["metadata"]["labels"][SHARD])
    hosting.theme("loud", "orange")
    wait_until(lambda: all("color: orange;" in hosting.page(name) for name in names), "every page")


def test_a_missing_theme_is_an_error_that_heals(hosting):
    hosting.website("early", "late")
    assert "there is no Theme" in hosting.reaches("early", "Error")["message"]
    hosting.theme("late", "{{ 7*7 }}")
    hosting.reaches("early", "Ready")
    assert "49" not in hosting.page("early")
    hosting.kube.delete("Theme", f"{hosting.namespace}-late")
    hosting.reaches("early", "Error")


def test_the_cache_comes_and_goes_with_the_spec(hosting):
    def front():
        return hosting.get("Ingress", "shop")["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"]

    hosting.website("shop", "calm", cache={"enabled": True, "replicas": 0})
    wait_until(lambda: hosting.get("StatefulSet", "shop-cache"), "the cache's own objects")
    assert front() == "shop-cache-traffic"
    hosting.kube.patch("VinylCache", "shop-cache", hosting.namespace, {"spec": {"replicas": 5}})
    wait_until(lambda: hosting.get("VinylCache", "shop-cache")["spec"]["replicas"] == 0, "the repair")
    hosting.website("shop", "calm")
    wait_until(lambda: not hosting.get("VinylCache", "shop-cache"), "the cache to go")
    assert front() == "shop"


def test_someone_elses_object_is_left_alone(hosting):
    theirs = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "taken"}, "data": {"a": "b"}}
    before = hosting.kube.apply(theirs, hosting.namespace)
    hosting.website("taken", "calm")
    assert "belongs to someone else" in hosting.reaches("taken", "Error")["message"]
    assert hosting.get("ConfigMap", "taken") == before


def test_a_name_that_no_service_can_have_is_refused(hosting):
    with pytest.raises(ApiError, match="must start with a letter"):
        hosting.website("www.example.com", "calm")


def test_a_website_that_is_being_deleted_says_so(hosting):
    hosting.website("closing", "calm")
    hosting.reaches("closing", "Ready")
    hosting.kube.patch("Website", "closing", hosting.namespace, {"metadata": {"finalizers": ["example.com/hold"]}})
    hosting.kube.delete("Website", "closing", hosting.namespace)
    hosting.reaches("closing", "Terminating")
    hosting.kube.patch("Website", "closing", hosting.namespace, {"metadata": {"finalizers": None}})


def test_only_a_project_namespace_is_served(hosting):
    hosting.set_project(None)
    hosting.website("outsider", "calm")
    assert PROJECT in hosting.reaches("outsider", "Error")["message"]
    assert hosting.get("Deployment", "outsider") is None
    hosting.set_project("true")
    hosting.reaches("outsider", "Ready")
