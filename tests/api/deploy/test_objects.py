"""What the deploy procedure leaves in a real API server."""

import json

import pytest
from _shellac.cluster.connection import Cluster
from _shellac.cluster.deploy.images import Images
from _shellac.contracts.version import VERSION

from tests.support.kube import ApiError, Kube
from tests.support.manifests import APP, claim, deploy_directly, manifest, remove_directly
from tests.support.operator import install_crd
from tests.support.waiting import wait_until

EVERYTHING = {
    "replicas": 3,
    "image": "localhost/varnish:own",
    "imagePullPolicy": "Never",
    "resources": {"requests": {"cpu": 0.5}, "limits": {"memory": "1024Mi"}},
    "agent": {"image": "localhost/agent:own", "resources": {"limits": {"memory": "99Mi"}}},
    "backends": [APP, {"name": "By_Label", "podSelector": {"app": "x"}, "port": "web"}],
    "proxyProtocol": {"enabled": True, "port": 8443},
    "drain": {"delay": "7s", "timeout": "1m"},
    "service": {"type": "NodePort", "annotations": {"a": "b"}, "port": 80, "metricsPort": 9100},
    "ingress": {"enabled": True, "className": "edge", "hosts": ["a.example"], "tls": [{"secretName": "tls"}]},
    "networkPolicy": {"trafficFrom": [{"podSelector": {"matchLabels": {"role": "edge"}}}]},
    "podDisruptionBudget": {"minAvailable": "50%"},
    "updateStrategy": {"rollingUpdate": {"partition": 2}},
    "volumeClaimTemplates": [claim("ssd", "1024Mi")],
    "logging": {"accessLog": {"enabled": True, "format": "%s $(HOME)"}},
    "monitoring": {"port": 9191, "exporter": {"enabled": True, "port": 9200}, "dashboard": {"enabled": True}},
    "invalidation": {"tokenSecretRef": {"name": "purgers"}},
    "pod": {
        "labels": {"team": 7},
        "nodeSelector": {"disk": "ssd"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "k"}]}},
        "priorityClassName": "high",
        "imagePullSecrets": [{"name": "registry"}],
        "env": [{"name": "N", "value": 1}, {"name": "EMPTY", "value": ""}],
        "envFrom": [{"configMapRef": {"name": "env"}}],
        "volumeMounts": [{"name": "ssd", "mountPath": "/ssd", "readOnly": False}],
        "initContainers": [{"name": "first", "image": "localhost/a"}],
        "sidecars": [
            {"name": "log", "image": "localhost/a", "volumeMounts": [{"name": "shellac-workdir", "mountPath": "/v"}]}
        ],
    },
}


@pytest.fixture
def deploy(kube, namespace):
    def deploy(options=None, **spec):
        return deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec), **options or {})

    return deploy


@pytest.fixture
def get(kube, namespace):
    return lambda kind, name="web": kube.get(kind, name, namespace)


@pytest.fixture
def writes(monkeypatch):
    """The requests other than GET that go to the API server from now on, dry runs included."""
    seen, request = [], Cluster.request

    def counted(api, method, path, *arguments, **options):
        seen.extend([path] * (method != "GET"))
        return request(api, method, path, *arguments, **options)

    monkeypatch.setattr(Cluster, "request", counted)
    return seen


