"""What a kind cluster is and does, whichever images and engine it has."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..access import Access
from ..host import MARKER, SetupError, first_process, run, say

ZONES = {"control-plane": "zone-a", "worker": "zone-b"}
CLUSTER_DNS = "10.96.0.10"
_CONTROLLERS = {
    "leader-elect": "false",
    "kube-api-qps": "500",
    "kube-api-burst": "1000",
    # With no election to lose, the controllers outlive an outage of the API server, and must not blame the nodes.
    "node-monitor-grace-period": "100s",
}
_KUBEADM: list[dict[str, Any]] = [
    {"kind": "InitConfiguration", "nodeRegistration": {"taints": []}},
    {
        "kind": "ClusterConfiguration",
        "etcd": {"local": {"extraArgs": {"unsafe-no-fsync": "true"}}},  # The data dies with the cluster.
        "controllerManager": {"extraArgs": _CONTROLLERS},
        "scheduler": {"extraArgs": {"leader-elect": "false"}},
    },
    {"kind": "KubeletConfiguration", "maxPods": 250, "syncFrequency": "10s"},
]


class KindCluster(ABC):
    flavor: str  # Its word in SHELLAC_IMAGES.
    engine: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = f"shellac-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
        self.nodes = [f"{self.name}-{role}" for role in ZONES]
        self._kubeconfig = folder / "kubeconfig"

    @abstractmethod
    def _beside_engine(self, *command: str | Path, **options: Any) -> str:
        """Runs a command that talks to the engine, and returns its output."""

    def node_pid(self, node: str) -> int:
        if pid := first_process(self._beside_engine(self.engine, "inspect", "--format={{.Id}}", node).strip()):
            return pid
        raise SetupError(f"the node {node} has stopped: run `make down`, then `make up`")

    def _claim_folder(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.folder / MARKER).write_text(self.flavor)

    def _kind(self, *arguments: str | Path) -> str:
        return self._beside_engine("env", f"KIND_EXPERIMENTAL_PROVIDER={self.engine}", "kind", *arguments)

    def _create(self, node: dict[str, Any], kubeadm: Sequence[dict[str, Any]] = (), **settings: Any) -> None:
        """`node` is what each node has, and `settings` are more fields of kind's configuration."""
        say(f"Starting the kind cluster {self.name}")
        config = {
            "apiVersion": "kind.x-k8s.io/v1alpha4",
            "kind": "Cluster",
            "nodes": [
                {"role": role, "labels": {"topology.kubernetes.io/zone": zone}, **node} for role, zone in ZONES.items()
            ],
            "kubeadmConfigPatches": [json.dumps(patch) for patch in (*_KUBEADM, *kubeadm)],
            **settings,
        }
        (file := self.folder / "kind.json").write_text(json.dumps(config))
        self._kind(
            "create", "cluster", "--retain", "--name", self.name, "--config", file, "--kubeconfig", self._kubeconfig
        )
        # Commands run on the first node's network, where the port that kind publishes does not exist.
        template = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
        address = self._beside_engine(self.engine, "inspect", template, self.nodes[0]).strip()
        server = ("set-cluster", f"kind-{self.name}", f"--server=https://{address}:6443")
        run("kubectl", "--kubeconfig", self._kubeconfig, "config", *server)
        # The tests drain the worker and cut it off, and names must go on resolving.
        pod = {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}}
        self._patch_system("deployment/coredns", {"spec": {"replicas": 1, "template": {"spec": pod}}})

    def _kubectl(self, *arguments: str) -> str:
        return self._beside_engine("kubectl", "--kubeconfig", self._kubeconfig, *arguments)

    def _patch_system(self, name: str, patch: dict[str, Any]) -> None:
        self._kubectl("patch", "--namespace=kube-system", name, "--type=merge", "--patch", json.dumps(patch))

    def _access(self, images: dict[str, str]) -> Access:
        """Returns once pods can run on both nodes and find each other."""
        self._kubectl("wait", "--for=condition=Ready", "--timeout=3m", "nodes", "--all")
        for workload in ("daemonset/kube-proxy", "deployment/coredns"):
            self._kubectl("rollout", "status", "--namespace=kube-system", "--timeout=3m", workload)
        flavor = {"SHELLAC_IMAGES": self.flavor}
        return Access(self.node_pid(self.nodes[0]), CLUSTER_DNS, self._kubeconfig, images | flavor)
