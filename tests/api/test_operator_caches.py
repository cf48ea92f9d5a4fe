"""The operator with real caches, against the API server alone: what makes it run a playbook, and what does not."""

import json
import time

import pytest

from tests.support.operator import IMAGES, SHARD, installation, is_settled, zero_pod_cache
from tests.support.waiting import wait_until

KINDS = ("StatefulSet", "Service", "ConfigMap", "Secret", "ServiceAccount", "Role", "RoleBinding", "NetworkPolicy")
VCL = 'vcl 4.1;\nbackend default none;\nsub vcl_deliver {{ set resp.http.edition = "{}"; }}\n'


@pytest.fixture(scope="module")
def operator(kube, module_namespace):
    with installation(kube, module_namespace) as installed:
        installed.start()
        yield installed


def objects_of(kube, namespace, name):
    found = {kind: kube.list(kind, namespace, f"shellac.varnish/cache={name}") for kind in KINDS}
    return {(kind, each["metadata"]["name"]): each for kind, items in found.items() for each in items}


def settle(operator, name, kind="VinylCache"):
    wait_until(lambda: is_settled(operator.kube.get(kind, name, operator.namespace)), f"{name} to be reconciled")
    return operator.kube.get(kind, name, operator.namespace)


def create(operator, name, **spec):
    operator.kube.apply(zero_pod_cache(name, **spec), operator.namespace)
    return settle(operator, name)


def reasons(operator, name):
    """Why the playbook has run for a cache. A later cache goes through first, so that no run is still to come."""
    create(operator, f"later-{time.monotonic_ns() % 10**9}")
    return [line["reason"] for line in operator.logs("reconciled", resource=name)]


def comparable(body):
    metadata = {key: body["metadata"].get(key, {}) for key in ("name", "labels", "annotations")}
    metadata["labels"].pop(SHARD, None)
    for allocated in ("clusterIP", "clusterIPs"):
        body.get("spec", {}).pop(allocated, None)
    return {**body, "metadata": metadata, "data": list(body["data"]) if "type" in body else body.get("data")}


def test_the_playbook_and_the_operator_give_the_same_objects(kube, namespace, playbook, tmp_path):
    manifest = zero_pod_cache("same", replicas=3, cluster={"enabled": True}, pod={"annotations": {"a": "{{ 7*7 }}"}})
    manifest["metadata"]["namespace"] = namespace
    (tmp_path / "cache.json").write_text(json.dumps(manifest))
    variables = {"manifest": tmp_path / "cache.json", "shellac_wait": False}
    playbook("shellac.varnish.deploy", variables=variables, env=IMAGES)
    by_playbook = objects_of(kube, namespace, "same")
    playbook("shellac.varnish.remove", variables=variables, env=IMAGES)
    assert not objects_of(kube, namespace, "same")

    with installation(kube, namespace) as operator:
        operator.start()
        kube.apply(manifest)
        uid = settle(operator, "same")["metadata"]["uid"]
        by_operator = objects_of(kube, namespace, "same")

    assert {kind for kind, _ in by_operator} == set(KINDS)
    assert all(each["metadata"]["ownerReferences"][0]["uid"] == uid for each in by_operator.values())
    assert {key: comparable(each) for key, each in by_operator.items()} == {
        key: comparable(each) for key, each in by_playbook.items()
    }
    assert by_operator["StatefulSet", "same"]["spec"]["template"]["metadata"]["annotations"]["a"] == "{{ 7*7 }}"


def test_restores_every_object_that_is_deleted(kube, operator):
    create(operator, "deleted")
    for (kind, name), before in objects_of(kube, operator.namespace, "deleted").items():
        kube.delete(kind, name, operator.namespace)
        after = wait_until(lambda k=kind, n=name: kube.get(k, n, operator.namespace), f"{kind} {name}")
        assert after["metadata"]["uid"] != before["metadata"]["uid"]


@pytest.mark.parametrize(
    ("kind", "suffix", "edit"),
    [
        ("StatefulSet", "", {"spec": {"replicas": 7}}),
        ("Service", "-traffic", {"spec": {"selector": {"other": "pods"}}}),
        ("Role", "", {"rules": []}),
        ("Service", "", {"metadata": {"labels": {SHARD: None}}}),
    ],
)
def test_restores_an_object_that_is_edited(kube, operator, kind, suffix, edit):
    create(operator, "edited")
    [name] = [
        name
        for each, name in objects_of(kube, operator.namespace, "edited")
        if each == kind and (kind == "Role" or name == f"edited{suffix}")
    ]

    def content():
        body = kube.get(kind, name, operator.namespace)
        return body.get("spec"), body.get("rules"), body["metadata"]["labels"]

    before = content()
    kube.kubectl("patch", kind, name, f"--namespace={operator.namespace}", "--type=merge", "-p", json.dumps(edit))
    wait_until(lambda: content() == before, "the repair")


def test_kubectl_scale(kube, operator):
    create(operator, "scaled")
    kube.kubectl("scale", "vinylcache/scaled", "--replicas=4", f"--namespace={operator.namespace}")
    status = settle(operator, "scaled")["status"]
    assert kube.get("StatefulSet", "scaled", operator.namespace)["spec"]["replicas"] == 4
    generations = {each["type"]: each["observedGeneration"] for each in status["conditions"]}
    assert [generations[name] for name in ("Ready", "VCLSynced", "BackendsAvailable")] == [2, 2, 2]


