"""The local cluster offers what the other tests rely on."""

import json
import os
from pathlib import Path

import pytest
from providers.embedded import EmbeddedCluster, isolation
from providers.host import CLUSTER

from tests.support.cluster import RESTRICTED, container_pid, http, in_pod_network
from tests.support.waiting import wait_until


def test_a_service_answers_by_name_from_the_node_and_from_a_pod(kube, origin):
    origin.service_url("origin", 8080)
    url = f"http://origin.{origin.namespace}:8080/by-name"
    fetch = f"import urllib.request; print(urllib.request.urlopen('{url}').read().decode())"
    assert (
        kube.kubectl("exec", "-n", origin.namespace, "deploy/origin", "--", "python3", "-c", fetch).stdout
        == "/by-name\n"
    )
    assert http("GET", url).text == "/by-name"
    assert origin.fetches()["/by-name"] == 2


def test_faults_can_find_a_pods_process_and_network(origin):
    (pod,) = origin.pods()
    assert "/site/server.py" in Path(f"/proc/{container_pid(pod, 'origin')}/cmdline").read_text()
    assert pod["status"]["podIP"] in in_pod_network(pod, "ip", "address")


def test_a_claim_is_writable_and_a_memory_limit_holds(kube, namespace):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
    kube.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "c"}, "spec": claim}, namespace
    )
    container = {
        "name": "hog",
        "image": os.environ["SHELLAC_ORIGIN_IMAGE"],
        "command": ["python3", "-c", "open('/data/file', 'w').close(); print('written', flush=True); b'x' * 2**28"],
        "resources": {"limits": {"memory": "32Mi"}},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        "securityContext": RESTRICTED,
    }
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "c"}}
    spec = {"restartPolicy": "Never", "containers": [container], "volumes": [volume]}
    kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "hog"}, "spec": spec}, namespace)

    wait_until(
        lambda: kube.get("Pod", "hog", namespace)["status"]["phase"] in ("Failed", "Succeeded"), "the pod to end"
    )
    (status,) = kube.get("Pod", "hog", namespace)["status"]["containerStatuses"]
    assert status["state"]["terminated"]["exitCode"] == 137
    assert kube.kubectl("logs", "-n", namespace, "hog").stdout == "written\n"


@pytest.mark.skipif(not (CLUSTER / "logs").exists(), reason="kind's node is Docker's to confine")
def test_the_embedded_node_cannot_reach_the_hosts_kernel_settings():
    node = Path(f"/proc/{EmbeddedCluster(CLUSTER).pid()}/root")
    assert not os.access(node / "proc/sys/vm/swappiness", os.W_OK)
    assert not os.access(node / "sys/module", os.W_OK)
    for setting in isolation.KUBELET_WANTS:
        assert (node / "proc/sys" / setting).stat().st_dev == (node / "run").stat().st_dev

    before = json.loads((CLUSTER / "kernel-settings.json").read_text())
    machine_wide = {name: value for name, value in before.items() if not name.startswith("/proc/sys/net/")}
    assert isolation.changed_settings(machine_wide) == []
    assert len(isolation.changed_settings({**machine_wide, "/proc/sys/kernel/panic": "another"})) == 1
