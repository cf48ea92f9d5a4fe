"""The cluster may change what a deploy asks for."""

import base64
import json
import ssl
from http.server import BaseHTTPRequestHandler

import pytest
from _shellac.cluster import granted

from tests.support import fronts
from tests.support.certificates import authority_without_key_usage
from tests.support.kube import ApiError
from tests.support.manifests import claim, deploy_directly, manifest
from tests.support.waiting import wait_until

MIB = 2**20
POD = "/spec/template/spec"
CHANGES = [
    {
        "op": "add",
        "path": f"{POD}/tolerations",
        "value": [{"key": "spot", "operator": "Exists"}, {"key": "arm", "operator": "Exists"}],
    },
    {"op": "add", "path": f"{POD}/nodeSelector", "value": {"disk": "ssd", "pool": "b"}},
    {"op": "replace", "path": f"{POD}/containers/1/image", "value": "localhost/mirror/shellac:test"},
]
VARIABLE = {"name": "INJECTED", "value": "1"}


@pytest.fixture
def deploy(kube, namespace):
    return lambda **spec: deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec))


@pytest.fixture
def mutating(kube, namespace, tmp_path):
    authority, context = authority_without_key_usage(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")

    class Handler(BaseHTTPRequestHandler):
        def setup(self):
            self.request = context.wrap_socket(self.request, server_side=True)
            super().setup()

        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            lacks = VARIABLE not in review["request"]["object"]["spec"]["template"]["spec"]["containers"][0]["env"]
            patch = CHANGES + [{"op": "add", "path": f"{POD}/containers/0/env/0", "value": VARIABLE}] * lacks
            response = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch"}
            response["patch"] = base64.b64encode(json.dumps(patch).encode()).decode()
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"
                + json.dumps(review | {"response": response}).encode()
            )
            self.request.unwrap()

    with fronts.serving(Handler) as port:
        hook = {"name": "test.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
        hook["clientConfig"] = {
            "url": f"https://127.0.0.1:{port}",
            "caBundle": base64.b64encode(authority.read_bytes()).decode(),
        }
        hook["rules"] = [
            {
                "apiGroups": ["apps"],
                "apiVersions": ["v1"],
                "resources": ["statefulsets"],
                "operations": ["CREATE", "UPDATE"],
            }
        ]
        hook["namespaceSelector"] = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
        kind = "MutatingWebhookConfiguration"
        kube.apply(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": kind,
                "metadata": {"name": namespace},
                "webhooks": [hook],
            }
        )
        yield
        kube.delete(kind, namespace)


def start_pod(kube, namespace, number=0, limit=None):
    """As the StatefulSet's controller would."""
    template = kube.get("StatefulSet", "web", namespace)["spec"]["template"]
    if limit:
        template["spec"]["containers"][0]["resources"] = {"limits": {"memory": limit}}
    kube.delete("Pod", f"web-{number}", namespace)
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": template["metadata"] | {"name": f"web-{number}"},
        "spec": template["spec"],
    }
    return kube.request("POST", kube.path("Pod", None, namespace), pod)


def varnish(kube, namespace):
    return kube.get("StatefulSet", "web", namespace)["spec"]["template"]["spec"]["containers"][0]


def test_what_a_webhook_adds_is_in_sync_and_holds_up_no_rollout(kube, namespace, deploy, mutating):
    spec = {
        "pod": {"tolerations": [{"key": "spot", "operator": "Exists"}], "nodeSelector": {"disk": "ssd"}},
        "podDisruptionBudget": {"enabled": False},
        "volumeClaimTemplates": [],
    }

    def is_mutated():
        kube.delete("StatefulSet", "web", namespace)
        return deploy(**spec) and VARIABLE in varnish(kube, namespace)["env"]

    wait_until(is_mutated, "the webhook to be called")
    version = kube.get("ConfigMap", "web-state", namespace)["metadata"]["resourceVersion"]
    assert deploy(**spec).done == []
    assert kube.get("ConfigMap", "web-state", namespace)["metadata"]["resourceVersion"] == version
    start_pod(kube, namespace)
    spec |= {"volumeClaimTemplates": [claim("ssd", "1Gi")], "updateStrategy": {"rollingUpdate": {}}}

    def is_evicted():
        if (
            "deletionTimestamp" in (live := kube.get("StatefulSet", "web", namespace) or {"metadata": {}})["metadata"]
            and live
        ):
            kube.patch(
                "StatefulSet", "web", namespace, {"metadata": {"finalizers": None}}
            )  # as the garbage collector would
        return deploy(**spec) and not kube.get("Pod", "web-0", namespace)

    wait_until(is_evicted, "the pod with no claim to be replaced")


