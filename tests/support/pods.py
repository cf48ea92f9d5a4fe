"""Cache pods as plain processes in the lab: real varnishd and a real agent, under the cache's own RBAC.

Each pod has a network and a mount namespace, so its programs run with the StatefulSet's very commands. The test plays
kubelet and the EndpointSlice controller.
"""

import base64
import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from _shellac.contracts import layout, ports
from _shellac.objects import PodSettings, render_objects
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl import supports_invalidation
from _shellac.vcl.context import effective_spec
from providers.local_varnish import haproxy_folder

from .cluster import cache_manifest
from .lab import BRIDGE, GATEWAY, ip, new_address
from .processes import children, serving_child
from .sites import endpoint_slice
from .waiting import wait_until
from .wire import send

_SMALL = {"thread_pool_min": "10", "vsl_space": "8M"}  # the pod raises the threads to the fewest that work
_APPLIED = ("ServiceAccount", "Role", "RoleBinding", "ConfigMap", "Service")


class Pod:
    def __init__(self, cache, name, zone=None):
        self.cache, self.name, self.zone, self.address = cache, name, zone, new_address("pod")
        self.folder = Path(tempfile.mkdtemp(prefix="pod-"))
        self.processes = {}
        self.token = None  # for a pod that cannot learn the cache's new one
        self.conditions = {"ready": True, "serving": False, "terminating": False}
        self._write_mounts()
        mounts = {"run": "/run", "varnish": "/var/lib/varnish", "hosts": "/etc/hosts"}
        script = " && ".join(f"mount --bind {self.folder / source} {target}" for source, target in mounts.items())
        command = ["unshare", "--net", "--mount", "sh", "-c", f"{script} && echo up && exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"up\n"
        self.enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount"]
        link = f"pod{self._holder.pid}"
        ip(f"link add {link} type veth peer name eth0 netns {self._holder.pid}", f"link set {link} master {BRIDGE} up")
        ip(
            *("link set lo up", "link set eth0 up", f"address add {self.address}/16 dev eth0"),
            f"address add fd99::{self.address.replace('.', ':')}/64 dev eth0 nodad",
            *(f"route add default via {GATEWAY}", "route add ::/0 via fd99::1"),
            enter=self.enter,
        )

    def _write_mounts(self):
        account = "run/secrets/kubernetes.io/serviceaccount"
        files = {
            f"{account}/token": self.cache.kube.service_account_token(self.cache.account, self.cache.namespace),
            f"{account}/ca.crt": Path(self.cache.kube.ca_file).read_text(),
            "run/secrets/shellac/token": self.cache.token,
            "run/vinyl/.keep": "",
            "varnish/.keep": "",
            "hosts": "127.0.0.1 localhost\n",
            **({"run/shellac-tls/.keep": ""} if "tls" in self.cache.containers else {}),
            **self.cache.mounted,
        }
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def start(self, container, command=None):
        server = urlsplit(self.cache.kube.server)
        spec = {"command": command} if command else self.cache.containers[container]
        environment = {
            "PATH": (f"{haproxy_folder()}:" if container == "tls" else "") + os.environ["PATH"],
            "KUBERNETES_SERVICE_HOST": server.hostname,
            "KUBERNETES_SERVICE_PORT": str(server.port),
            **{"POD_NAME": self.name, "POD_NAMESPACE": self.cache.namespace, "POD_IP": self.address},
            **{each["name"]: each["value"] for each in spec.get("env", []) if "value" in each},
        }
        command = [word.replace("$$", "$") for word in spec["command"] + spec.get("args", [])]
        with (self.folder / f"{container}.log").open("a") as log:
            self.processes[container] = subprocess.Popen(
                [*self.enter, *command], env=environment, stdout=log, stderr=log, start_new_session=True
            )

    def start_bare(self, vcl, *arguments):
        """varnishd as it comes, with no agent."""
        (self.folder / "bare.vcl").write_text(vcl)
        options = ["-j", "none", "-n", "/var/lib/varnish/shellac", "-a", ":8080", "-i", self.name, *arguments]
        self.start("varnish", ["varnishd", "-F", "-f", str(self.folder / "bare.vcl"), *options])
        wait_until(lambda: self.get("/"), "varnishd", ignore=(OSError,))

    def signal(self, container, number):
        """To every process of the container."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.processes[container].pid, number)

    def child_of(self, container):
        """The agent under its supervisor, or the varnishd that serves under its manager."""
        pid = self.processes[container].pid
        return max(children(pid)) if container == "agent" else serving_child(pid)

    @contextlib.contextmanager
    def frozen(self, container):
        self.signal(container, signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal(container, signal.SIGCONT)

    def passes_probe(self):
        """As the kubelet asks."""
        varnish = self.cache.containers["varnish"]
        probe = varnish["readinessProbe"]
        port = next(each["containerPort"] for each in varnish["ports"] if each["name"] == probe["httpGet"]["port"])
        with contextlib.suppress(OSError):
            return send(self.address, port, "GET", probe["httpGet"]["path"], timeout=5).status == 200
        return False

    def metric(self, name, **labels):
        lines = (line for line in self.api("GET", "/metrics").text.splitlines() if line.startswith(f"{name}{{"))
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(line.split()[-1]) for line in lines if all(each in line for each in wanted))

    def kill(self, container):
        self.signal(container, signal.SIGKILL)
        self.processes.pop(container).wait()

    def close(self):
        for container in list(self.processes):
            self.kill(container)
        self._holder.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)

    def log(self, container="agent"):
        return (self.folder / f"{container}.log").read_text()

    def run(self, *command, input=None):
        return subprocess.run([*self.enter, *command], input=input, capture_output=True, text=True, check=True).stdout

    def admin(self, *words):
        return self.run("varnishadm", "-n", "/var/lib/varnish/shellac", "-t", "30", *words)

    def saved_state(self):
        """What the agent has left in varnishd for the agent after it."""
        return self.run("curl", "-sI", "-H", "shellac-do: lease", f"http://{ports.LOOPBACK}:{ports.CONTROL}/")

    def has_emptied_for_its_profiles(self):
        """That comes with the first lease after a VCL that indexes other tags."""
        index = self.run("cat", f"{layout.AGENT_DIR}/index")
        return f'"index":"{index}"' in self.saved_state()

    def lease_end(self):
        return float(re.search(r'"until":([\d.]+)', self.saved_state())[1])

    def get(self, target, headers=None, method="GET", **options):
        return send(self.address, 8080, method, target, headers, **options)

    def invalidate(self, method, target, headers=None, body=None, **options):
        return send(self.address, 8090, method, target, headers, body, **options)

    def api(self, method, target, body=None):
        token = self.token or self.cache.token
        return send(self.address, 9090, method, target, {"Authorization": f"Bearer {token}"}, body)

    def status(self):
        return self.api("GET", "/v1/status").json()

    def counters(self):
        return self.api("GET", "/v1/status?counters=true").json()["counters"]

    def requests_under_way(self):
        """Unlike the counters of requests, these gauges do not wait for a thread to hand them in."""
        return sum(value for name, value in self.counters().items() if re.fullmatch(r"MEMPOOL\.req\d+\.live", name))

    def wait_for(self, condition, what):
        """`condition` is given the pod's status."""
        try:
            wait_until(lambda: condition(self.status()), f"{self.name}: {what}", 60, 0.03, ignore=(OSError,))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log()[-3000:]}\n{self.log('varnish')[-1500:]}") from None

    def mark(self, **conditions):
        self.conditions |= conditions
        self.cache.publish_pods()

    @contextlib.contextmanager
    def cut_off(self, *addresses):
        with partition(self.run, addresses):
            yield


