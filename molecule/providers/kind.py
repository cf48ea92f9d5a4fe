"""A kind cluster with the stock images, for a Linux machine on which a Docker engine answers."""

import hashlib
import shutil
from pathlib import Path

from . import programs
from .access import Access
from .host import CHECKOUT, create_cluster_folder, run, say

STOCK_IMAGES = {
    "SHELLAC_VARNISH_IMAGE": "docker.io/library/varnish:9.0",
    "SHELLAC_NGINX_IMAGE": "docker.io/library/nginx:stable",
    "SHELLAC_ORIGIN_IMAGE": "docker.io/library/python:3.13-slim",
}
CLUSTER_DNS = "10.96.0.10"


def build_image(engine: str) -> str:
    say(f"Building the Containerfile with {engine}")
    identity = run(engine, "build", "--quiet", "--file", CHECKOUT / "Containerfile", CHECKOUT).split()[-1]
    name = f"localhost/shellac:{identity.removeprefix('sha256:')[:12]}"
    run(engine, "tag", identity, name)
    return name


class KindCluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = f"shellac-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
        self._kubeconfig = folder / "kubeconfig"
        programs.install("kind")

    def up(self) -> Access:
        create_cluster_folder(self.folder)
        if self.name not in run("kind", "get", "clusters").split():
            say(f"Starting the kind cluster {self.name}")
            run("kind", "create", "cluster", "--name", self.name, "--kubeconfig", self._kubeconfig, "--wait", "5m")
            # Commands run on the node's own network, where the API server is on loopback.
            server = ("set-cluster", f"kind-{self.name}", "--server=https://127.0.0.1:6443")
            run("kubectl", "--kubeconfig", self._kubeconfig, "config", *server)
        image = build_image("docker")
        run("kind", "load", "docker-image", "--name", self.name, image)
        pid = int(run("docker", "inspect", "--format={{.State.Pid}}", f"{self.name}-control-plane"))
        return Access(pid, CLUSTER_DNS, self._kubeconfig, {**STOCK_IMAGES, "SHELLAC_IMAGE": image})

    def down(self) -> None:
        run("kind", "delete", "cluster", "--name", self.name, "--kubeconfig", self._kubeconfig)
        shutil.rmtree(self.folder, ignore_errors=True)