def test_memory_is_planned_from_a_limit_range(kube, namespace, deploy):
    deploy(resources={"limits": {"memory": "256Mi"}})
    planned = varnish(kube, namespace)
    limits = [{"type": "Container", "default": {"memory": "256Mi"}}]
    kube.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "all"}, "spec": {"limits": limits}}, namespace
    )
    deploy()
    assert varnish(kube, namespace) == planned | {"resources": {}}
    assert deploy().done == []


def test_memory_is_planned_from_what_admission_gave_the_pods_and_then_stays(kube, namespace, deploy):
    deploy(resources={"limits": {"memory": "256Mi"}})
    planned, spec = varnish(kube, namespace)["command"], {"resources": {"limits": {"memory": "2Gi"}}}
    deploy(**spec)
    start_pod(kube, namespace, limit="256Mi")
    assert "changed StatefulSet web" in deploy(**spec).done
    assert (varnish(kube, namespace)["command"], varnish(kube, namespace)["resources"]) == (planned, spec["resources"])
    assert deploy(**spec).done == []
    start_pod(kube, namespace, limit="256Mi")
    assert deploy(**spec).done == []


@pytest.mark.parametrize(
    ("record", "asked", "seen", "expected"),
    [
        ({}, 0, 0, 0),
        ({}, 0, 256, 256),
        ({}, 512, 512, 0),
        ({}, 512, 600, 0),
        ({}, 512, 1024, 1024),
        ({"asked": 0, "granted": 256}, 0, 0, 256),
        ({"asked": 0, "granted": 256}, 0, 250, 250),
        ({"asked": 0, "granted": 256}, 0, 300, 256),
        ({"asked": 0, "granted": 256}, 512, 0, 0),
        ({"asked": 0, "granted": "edited"}, 0, 0, 0),
    ],
)
def test_which_limit_counts(record, asked, seen, expected):
    assert granted.settled(record, asked, seen).get("granted", 0) == expected


def test_every_container_can_meet_a_quota(kube, namespace, deploy):
    hard = {"limits.memory": "4Gi"}
    kube.apply(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all"}, "spec": {"hard": hard}}, namespace
    )
    kube.patch("ResourceQuota", "all", namespace, {"status": {"hard": hard, "used": {"limits.memory": "0"}}}, "status")
    given = {"resources": {"limits": {"memory": "256Mi"}}}
    spec = given | {
        "agent": given,
        "tls": given | {"secretName": "tls"},
        "monitoring": {"exporter": given | {"enabled": True}},
    }
    deploy(**spec, logging={"accessLog": {"enabled": True}})
    with pytest.raises(ApiError, match=r"must specify limits\.memory for: access-log"):
        wait_until(lambda: not start_pod(kube, namespace), "the quota to count")
    deploy(**spec, logging={"accessLog": given | {"enabled": True}})
    assert len(start_pod(kube, namespace)["spec"]["containers"]) == 4


def test_pods_from_before_their_service_account_are_replaced_once(kube, namespace, deploy):
    deploy()
    start_pod(kube, namespace)
    assert deploy().done == []
    kube.delete("ServiceAccount", "web", namespace)
    assert set(deploy().done) == {"created ServiceAccount web", "changed StatefulSet web"}
    assert deploy().done == []
    wait_until(lambda: start_pod(kube, namespace), ignore=(ApiError,))
    assert deploy().done == []