@contextlib.contextmanager
def partition(run, addresses, ports=None):
    """Drops what passes between a pod and these addresses; `run` runs a command in the pod's network."""
    among = "{ " + ", ".join(addresses) + " }"
    only = [f"tcp {end} {{ {', '.join(map(str, ports))} }}" for end in ("sport", "dport")] if ports else [""]
    chains = (
        f"chain {hook} {{ type filter hook {hook} priority 0;"
        + "".join(f" ip {side} {among} {match} drop;" for match in only)
        + " }"
        for hook, side in (("input", "saddr"), ("output", "daddr"))
    )
    table = f"cut{secrets.token_hex(3)}"
    run("nft", "-f", "-", input=f"table ip {table} {{\n" + "\n".join(chains) + "\n}\n")
    try:
        yield
    finally:
        run("nft", "delete", "table", "ip", table)


class PodCache:
    """`with PodCache(kube, namespace, spec, pods=3) as cache`. `mounted` maps paths under a pod's folder to texts."""

    def __init__(self, kube, namespace, spec, pods=1, name="web", config_maps=None, zones=(), mounted=None):
        self._profiles = None
        self.kube, self.namespace, self.name, self.mounted = kube, namespace, name, mounted or {}
        self.pods, self.is_listed = [], True
        self.set_token(secrets.token_hex(16))
        self.update(spec, config_maps)
        try:
            self.add_pods(*(f"{name}-{index}" for index in range(pods)), zones=zones)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pod in self.pods:
            pod.close()

    def set_token(self, token):
        data = {"token": base64.b64encode(token.encode()).decode()}
        metadata = {"name": f"{self.name}-token"}
        self.kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}, self.namespace)
        self.token = token

    def checked(self, spec):
        spec = {**spec, "varnishParameters": _SMALL | spec.get("varnishParameters", {})}
        checked = check(cache_manifest(self.name, self.namespace, spec))
        assert not checked.problems, [str(problem) for problem in checked.problems]
        return checked

    def config(self, spec, config_maps=None):
        return build_config(self.checked(spec), config_maps)

    def update(self, spec, config_maps=None, wait=True):
        """Publishes a spec as the active one, and waits until every pod runs it."""
        config = self.config(spec, config_maps)
        for body in render_objects(self.checked(spec), PodSettings("agent"), config_maps):
            if body["kind"] == "StatefulSet":
                pod = body["spec"]["template"]["spec"]
                self.account = pod["serviceAccountName"]
                self.containers = {each["name"]: each for each in pod["containers"] + pod.get("initContainers", [])}
            elif body["kind"] in _APPLIED:
                if body["metadata"]["name"] == f"{self.name}-vcl":
                    body["data"] = {"active.json": json.dumps(config)}
                self.kube.apply(body, self.namespace)
        for pod in self.pods if wait else ():
            pod.wait_for(lambda status: status["vcl"]["hash"] == config["hash"], "the new VCL")
        before, self._profiles = self._profiles, effective_spec(config["spec"])["invalidation"]["profiles"]
        if wait and before != self._profiles and supports_invalidation(config["spec"]):
            for pod in self.pods:
                wait_until(pod.has_emptied_for_its_profiles, "the cache to be emptied for the new profiles")
        return config

    def publish(self, key, document):
        """Writes one key of the VCL ConfigMap; None removes it."""
        text = None if document is None else json.dumps(document)
        self.kube.patch("ConfigMap", f"{self.name}-vcl", self.namespace, {"data": {key: text}})

    def add_pods(self, *names, zones=(), settle=True):
        new = [Pod(self, name, zones[index] if zones else None) for index, name in enumerate(names)]
        self.pods += new
        self.publish_pods()
        for pod in new:
            for container in ("tracer", "varnish", "agent", "tls"):
                if container in self.containers:
                    pod.start(container)
        for pod in new:
            pod.wait_for(lambda status: status["ready"], "Ready")
            assert pod.passes_probe()
            if "readinessProbe" in self.containers.get("tls", {}):
                wait_until(
                    lambda pod=pod: socket.create_connection((pod.address, 8443)), "HAProxy", ignore=(OSError,)
                ).close()
            pod.mark(serving=True)
        if settle:
            self.settle()
        return new

    def settle(self):
        """Waits until every pod caches and has every other on its ring."""

        def complete(status):
            peers = [peer for peer in status["peers"] if peer["ready"] and peer["connected"]]
            return status["ready"] and status["caching"] and len(peers) == len(self.pods)

        for pod in self.pods:
            pod.wait_for(complete, "its peers and its lease")
            if "new shellac_ring" in pod.api("GET", "/v1/vcl").text:
                wait_until(lambda pod=pod: self.ring_size(pod) == len(self.pods), f"the ring of {pod.name}", 60, 0.05)

    def owner(self, target):
        name = self.pods[0].api("GET", f"/v1/explain?url=http://www.example.com{target}").json()["owner"]
        return next(pod for pod in self.pods if pod.name == name)

    def non_owner(self, target):
        owner = self.owner(target)
        return next(pod for pod in self.pods if pod is not owner)

    def ring_size(self, pod):
        backends = json.loads(pod.admin("backend.list", "-j", "shellac_ring"))[3]
        return next(iter(backends.values()))["probe_message"][1]

    def remove_pod(self, pod, drain=True):
        """As kubelet would: the endpoint terminates, preStop runs, and the agent gets SIGTERM."""
        if drain:
            pod.mark(terminating=True)
            pod.signal("agent", signal.SIGTERM)
            pod.run(*self.containers["varnish"]["lifecycle"]["preStop"]["exec"]["command"])
        pod.close()
        self.pods.remove(pod)
        self.publish_pods()

    def without_api(self, pod):
        return partition(pod.run, [GATEWAY], [self.kube.server.rpartition(":")[2]])

    def publish_pods(self):
        endpoints = [
            {"addresses": [pod.address], "targetRef": {"kind": "Pod", "name": pod.name}, "conditions": pod.conditions}
            | ({"zone": pod.zone} if pod.zone else {})
            for pod in (self.pods if self.is_listed else ())
        ]
        self.kube.apply(endpoint_slice(self.name, endpoints, [{"name": "http", "port": 8080}]), self.namespace)

    def get(self, target, headers=None, **options):
        return self.pods[0].get(target, headers, **options)

    def invalidate(self, method, target, headers=None, body=None, **options):
        return self.pods[0].invalidate(method, target, headers, body, **options)

    def bodies(self, target, headers=None):
        """What the pods answer, as a set."""
        return {pod.get(target, headers).text for pod in self.pods}


class Reached:
    """The lab's pods in the place of a cache that was found in a cluster."""

    def __init__(self, cache):
        self._cache, self.agents = cache, self

    def serving(self):
        return self._cache.pods

    def statuses(self, pods):
        return {pod.name: pod.status() for pod in pods}

    def spec(self):
        return json.loads(self._cache.pods[0].api("GET", "/v1/publication").json()["active.json"])["spec"]

    def ask_any(self, pods, method, target, body, timeout=None):
        return pods[0].api(method, target, body).json()
