"""A kind cluster with the stock images, for a Linux machine that runs a Docker engine itself."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
from pathlib import Path

from . import programs
from .access import Access
from .host import CHECKOUT, SetupError, create_cluster_folder, run, say

STOCK_IMAGES = {
    "SHELLAC_VARNISH_IMAGE": "docker.io/library/varnish:9.0",
    "SHELLAC_NGINX_IMAGE": "docker.io/library/nginx:stable",
    "SHELLAC_ORIGIN_IMAGE": "docker.io/library/python:3.13-slim",
}
# The digest belongs to the version of kind in programs.py.
NODE_IMAGE = "docker.io/kindest/node:v1.34.0@sha256:7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a"
CLUSTER_DNS = "10.96.0.10"


def is_chosen() -> bool:
    """Whether a new cluster is kind's. It is only on request, since the tests run on the embedded one."""
    wanted = os.environ.get("SHELLAC_PROVIDER") or "embedded"
    if wanted not in ("kind", "embedded"):
        raise SetupError(f"SHELLAC_PROVIDER: must be kind or embedded, not {wanted}")
    if wanted == "kind" and (obstacle := _obstacle()):
        raise SetupError(f"cannot use kind: {obstacle}")
    return wanted == "kind"


def _obstacle() -> str:
    """Commands enter the node's network through its process, so the engine has to run on this very machine."""
    try:
        engine = json.loads(run("docker", "info", "--format={{json .}}", timeout=10))
    except (SetupError, subprocess.TimeoutExpired, ValueError):
        engine = {}
    if not engine.get("ServerVersion"):
        return "no Docker engine answers"
    if (engine.get("Name"), engine.get("KernelVersion")) != (platform.node(), platform.release()):
        return f"the Docker engine ({engine.get('OperatingSystem')}) runs in a virtual machine or on another host"
    return ""


def build_image(engine: str, source: Path = CHECKOUT) -> str:
    say(f"Building the Containerfile with {engine}")
    identity = run(engine, "build", "--quiet", "--file", source / "Containerfile", source).split()[-1]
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
        if obstacle := _obstacle():
            raise SetupError(f"cannot use the kind cluster in {self.folder}: {obstacle}")
        create_cluster_folder(self.folder)
        if self.name not in run("kind", "get", "clusters").split():
            say(f"Starting the kind cluster {self.name}")
            options = ("--name", self.name, "--image", NODE_IMAGE, "--kubeconfig", self._kubeconfig, "--wait", "5m")
            run("kind", "create", "cluster", *options)
            # Commands run on the node's own network, where the API server is on loopback.
            server = ("set-cluster", f"kind-{self.name}", "--server=https://127.0.0.1:6443")
            run("kubectl", "--kubeconfig", self._kubeconfig, "config", *server)
        image = self.add_image(CHECKOUT)
        pid = int(run("docker", "inspect", "--format={{.State.Pid}}", f"{self.name}-control-plane"))
        return Access(pid, CLUSTER_DNS, self._kubeconfig, {**STOCK_IMAGES, "SHELLAC_IMAGE": image})

    def add_image(self, source: Path) -> str:
        image = build_image("docker", source)
        run("kind", "load", "docker-image", "--name", self.name, image)
        return image

    def down(self) -> None:
        run("kind", "delete", "cluster", "--name", self.name, "--kubeconfig", self._kubeconfig)
        shutil.rmtree(self.folder, ignore_errors=True)
