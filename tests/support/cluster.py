"""Sites, caches and pods on the local cluster. All of this needs the cluster's network: use `.cluster/run`."""

import collections
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import requests
from _shellac.spec.schema.vinylcache import API_VERSION
from providers.host import first_process

from .kube import Kube
from .playbooks import run_playbook
from .waiting import wait_until

RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 65532,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def local_cluster():
    """Refuses anywhere else, since the cluster's addresses would then mean other people's machines."""
    assert os.environ.get("SHELLAC_NETWORK") == os.readlink("/proc/self/ns/net"), (
        "this needs the local cluster's network: make up, then .cluster/run COMMAND"
    )
    return Kube(os.environ["KUBECONFIG"])


def http(method, url, **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, url, **{"timeout": 30, "allow_redirects": False, **options})


def is_ready(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class Workload:
    """The pods that a label selects, and the Services in front of them."""

    def __init__(self, kube, namespace, name, selector):
        self.kube, self.namespace, self.name, self.selector = kube, namespace, name, selector

    def pods(self):
        """The ready ones."""
        return [pod for pod in self.kube.list("Pod", self.namespace, self.selector) if is_ready(pod)]

    def addresses(self):
        return [pod["status"]["podIP"] for pod in self.pods()]

    def wait_for_pods(self, count, timeout=180):
        wait_until(lambda: len(self.pods()) == count, f"{count} ready pods of {self.name}", timeout, interval=0.25)

    def service_url(self, service, port):
        """Returns once kube-proxy forwards the address."""
        address = self.kube.get("Service", service, self.namespace)["spec"]["clusterIP"]
        wait_until(lambda: socket.create_connection((address, port), 1), f"{service}:{port}", ignore=(OSError,)).close()
        return f"http://{address}:{port}"


class Origin(Workload):
    """A Deployment of origin_server.py behind a Service on port 8080. Pages and counts live in each pod's memory."""

    def __init__(self, kube, namespace, name="origin", replicas=1, shutdown_delay=3, kind="Deployment"):
        super().__init__(kube, namespace, name, f"app={name}")
        self.kind = kind
        metadata, labels = {"name": name, "labels": {"app": name}}, {"app": name}
        source = Path(__file__).with_name("origin_server.py").read_text()
        container = {
            "name": "origin",
            "image": os.environ["SHELLAC_ORIGIN_IMAGE"],
            "command": ["python3", "/site/server.py"],
            "env": [{"name": "SHUTDOWN_DELAY", "value": str(shutdown_delay)}],
            "ports": [{"name": "http", "containerPort": 8080}],
            "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 10},
            "volumeMounts": [{"name": "site", "mountPath": "/site"}],
            "securityContext": RESTRICTED,
        }
        pod = {"containers": [container], "volumes": [{"name": "site", "configMap": {"name": name}}]}
        spread = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway"}
        pod["topologySpreadConstraints"] = [spread | {"labelSelector": {"matchLabels": labels}}]
        template = {"metadata": {"labels": labels}, "spec": pod}
        deployment = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
        service = {"selector": labels, "ports": [{"name": "http", "port": 8080}]}
        for document in (
            {"apiVersion": "v1", "kind": "ConfigMap", "data": {"server.py": source}},
            {"apiVersion": "v1", "kind": "Service", "spec": service},
            {"apiVersion": "apps/v1", "kind": kind, "spec": deployment},
        ):
            kube.apply({**document, "metadata": metadata}, namespace)
        self.wait_for_pods(replicas)

    @property
    def backend(self):
        """An entry for a cache's spec.backends."""
        return {"name": "app", "serviceRef": {"name": self.name}, "port": 8080}

    def set_page(self, path, body, **page):
        """`page` may hold status, headers and delay."""
        for address in self.addresses():
            http("PUT", f"http://{address}:8080/_origin/page", json={"path": path, "body": body, **page})

    def fetches(self):
        """A Counter of paths, over the ready pods."""
        total = collections.Counter()
        for address in self.addresses():
            total.update(http("GET", f"http://{address}:8080/_origin/fetches").json())
        return total

    def roll_out(self):
        old = set(self.addresses())
        self.kube.kubectl("rollout", "restart", f"{self.kind}/{self.name}", "-n", self.namespace)

        def replaced():
            pods = self.kube.list("Pod", self.namespace, self.selector)
            return len(pods) == len(old) and all(is_ready(pod) and pod["status"]["podIP"] not in old for pod in pods)

        wait_until(replaced, "the origin's rollout", interval=0.3)

    def scale(self, replicas):
        self.kube.patch(self.kind, self.name, self.namespace, {"spec": {"replicas": replicas}})
        self.wait_for_pods(replicas)


class Cache(Workload):
    """A cache that exists already, whoever deployed it."""

    def __init__(self, kube, namespace, name):
        super().__init__(kube, namespace, name, f"shellac.varnish/cache={name}")

    def traffic_url(self):
        return self.service_url(f"{self.name}-traffic", 8080)

    def invalidation_url(self):
        return self.service_url(f"{self.name}-invalidation", 8090)


def cache_manifest(name, namespace, spec, version=API_VERSION):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": version, "kind": "VinylCache", "metadata": metadata, "spec": spec}


def deploy_cache(kube, namespace, spec, *arguments, name="web", version=API_VERSION, **options):
    """Run the deploy playbook on this spec. The result's `run` is the playbook's run."""
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "cache.json")
        manifest.write_text(json.dumps(cache_manifest(name, namespace, spec, version)))
        cache = Cache(kube, namespace, name)
        cache.run = run_playbook("shellac.varnish.deploy", "-e", f"manifest={manifest}", *arguments, **options)
    return cache


def container_pid(pod, container):
    """The host's number for a running container's first process."""
    (status,) = (each for each in pod["status"]["containerStatuses"] if each["name"] == container)
    pid = first_process(status["containerID"].partition("://")[2])
    assert pid, f"{container} of {pod['metadata']['name']} is not running"
    return pid


def in_pod_network(pod, *command, input=None):
    """Run one of the host's programs, such as nft, in a pod's network namespace, and return its output."""
    running = next(each["name"] for each in pod["status"]["containerStatuses"] if "running" in each["state"])
    enter = ["nsenter", f"--target={container_pid(pod, running)}", "--net"]
    return subprocess.run([*enter, *command], input=input, stdout=subprocess.PIPE, text=True, check=True).stdout