@pytest.mark.parametrize("kind", ["VinylCache", "VarnishCluster"])
def test_follows_the_config_map_that_holds_the_vcl(kube, operator, kind):
    name = kind.lower()

    def write(edition):
        files = {"metadata": {"name": f"{name}-files"}, "data": {"main.vcl": VCL.format(edition)}}
        kube.apply({"apiVersion": "v1", "kind": "ConfigMap", **files}, operator.namespace)

    def published():
        return json.dumps(kube.get("ConfigMap", f"{name}-vcl", operator.namespace))

    resource = zero_pod_cache(name, vcl={"configMap": {"name": f"{name}-files", "entrypoint": "main.vcl"}})
    if kind == "VarnishCluster":
        write("zeroth")
        resource |= {"apiVersion": "caching.ibm.com/v1alpha1", "kind": kind}
        resource["spec"] = {
            "replicas": 0,
            "vcl": {"configMapName": f"{name}-files", "entrypointFileName": "main.vcl"},
            "backend": {"selector": {"app": "origin"}, "port": 80},
            "service": {"port": 80},
        }
    kube.apply(resource, operator.namespace)
    settle(operator, name, kind)
    for edition in ("first-edition", "second-edition"):
        write(edition)
        wait_until(lambda edition=edition: edition in published(), f"the {edition}")


def test_a_status_or_an_endpoint_runs_no_playbook(kube, operator):
    namespace, replica = operator.namespace, operator.replicas[-1]
    create(operator, "watched", replicas=1)
    looks = replica.metric("vinyl_operator_runs_total", type="observer")

    kube.patch("StatefulSet", "watched", namespace, {"status": {"replicas": 1, "observedGeneration": 1}}, "status")
    kube.patch("VinylCache", "watched", namespace, {"status": {"phase": "Error"}}, "status")
    kube.patch("ConfigMap", "watched-fence", namespace, {"data": {"watched-0": "1"}})
    endpoints = {
        "metadata": {"name": "app-1", "labels": {"kubernetes.io/service-name": "app"}},
        "addressType": "IPv4",
        "endpoints": [{"addresses": ["192.0.2.1"]}],
    }
    kube.apply({"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", **endpoints}, namespace)

    wait_until(lambda: kube.get("VinylCache", "watched", namespace)["status"]["phase"] == "Pending", "a true status")
    wait_until(lambda: replica.metric("vinyl_operator_runs_total", type="observer") > looks, "a look at the status")
    assert reasons(operator, "watched") == ["it is new"]


def test_a_restart_touches_only_what_drifted_meanwhile(kube, operator):
    namespace = operator.namespace
    for name in ("intact", "damaged", "changed"):
        create(operator, name)
    before = objects_of(kube, namespace, "intact"), kube.get("VinylCache", "intact", namespace)
    assert operator.replicas[-1].stop() == 0

    kube.delete("Service", "damaged-traffic", namespace)
    kube.patch("VinylCache", "changed", namespace, {"spec": {"replicas": 2}})
    operator.start()

    wait_until(lambda: kube.get("Service", "damaged-traffic", namespace), "the repair")
    settle(operator, "changed")
    assert reasons(operator, "intact") == ["it is new"]
    assert reasons(operator, "damaged") == ["it is new", f"Service/{namespace}/damaged-traffic changed"]
    assert (objects_of(kube, namespace, "intact"), kube.get("VinylCache", "intact", namespace)) == before


def foreign_backend(kube, home, elsewhere):
    metadata = {"name": "shared", "annotations": {"shellac.varnish/allowed-namespaces": home}}
    kube.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}}, elsewhere
    )
    return [{"name": "shared", "serviceRef": {"name": "shared", "namespace": elsewhere}, "port": 80}]


def test_a_backend_beyond_the_watched_namespaces_blocks_nothing(kube, operator, namespace):
    backends = foreign_backend(kube, operator.namespace, namespace)
    create(operator, "reaching", backends=backends)
    assert create(operator, "reaching", backends=backends, replicas=2)["metadata"]["generation"] == 2
    assert not kube.list("Role", namespace)


def test_access_to_another_namespace_follows_consent_and_goes_with_the_cache(kube, namespace):
    with kube.fresh_namespace() as other, installation(kube, namespace, watchNamespaces=[namespace, other]) as operator:

        def granted():
            return [each for kind in ("Role", "RoleBinding") for each in kube.list(kind, other, SHARD)]

        operator.start()
        create(operator, "reaching", backends=foreign_backend(kube, "nobody", other))
        assert not granted()
        foreign_backend(kube, namespace, other)
        wait_until(lambda: other in json.dumps(settle(operator, "reaching")["status"]["operator"]["objects"]), "access")
        assert len(granted()) == 2
        kube.delete("VinylCache", "reaching", namespace)
        wait_until(lambda: not granted(), "the access to go")


def test_the_status_says_when_a_full_override_lacks_the_include(operator):
    for name, line, expected in (("bare", "# ", "False"), ("whole", "", "True")):
        override = f'vcl 4.1;\n{line}include "shellac.vcl";\nbackend default none;\n'
        conditions = create(operator, name, vcl={"fullOverride": override})["status"]["conditions"]
        assert [each["status"] for each in conditions if each["type"] == "InvalidationGuaranteed"] == [expected]
