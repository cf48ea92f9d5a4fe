"""What the commands for a running cache do when no pod serves. This API server has no kubelet."""

import json

import pytest
from shellac.cli import main

from tests.support.manifests import deploy_directly, manifest


@pytest.fixture
def shellac(kube, namespace, capsys):
    def run(*arguments):
        status = main([*arguments, "-n", namespace, "--kubeconfig", str(kube.kubeconfig)])
        return status, "".join(capsys.readouterr())

    return run


def test_a_cache_is_found_by_name_or_as_the_only_one(kube, namespace, shellac):
    assert shellac("status") == (3, f"the namespace {namespace} has no cache\n")
    deploy_directly(kube.kubeconfig, manifest("idle", namespace, replicas=0))
    assert shellac("status") == (0, f"{namespace}/idle is healthy (run by playbook)\n")
    deploy_directly(kube.kubeconfig, manifest("web", namespace, replicas=2))
    assert shellac("purge", "/") == (1, f"the namespace {namespace} has several caches; name one of idle, web\n")
    assert shellac("purge", "/", "-c", "web") == (3, f"{namespace}/web has no ready pod; `shellac status` says why\n")

    status, said = shellac("status", "-A", "-o", "json")
    found = {each["name"]: each for each in json.loads(said)["caches"] if each["namespace"] == namespace}
    assert (status, found["idle"]["health"], found["web"]["health"]) == (4, "healthy", "down")
    assert found["web"]["problems"] == ["0 of 2 pods are ready"]


def test_restart_spares_an_only_pod_and_stops_at_one_that_does_not_come_back(kube, namespace, shellac):
    deploy_directly(kube.kubeconfig, manifest("web", namespace, replicas=1, podDisruptionBudget={"enabled": False}))
    metadata = {"name": "web-0", "labels": {"shellac.varnish/cache": "web"}}
    spec = {"containers": [{"name": "varnish", "image": "localhost/none"}]}
    kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, namespace)
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    kube.patch("Pod", "web-0", namespace, {"status": ready}, "status")

    status, said = shellac("restart")
    assert (status, "has one pod, so requests would fail" in said) == (1, True)
    assert kube.get("Pod", "web-0", namespace)
    status, said = shellac("restart", "--force", "--timeout", "1s")
    assert (status, "Stopped at web-0 after 1 s: web-0 is not ready." in said) == (1, True)
    assert not kube.get("Pod", "web-0", namespace)
