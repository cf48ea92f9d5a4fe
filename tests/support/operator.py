"""The operator as a local process, with no more rights than its chart gives it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families
from providers.host import CHECKOUT, VENV_BIN

from .waiting import free_port, wait_until

CHART = CHECKOUT / "operator/chart"
SHARD = "shellac.varnish/shard"
IMAGES = {"SHELLAC_IMAGE": "localhost/shellac:test", "SHELLAC_VARNISH_IMAGE": "localhost/varnish:test"}
_RBAC = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


def helm(*arguments, values=None, kubeconfig=None, check=True):
    command = [VENV_BIN / "helm", *arguments, *(["--values=-"] if values else [])]
    command += [f"--kubeconfig={kubeconfig}"] if kubeconfig else []
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def chart_objects(release, namespace, values, *arguments):
    values = {"image": IMAGES["SHELLAC_IMAGE"], **values}
    text = helm("template", release, CHART, f"--namespace={namespace}", *arguments, values=values).stdout
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def install_crd(kube, crd):
    kube.apply(crd)

    # `kubectl wait` fails while the conditions are still null.
    def established():
        status = kube.get("CustomResourceDefinition", crd["metadata"]["name"])["status"]
        return any((each["type"], each["status"]) == ("Established", "True") for each in status["conditions"] or [])

    wait_until(established)
    kube.path(crd["spec"]["names"]["kind"])


class Replica:
    def __init__(self, kubeconfig, arguments, env):
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.tmp = Path(self._folder.name)
        command = [VENV_BIN / "shellac", "operator", "--address=127.0.0.1", f"--metrics-port={self.port}", *arguments]
        environment = {**os.environ, **IMAGES, "KUBECONFIG": str(kubeconfig), "TMPDIR": str(self.tmp), **env}
        with (self.tmp / "log").open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def wait(self):
        def started():
            if self.process.poll() is not None:
                raise RuntimeError(f"the operator exited:\n{self.output}")
            return self.logs("started")

        self.shard = wait_until(started)[0]["shard"]
        return self

    @property
    def output(self):
        return (self.tmp / "log").read_text()

    def logs(self, message, **fields):
        lines = [json.loads(line) for line in self.output.split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if {"message": message, **fields}.items() <= line.items()]

    def metric(self, name, **labels):
        text = requests.get(f"http://127.0.0.1:{self.port}/metrics", timeout=30).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    @property
    def playbook_runs(self):
        return self.metric("vinyl_operator_runs_total", type="playbook")

    def pids(self):
        """The operator and all that it started, parents first."""
        found = [self.process.pid]
        for pid in found:
            with contextlib.suppress(OSError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    found += map(int, (task / "children").read_text().split())
        return found

    def signal_all(self, number):
        """As when a whole container is frozen, thawed or killed."""
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def stop(self):
        if self.process.poll() is None:
            self.signal_all(signal.SIGCONT)
            self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()


class Installation:
    """The chart's CRDs and RBAC, and the arguments of its Deployment, for replicas that run as processes."""

    def __init__(self, kube, namespace, values):
        self.kube, self.namespace, self.replicas = kube, namespace, []
        self.objects = chart_objects(namespace, namespace, {"webhooks": {"enabled": False}, **values})
        for each in self.objects:
            if each["kind"] == "CustomResourceDefinition":
                install_crd(kube, each)
            elif each["kind"] in _RBAC:
                kube.apply(each)
        self.kubeconfig = kube.kubeconfig_as(f"{namespace}-operator", namespace)
        self._folder = tempfile.TemporaryDirectory()
        for name, text in (self.object("ConfigMap") or {"data": {}})["data"].items():
            Path(self._folder.name, name).write_text(text)

    def object(self, kind):
        return next((each for each in self.objects if each["kind"] == kind), None)

    def launch(self, *arguments, env=None):
        """Start a replica without waiting for it."""
        container = self.object("Deployment")["spec"]["template"]["spec"]["containers"][0]
        given = [each.replace("/etc/shellac/kinds", self._folder.name) for each in container["args"]]
        settings = {each["name"]: each["value"] for each in container["env"] if "value" in each}
        environment = {**settings, "POD_NAMESPACE": self.namespace, **(env or {})}
        self.replicas.append(Replica(self.kubeconfig, [*given, *arguments], environment))
        return self.replicas[-1]

    def start(self, *arguments, env=None):
        return self.launch(*arguments, env=env).wait()

    def start_for_pods(self):
        """With the cluster's images, and reaching the agents as it would from a pod."""
        images = {name: os.environ[name] for name in ("SHELLAC_IMAGE", "SHELLAC_VARNISH_IMAGE")}
        self.start(env=images | {"SHELLAC_AGENT_ACCESS": "direct"})

    def logs(self, message, **fields):
        return [line for replica in self.replicas for line in replica.logs(message, **fields)]

    def close(self):
        for replica in self.replicas:
            replica.stop()
        for each in self.objects:
            if each["kind"] in ("ClusterRole", "ClusterRoleBinding") or each["kind"].endswith("WebhookConfiguration"):
                self.kube.delete(each["kind"], each["metadata"]["name"])


@contextlib.contextmanager
def installation(kube, namespace, **values):
    """Unless told otherwise, the operator watches only the namespace that it is installed in."""
    installed = Installation(kube, namespace, {"watchNamespaces": [namespace], **values})
    try:
        yield installed
    finally:
        installed.close()
        # pytest shows this when a test fails.
        for replica in installed.replicas if "PYTEST_CURRENT_TEST" in os.environ else ():
            print(replica.output[-6000:], file=sys.stderr)


def serve_webhooks(operator, *arguments):
    """Install the chart's webhook configurations, aimed at a new replica on loopback. Return it and its port."""
    port = free_port()
    for each in operator.objects:
        for hook in each.get("webhooks", []):
            hook["clientConfig"] = {"url": f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}"}
            operator.kube.apply(each)
    return operator.start(f"--webhook-port={port}", *arguments), port


def watch_in_background(kube, kind, namespace, on_object):
    """Call `on_object` with every version of every object, in the API server's order, from now on."""
    url = kube.server + kube.path(kind, None, namespace) + "?watch=1"
    # A refusal is false. The API server refuses watches of a CRD that it has only just learned.
    stream = wait_until(lambda: kube.session.get(url, stream=True), f"a watch of {kind}")

    def follow():
        with contextlib.suppress(requests.RequestException):
            for line in stream.iter_lines():
                on_object(json.loads(line)["object"])

    threading.Thread(target=follow, daemon=True).start()


def zero_pod_cache(name, **spec):
    return {
        "apiVersion": "vinyl.bluedynamics.eu/v1",
        "kind": "VinylCache",
        "metadata": {"name": name},
        "spec": {"replicas": 0, "backends": [{"name": "app", "serviceRef": {"name": "app"}, "port": 80}], **spec},
    }


def is_settled(resource):
    """Whether the operator has dealt with the resource's current generation, and has noted so."""
    status = resource.get("status", {})
    return status.get("observedGeneration") == resource["metadata"]["generation"] and "operator" in status