def test_each_field_reaches_its_object_and_a_second_run_sends_no_write(deploy, get, writes):
    deploy(**EVERYTHING)
    workload = get("StatefulSet")["spec"]
    pod, given = workload["template"]["spec"], EVERYTHING["pod"]
    containers = {each["name"]: each for each in pod["initContainers"] + pod["containers"]}
    assert list(containers) == ["first", "access-log", "varnish", "agent", "exporter", "log"]
    for field in ("nodeSelector", "tolerations", "affinity", "priorityClassName", "imagePullSecrets"):
        assert pod[field] == given[field]
    varnish, agent = containers["varnish"], containers["agent"]
    assert (varnish["image"], varnish["imagePullPolicy"]) == ("localhost/varnish:own", "Never")
    assert varnish["resources"] == {"requests": {"cpu": "500m"}, "limits": {"memory": "1Gi"}}
    assert (agent["image"], agent["resources"]) == ("localhost/agent:own", {"limits": {"memory": "99Mi"}})
    for container in (varnish, agent):
        assert {"name": "N", "value": "1"} in container["env"]
        assert container["envFrom"] == given["envFrom"]
    assert containers["access-log"]["command"][-1] == "%s $$(HOME)"
    assert pod["terminationGracePeriodSeconds"] == 77
    assert workload["template"]["metadata"]["labels"]["team"] == "7"
    assert (workload["replicas"], workload["updateStrategy"]["rollingUpdate"]["partition"]) == (3, 2)

    types = [get("Service", name)["spec"]["type"] for name in ("web", "web-traffic", "web-invalidation")]
    assert types == ["ClusterIP", "NodePort", "ClusterIP"]
    traffic = get("Service", "web-traffic")
    assert {each["port"]: each["targetPort"] for each in traffic["spec"]["ports"]} == {
        80: 8080,
        8443: "proxy",
        9100: 9200,
    }
    assert traffic["metadata"]["annotations"]["a"] == "b"
    assert get("Service", "web-backend-by-label")["spec"]["selector"] == {"app": "x"}
    ingress = get("Ingress")["spec"]
    assert (ingress["ingressClassName"], ingress["tls"]) == ("edge", [{"secretName": "tls"}])
    assert ingress["rules"][0]["host"] == "a.example"
    assert ingress["rules"][0]["http"]["paths"][0]["backend"]["service"]["name"] == "web-traffic"
    assert (
        get("NetworkPolicy", "web-traffic")["spec"]["ingress"][0]["from"] == EVERYTHING["networkPolicy"]["trafficFrom"]
    )
    assert get("PodDisruptionBudget")["spec"]["minAvailable"] == "50%"

    assert writes
    writes.clear()
    assert deploy(**EVERYTHING).done == []
    assert writes == []


