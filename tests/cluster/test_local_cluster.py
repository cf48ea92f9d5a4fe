"""The local cluster offers what the other tests rely on."""

import json
import os
import socket
from pathlib import Path

import pytest
from providers.host import CLUSTER
from providers.kind import isolation
from providers.kind.choice import cluster_in

from tests.support.cluster import RESTRICTED, container_pid, http, in_pod_network
from tests.support.nodes import nodes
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


def test_a_pod_on_the_other_node_sees_who_connects(kube, namespace):
    first, worker = nodes(kube)
    serve = "import socket; c, (a, _) = socket.create_server(('', 8080)).accept(); c.sendall(a.encode())"
    container = {"name": "mirror", "image": os.environ["SHELLAC_ORIGIN_IMAGE"], "command": ["python3", "-c", serve]}
    spec = {"nodeName": worker.name, "containers": [container]}
    kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "mirror"}, "spec": spec}, namespace)
    address = wait_until(lambda: kube.get("Pod", "mirror", namespace)["status"].get("podIP"))
    with wait_until(lambda: socket.create_connection((address, 8080), 30), ignore=(OSError,)) as connection:
        assert connection.recv(100).decode() == first.address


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


only_built = pytest.mark.skipif(os.environ.get("SHELLAC_IMAGES") == "stock", reason="the engine is the user's own")


@only_built
def test_nothing_privileged_can_reach_the_hosts_kernel_settings(kube):
    cluster = cluster_in(CLUSTER)
    proxies = [container_pid(node.proxy, "kube-proxy") for node in nodes(kube)]
    for pid in (cluster.podman.pid(), *map(cluster.node_pid, cluster.nodes), *proxies):
        root = Path(f"/proc/{pid}/root")
        assert not os.access(root / "sys/module", os.W_OK)
        branches = (each for each in (root / "proc/sys").iterdir() if each.name != "net")
        writable = [file for branch in branches for file in branch.rglob("*") if os.access(file, os.W_OK)]
        assert len(writable) == 6 and (root / "proc/sys").stat().st_dev not in {file.stat().st_dev for file in writable}

    before = json.loads((CLUSTER / "kernel-settings.json").read_text())
    machine_wide = {name: value for name, value in before.items() if not name.startswith("/proc/sys/net/")}
    assert isolation.changed_settings(machine_wide) == []
    assert len(isolation.changed_settings({**machine_wide, "/proc/sys/kernel/panic": "another"})) == 1


@only_built
def test_there_is_no_route_out():
    engine = cluster_in(CLUSTER).podman
    assert [route["dst"] for route in json.loads(engine.run("ip", "--json", "route"))] == ["10.89.0.0/24"]
