"""A run finds all of a cache's objects, and touches no others, whatever has happened to NAME-state."""

import contextlib
import json
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest
from _shellac.cluster.connection import connect
from _shellac.cluster.operations.running import find_cache
from _shellac.spec.documents import Document
from _shellac.spec.resource import check_all

from tests.support.manifests import APP, deploy_directly, manifest, remove_directly
from tests.support.waiting import wait_until

LABELS = {"shellac.varnish/cache": "web", "shellac.varnish/kind": "VinylCache"}


@pytest.fixture
def other(kube, namespace):
    """A namespace with a Service that the cache may use."""
    with kube.fresh_namespace() as name:
        metadata = {"name": "shared", "annotations": {"shellac.varnish/allowed-namespaces": namespace}}
        kube.apply(
            {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}}, name
        )
        yield name


def names_in(kube, namespace, *kinds):
    return {
        f"{kind} {each['metadata']['name']}"
        for kind in kinds
        for each in kube.list(kind, namespace, "shellac.varnish/cache")
    }


def pod(kube, namespace, name):
    spec = {"containers": [{"name": "varnish", "image": "localhost/a"}]}
    kube.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": LABELS}, "spec": spec}, namespace
    )


@pytest.mark.parametrize("is_removed", [False, True], ids=["deploy", "remove"])
def test_nothing_is_stranded_when_the_records_are_lost(kube, namespace, other, is_removed):
    backends = [
        {"name": "far", "serviceRef": {"name": "shared", "namespace": other}},
        {"name": "near", "podSelector": {"a": "b"}, "port": 80},
    ]
    rich = {"ingress": {"enabled": True}, "backends": backends, "monitoring": {"dashboard": {"enabled": True}}}
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **rich))
    assert len(names_in(kube, other, "Role", "RoleBinding")) == 2
    for name in ("web-state", "web-vcl"):
        kube.delete("ConfigMap", name, namespace)
    assert not (remove_directly if is_removed else deploy_directly)(
        kube.kubeconfig, manifest(namespace=namespace)
    ).failure
    usual = {
        "Service web",
        "Service web-traffic",
        "Service web-invalidation",
        *(f"ConfigMap web-{each}" for each in ("vcl", "state", "fence")),
    }
    assert names_in(kube, namespace, "Ingress", "Service", "ConfigMap") == (set() if is_removed else usual)
    assert names_in(kube, other, "Role", "RoleBinding") == set()


def test_a_state_from_another_namespace_reaches_nothing_there(kube, namespace, other):
    deploy_directly(kube.kubeconfig, manifest(namespace=other, ingress={"enabled": True}))
    before = names_in(kube, other, "Ingress", "StatefulSet", "Role")
    state = kube.get("ConfigMap", "web-state", other)
    kube.apply(state | {"metadata": {"name": "web-state", "labels": state["metadata"]["labels"]}}, namespace)
    kube.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "team"}}, namespace)
    rbac, everything = "rbac.authorization.k8s.io", {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
    kube.apply(
        {"apiVersion": f"{rbac}/v1", "kind": "Role", "metadata": {"name": "team"}, "rules": [everything]}, namespace
    )
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "team"},
        "subjects": [{"kind": "ServiceAccount", "name": "team", "namespace": namespace}],
    }
    kube.apply({"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": {"name": "team"}, **binding}, namespace)
    team = kube.kubeconfig_as("team", namespace)
    wait_until(
        lambda: kube.kubectl(f"--kubeconfig={team}", "-n", namespace, "get", "pods", check=False).returncode == 0
    )
    for kubeconfig in (team, kube.kubeconfig):
        deploy_directly(kubeconfig, manifest(namespace=namespace))
    assert not remove_directly(kube.kubeconfig, manifest(namespace=namespace)).failure
    assert names_in(kube, other, "Ingress", "StatefulSet", "Role") == before


def test_a_copy_with_the_caches_labels_is_not_the_caches(kube, namespace):
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace))
    for kind, body in (("ConfigMap", {}), ("Service", {"spec": {"ports": [{"port": 80}]}})):
        kube.apply(
            {"apiVersion": "v1", "kind": kind, "metadata": {"name": "web-copy", "labels": LABELS}, **body}, namespace
        )
    listed = json.dumps([["v1", "ConfigMap", namespace, "web-copy"]])
    kube.patch("ConfigMap", "web-state", namespace, {"data": {"objects": listed}})
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace))
    remove_directly(kube.kubeconfig, manifest(namespace=namespace))
    assert names_in(kube, namespace, "ConfigMap", "Service") == {"ConfigMap web-copy", "Service web-copy"}


def test_a_deleted_vcl_comes_back_as_it_was_last_applied(kube, namespace):
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace))
    good = kube.get("ConfigMap", "web-vcl", namespace)["data"]["candidate.json"]
    kube.delete("ConfigMap", "web-vcl", namespace)
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace, vcl={"snippets": {"vclRecv": "no VCL"}}))
    assert kube.get("ConfigMap", "web-vcl", namespace)["data"]["active.json"] == good


def test_pods_without_their_stateful_set_are_still_the_cache(kube, namespace):
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace))
    kube.delete("StatefulSet", "web", namespace)
    for name in ("web-0", "web-debug"):
        pod(kube, namespace, name)
    with connect(kubeconfig=str(kube.kubeconfig)) as api:
        api.namespace = namespace
        assert [each.name for each in find_cache(api, None).pods()] == ["web-0"]
    assert not remove_directly(kube.kubeconfig, manifest(namespace=namespace), wait=20).failure
    assert names_in(kube, namespace, "Pod", "Service") == {"Pod web-debug"}


@pytest.mark.parametrize(
    ("second", "is_refused"),
    [("web-traffic", True), ("web-invalidation", True), ("web-backend-pods", True), ("web-vcl", False)],
)
def test_two_caches_that_need_one_name_are_refused(second, is_refused):
    first = manifest(backends=[APP, {"name": "pods", "podSelector": {"a": "b"}, "port": 80}])
    for documents in ([first, manifest(second)], [manifest(second), first]):
        problems = [str(each) for _, cache in check_all(map(Document, documents), "") for each in cache.problems]
        assert [f"needs the Service {second}" in each for each in problems] == [True] * is_refused


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL])
def test_work_ends_with_the_playbook(kube, namespace, ending):
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace))
    pod(kube, namespace, "web-0")
    kube.patch("Pod", "web-0", namespace, {"metadata": {"finalizers": ["example.com/slow"]}})
    variables = f"shellac_name=web shellac_namespace={namespace} shellac_kubeconfig={kube.kubeconfig}"
    command = ["ansible-playbook", "shellac.varnish.remove", "-e", variables]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as playbook:
        wait_until(lambda: not kube.get("StatefulSet", "web", namespace), "the removal to begin", 120)
        children = Path(f"/proc/{playbook.pid}/task").glob("*/children")
        workers = [os.pidfd_open(int(pid)) for each in children for pid in each.read_text().split()]
        playbook.send_signal(ending)
    try:
        wait_until(lambda: workers and select.select(workers, [], [], 0)[0] == workers, "the workers to end")
    finally:
        for worker in workers:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(worker, signal.SIGKILL)
            os.close(worker)
    assert kube.get("Service", "web", namespace)