def test_the_pod_is_restricted_and_each_shared_volume_has_one_writer(kube, namespace, deploy, get):
    kube.patch(
        "Namespace", namespace, None, {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    deploy(
        **EVERYTHING
        | {"volumeClaimTemplates": [], "pod": EVERYTHING["pod"] | {"volumeMounts": [], "priorityClassName": None}}
    )
    spec = get("StatefulSet")["spec"]["template"]["spec"]

    def admit(spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        return kube.request("POST", kube.path("Pod", None, namespace), pod, dryRun="All")["spec"]

    with pytest.raises(ApiError, match="violates PodSecurity"):
        wait_until(lambda: not admit(spec | {"hostPID": True}), "the namespace's label to count")
    admitted, mounts = admit(spec), {}
    for container in admitted["initContainers"] + admitted["containers"]:
        context = container["securityContext"]
        assert (context["runAsUser"], context["readOnlyRootFilesystem"]) == (65532, True)
        assert context["capabilities"] == {"drop": ["ALL"]}
        for mount in container.get("volumeMounts", []):
            mounts.setdefault(mount["name"], {})[container["name"]] = not mount.get("readOnly")
    assert all(sum(users.values()) <= 1 for users in mounts.values())
    with_secrets = [volume["name"] for volume in admitted["volumes"] if volume.keys() & {"secret", "projected"}]
    assert [list(mounts[name]) for name in with_secrets] == [["agent"]] * 3


def test_what_a_spec_no_longer_calls_for_is_pruned(deploy, get):
    deploy(**EVERYTHING)
    done = deploy(networkPolicy={"enabled": False}, podDisruptionBudget={"enabled": False}).done
    policies = {f"deleted NetworkPolicy web-{name}" for name in ("traffic", "invalidation", "agent")}
    others = {"Ingress web", "PodDisruptionBudget web", "Service web-backend-by-label", "ConfigMap web-dashboard"}
    assert {each for each in done if each.startswith("deleted")} == policies | {f"deleted {each}" for each in others}
    assert get("Ingress") is None
    assert [each["name"] for each in get("StatefulSet")["spec"]["template"]["spec"]["containers"]] == [
        "varnish",
        "agent",
    ]
    assert get("Service", "web-traffic")["spec"]["type"] == "ClusterIP"


def test_edits_and_deletions_are_repaired_but_a_restart_and_foreign_annotations_stay(kube, namespace, deploy, get):
    deploy()
    before = get("StatefulSet")["spec"]["template"]["spec"]
    kube.kubectl("-n", namespace, "set", "env", "statefulset/web", "DEBUG=1")
    kube.kubectl("-n", namespace, "rollout", "restart", "statefulset/web")
    kube.kubectl("-n", namespace, "annotate", "statefulset/web", "team=shop")
    kube.patch("Service", "web-traffic", namespace, {"spec": {"selector": {"extra": "x"}}})
    kube.patch("ConfigMap", "web-vcl", namespace, {"data": {"candidate.json": "{}"}})
    kube.patch("ConfigMap", "web-fence", namespace, {"data": {"lease": "the agents' own"}})
    kube.delete("Role", "web", namespace)
    repaired = {
        "changed StatefulSet web",
        "changed Service web-traffic",
        "changed ConfigMap web-vcl",
        "created Role web",
    }
    assert set(deploy().done) == repaired
    after = get("StatefulSet")
    assert after["spec"]["template"]["spec"] == before
    assert "kubectl.kubernetes.io/restartedAt" in after["spec"]["template"]["metadata"]["annotations"]
    assert after["metadata"]["annotations"]["team"] == "shop"
    assert "extra" not in get("Service", "web-traffic")["spec"]["selector"]
    assert deploy().done == []


def test_what_the_api_server_refuses_is_refused_before_anything_is_made(deploy, get):
    for pod, cause in [
        ({"affinity": {"nodeAfinity": {}}}, "nodeAfinity"),
        ({"tolerations": [{"operator": "X"}]}, "operator"),
    ]:
        job = deploy({"may_fail": True}, pod=pod)
        assert "the API server refuses StatefulSet" in job.failure
        assert cause in job.failure
        assert get("ConfigMap", "web-state") is None


def test_only_a_change_that_needs_new_pods_changes_the_template(deploy, get):
    def template(**spec):
        deploy(**spec)
        return get("StatefulSet")["spec"]["template"]

    first = template()
    live = {
        "replicas": 5,
        "backends": [APP | {"name": "other", "probe": {}}],
        "preset": "plone",
        "rules": [{"ttl": "1m"}],
        "vcl": {"snippets": {"vclRecv": "# a"}, "canary": {"enabled": True}},
        "invalidation": {"hosts": ["a.example"], "purge": {"allowedSources": ["10.0.0.0/8"]}},
        "service": {"type": "NodePort", "port": 80},
        "logging": {"level": "debug"},
        "agent": {"tokenRevision": 2},
        "updateStrategy": {"type": "OnDelete"},
    }
    assert template(**live) == first
    assert get("StatefulSet")["spec"]["updateStrategy"] == {"type": "OnDelete"}
    assert template(storage=[{"name": "a", "type": "malloc", "size": "9Mi"}]) != first


def test_a_newer_shellac_brings_its_agent_and_leaves_varnish(kube, namespace, deploy, get):
    def images(spec=None, **given):
        deploy({"images": Images(**given)}, **spec or {})
        return [each["image"] for each in get("StatefulSet")["spec"]["template"]["spec"]["containers"]]

    def labelled(value):
        return {"pod": {"labels": {"a": value}}}

    older, newer = (
        {"default_agent": "s:1", "default_varnish": "v:1"},
        {"default_agent": "s:2", "default_varnish": "v:2"},
    )
    assert "spec.agent.image: is not set" in deploy({"images": Images(), "may_fail": True}).failure
    assert images(**older) == images() == images(**newer, keeps_agent=True) == ["v:1", "s:1"]
    assert images(**newer) == ["v:1", "s:2"]
    for kind, name in (("StatefulSet", "web"), ("ConfigMap", "web-state")):
        kube.delete(kind, name, namespace)
        assert images(**newer) == ["v:1", "s:2"]
    assert images(agent="s:3", varnish="v:3", **newer) == images(labelled("2"), **newer) == ["v:3", "s:3"]
    assert images({"image": "v:4", "agent": {"image": "s:4"}}, **newer) == ["v:4", "s:4"]
    assert images(**newer) == ["v:3", "s:3"]
    assert images(default_agent="s:5") == ["v:3", "s:5"]


@pytest.mark.parametrize(
    ("images", "spec", "cause"),
    [
        ({"default_agent": "r.example/shellac:0.1.0"}, {}, "spec.agent.image: the agent image r.example/shellac:0.1.0"),
        ({"default_agent": "s:1", "agent": "shellac:v0.1.0@sha256:77"}, {}, f"is not Shellac {VERSION}"),
        ({"default_agent": "s:1"}, {"agent": {"image": "shellac:0.1.9"}}, f"is not Shellac {VERSION}"),
        (
            {"default_agent": "s:1", "varnish": "varnish:7.5"},
            {},
            "spec.image: varnish:7.5 is Varnish 7.5, which is not",
        ),
    ],
)
def test_an_image_of_the_wrong_version_is_refused_before_anything_is_written(deploy, images, spec, cause):
    refused = deploy({"images": Images(**images), "may_fail": True}, **spec)
    assert (cause in refused.failure, refused.done) == (True, []), refused.failure


def test_the_autoscaler_is_not_fought(kube, namespace, deploy, get):
    spec = {"replicas": 3, "resources": {"requests": {"cpu": "1"}}}
    deploy(**spec)
    spec["autoscaling"] = {"enabled": True, "minReplicas": 2, "maxReplicas": 9, "targetCPUUtilizationPercentage": 60}
    deploy(**spec)
    scaler = get("HorizontalPodAutoscaler")["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"], get("StatefulSet")["spec"]["replicas"]) == (2, 9, 3)
    assert scaler["metrics"][0]["containerResource"]["target"]["averageUtilization"] == 60
    kube.patch("StatefulSet", "web", namespace, {"spec": {"replicas": 7}}, "scale")
    assert deploy(**spec).done == []
    for change in ({"image": "localhost/new"}, {"volumeClaimTemplates": [claim("a", "1Gi")]}):
        deploy(**spec, **change)
        assert get("StatefulSet")["spec"]["replicas"] == 7


def test_claims_grow_where_their_class_allows_and_outlive_the_cache(kube, namespace, deploy, get):
    deploy(volumeClaimTemplates=[claim("ssd", "1Gi")])
    for number, grows in enumerate((True, False)):
        kind = {"metadata": {"name": f"{namespace}-{number}"}, "provisioner": "a/b", "allowVolumeExpansion": grows}
        kube.apply({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", **kind})
        made = claim(f"ssd-web-{number}", "1Gi", storageClassName=f"{namespace}-{number}")
        made["metadata"]["labels"] = {"shellac.varnish/cache": "web"}
        kube.apply({"apiVersion": "v1", "kind": "PersistentVolumeClaim", **made}, namespace)
        kube.patch("PersistentVolumeClaim", f"ssd-web-{number}", namespace, {"status": {"phase": "Bound"}}, "status")

    def claims():
        found = kube.list("PersistentVolumeClaim", namespace)
        return [
            each["spec"]["resources"]["requests"]["storage"]
            for each in found
            if "deletionTimestamp" not in each["metadata"]
        ]

    job = deploy(volumeClaimTemplates=[claim("ssd", "2Gi")])
    assert get("StatefulSet")["spec"]["volumeClaimTemplates"][0]["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert claims() == ["2Gi", "1Gi"]
    assert job.warnings[0].startswith("the claim ssd-web-1 stays at 1Gi")
    remove_directly(kube.kubeconfig, manifest(namespace=namespace))
    assert (get("StatefulSet"), len(claims())) == (None, 2)
    remove_directly(kube.kubeconfig, manifest(namespace=namespace), delete_claims=True)
    assert claims() == []
    for number in range(2):
        kube.delete("StorageClass", f"{namespace}-{number}")


def test_the_agent_may_read_only_what_the_spec_names_and_what_consents(kube, namespace, deploy):
    with kube.fresh_namespace() as other:
        for name in ("shared", "private"):
            kube.apply(
                {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"ports": [{"port": 80}]}},
                other,
            )
        spec = {
            "backends": [
                {"name": name, "serviceRef": {"name": name, "namespace": other}} for name in ("shared", "private")
            ],
            "vcl": {"template": "vcl 4.1;", "values": [{"name": "a", "secret": "mine"}]},
        }

        def consent(value):
            kube.patch(
                "Service", "shared", other, {"metadata": {"annotations": {"shellac.varnish/allowed-namespaces": value}}}
            )
            return deploy(**spec).warnings

        def may_read(kind, name, where):
            try:
                agent.get(kind, name, where)
            except ApiError as error:
                assert error.status == 403
                return False
            return True

        (warning,) = consent(f"elsewhere, {namespace}")
        assert f"{other}/private gets no traffic until its annotation" in warning
        agent = Kube(kube.kubeconfig_as("web", namespace))
        wait_until(lambda: may_read("Endpoints", "shared", other) and may_read("Secret", "mine", namespace))
        assert not may_read("Endpoints", "private", other)
        assert not may_read("Secret", "theirs", namespace)
        assert not may_read("ConfigMap", "web-state", namespace)
        assert not may_read("Pod", "web-0", namespace)
        assert len(consent(f"{namespace}-2")) == 2
        wait_until(lambda: not may_read("Endpoints", "shared", other))
        consent(namespace)
        remove_directly(kube.kubeconfig, manifest(namespace=namespace))
        assert kube.list("Role", other) == kube.list("RoleBinding", other) == []


def test_a_route_needs_its_crd_and_a_monitor_does_not(kube, deploy, get):
    spec = {"httpRoute": {"enabled": True, "parentRefs": [{"name": "edge"}], "hostnames": ["a.example"]}}
    assert "no kind HTTPRoute" in deploy({"may_fail": True}, **spec).failure
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    name = "httproutes.gateway.networking.k8s.io"
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"}},
        "spec": {
            "group": "gateway.networking.k8s.io",
            "scope": "Namespaced",
            "names": {"kind": "HTTPRoute", "plural": "httproutes"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": anything}],
        },
    }
    install_crd(kube, crd)
    try:
        job = deploy(**spec, monitoring={"enabled": True})
        assert get("HTTPRoute")["spec"] == {
            "parentRefs": [{"name": "edge"}],
            "hostnames": ["a.example"],
            "rules": [{"backendRefs": [{"name": "web-traffic", "port": 8080}]}],
        }
        assert "created ServiceMonitor web" in job.done or "no kind ServiceMonitor" in job.warnings[0]
    finally:
        kube.delete("CustomResourceDefinition", name)


def test_a_varnish_cluster_gets_a_default_config_map_that_is_then_the_users(kube, namespace, get):
    spec = {
        "vcl": {"configMapName": "files", "entrypointFileName": "entrypoint.vcl"},
        "backend": {"selector": {"app": "site"}, "port": 8080},
        "service": {"port": 80},
    }
    document = manifest(namespace=namespace) | {
        "apiVersion": "caching.ibm.com/v1alpha1",
        "kind": "VarnishCluster",
        "spec": spec,
    }
    deploy_directly(kube.kubeconfig, document)
    assert "entrypoint.vcl" in get("ConfigMap", "files")["data"]
    kube.patch("ConfigMap", "files", namespace, {"data": {"entrypoint.vcl": "vcl 4.1; # mine"}})
    assert deploy_directly(kube.kubeconfig, document).done == ["changed ConfigMap web-vcl"]
    assert json.loads(get("ConfigMap", "web-vcl")["data"]["candidate.json"])["files"]["entrypoint.vcl"].endswith("mine")
    assert "someone else" in deploy_directly(kube.kubeconfig, manifest(namespace=namespace), may_fail=True).failure
    remove_directly(kube.kubeconfig, document)
    assert (get("StatefulSet"), bool(get("ConfigMap", "files"))) == (None, True)
