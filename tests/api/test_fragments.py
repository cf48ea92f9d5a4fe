"""Parts of Kubernetes objects pass through a spec unchanged. The API server's own schema says what such parts hold."""

import pytest
from _shellac.spec.documents import parse_manifests
from _shellac.spec.resource import check
from _shellac.spec.schema.types import Findings, List
from _shellac.spec.schema.vinylcache import SPEC

from tests.support.manifests import deploy_directly, manifest

TYPES = {
    "resources": "core.v1.ResourceRequirements",
    "volumeClaimTemplates": "core.v1.PersistentVolumeClaim",
    "pod.tolerations": "core.v1.Toleration",
    "pod.affinity": "core.v1.Affinity",
    "pod.topologySpreadConstraints": "core.v1.TopologySpreadConstraint",
    "pod.volumes": "core.v1.Volume",
    "pod.volumeMounts": "core.v1.VolumeMount",
    "pod.env": "core.v1.EnvVar",
    "pod.envFrom": "core.v1.EnvFromSource",
    "pod.initContainers": "core.v1.Container",
    "pod.sidecars": "core.v1.Container",
    "ingress.tls": "networking.v1.IngressTLS",
    "networkPolicy.trafficFrom": "networking.v1.NetworkPolicyPeer",
    "autoscaling.metrics": "autoscaling.v2.MetricSpec",
    "autoscaling.behavior": "autoscaling.v2.HorizontalPodAutoscalerBehavior",
}
# Keys that a user may choose, and that elsewhere name a number, a size or a boolean.
MISLEADING_KEYS = {"port": "2049", "storage": "fast", "readOnly": "maybe", "timeoutSeconds": "5", "memory": "high"}


@pytest.fixture(scope="module")
def schemas(kube):
    groups = ("api/v1", "apis/networking.k8s.io/v1", "apis/autoscaling/v2")
    documents = [kube.request("GET", f"/openapi/v3/{group}") for group in groups]
    return {name: schema for each in documents for name, schema in each["components"]["schemas"].items()}


def example(schema, schemas, field=""):
    """A value with every field that the schema has. Each text looks like a number."""
    if name := schema.get("allOf", [schema])[0].get("$ref", "").rpartition("/")[2]:
        special = {"Quantity": "1288490188800m", "IntOrString": "http"}
        return special.get(name.rpartition(".")[2]) or example(schemas[name], schemas, field)
    if values := schema.get("additionalProperties"):
        if values.get("type") == "string":
            return MISLEADING_KEYS
        return {key: example(values, schemas) for key in ("cpu", "memory", "example.com/port")}
    if schema["type"] == "object":
        return {key: example(each, schemas, key) for key, each in schema.get("properties", {}).items()}
    if schema["type"] == "array":
        return [example(schema["items"], schemas, field)]
    return {"string": "/7" if field == "mountPath" else "7", "integer": 2, "boolean": False}[schema["type"]]


@pytest.mark.parametrize("path", TYPES)
def test_every_field_of_a_fragment_keeps_its_type_and_value(schemas, path):
    field = SPEC
    for name in path.split("."):
        field = field.fields[name]
    given, findings = example(schemas[f"io.k8s.api.{TYPES[path]}"], schemas), Findings()
    given.pop("status", None)
    read = (field.item if isinstance(field, List) else field).read(given, path, findings)
    assert (read, findings.problems) == (given, [])


def test_the_api_server_takes_them(kube, namespace):
    behavior = {"scaleUp": {"policies": [{"type": "Pods", "value": 2, "periodSeconds": 30}]}}
    volume = {"name": "nfs", "csi": {"driver": "nfs.example.com", "volumeAttributes": MISLEADING_KEYS}}
    spec = {"autoscaling": {"enabled": True, "behavior": behavior}, "resources": {"requests": {"cpu": 1}}}
    deploy_directly(kube.kubeconfig, manifest("web", namespace, pod={"volumes": [volume]}, **spec))
    stored = kube.get("HorizontalPodAutoscaler", "web", namespace)["spec"]["behavior"]
    assert stored["scaleUp"]["policies"] == behavior["scaleUp"]["policies"]
    assert volume in kube.get("StatefulSet", "web", namespace)["spec"]["template"]["spec"]["volumes"]


def test_a_list_in_place_of_a_size_is_a_problem_with_its_line():
    text = "apiVersion: vinyl.bluedynamics.eu/v1\nkind: VinylCache\nmetadata: {name: a}\nspec:\n  resources:\n"
    (document,) = parse_manifests(text + "    limits:\n      memory: [1Gi]\n", "a.yaml")
    (problem,) = map(document.locate, check(document.data).problems)
    assert str(problem) == "a.yaml:7: spec.resources.limits.memory: must be a single value, not a list"
