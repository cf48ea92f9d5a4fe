"""A cluster from the official images, on the machine's own Docker or Podman."""

import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ..access import Access
from ..host import CHECKOUT, SetupError, run, say
from .cluster import KindCluster

STOCK_IMAGES = {
    "SHELLAC_VARNISH_IMAGE": "docker.io/library/varnish:9.0",
    "SHELLAC_NGINX_IMAGE": "docker.io/library/nginx:stable",
    "SHELLAC_ORIGIN_IMAGE": "docker.io/library/python:3.13-slim",
}
# The digest belongs to the version of kind in programs.py.
NODE_IMAGE = "docker.io/kindest/node:v1.34.0@sha256:7416a61b42b1662ca6ca89f02028ac133a309a2a30ba309614e8ec94d976dc5a"
_WHERE_IT_RUNS = {"docker": "{{.Name}} {{.KernelVersion}}", "podman": "{{.Host.Hostname}} {{.Host.Kernel}}"}


def local_engine() -> str:
    """Commands enter a node's network through its process, so the engine has to run on this very machine."""
    obstacle = "neither Docker nor Podman answers"
    for engine, template in _WHERE_IT_RUNS.items():
        try:
            place = run(engine, "info", f"--format={template}", timeout=10).split()
        except (SetupError, subprocess.TimeoutExpired):
            continue
        if place == [platform.node(), platform.release()]:
            return engine
        obstacle = f"{engine} runs in a virtual machine or on another host"
    raise SetupError(f"SHELLAC_IMAGES=stock needs an engine on this machine, but {obstacle}")


def build_image(engine: str, source: Path = CHECKOUT) -> str:
    say(f"Building the Containerfile with {engine}")
    identity = run(engine, "build", "--quiet", "--file", source / "Containerfile", source).split()[-1]
    name = f"localhost/shellac:{identity.removeprefix('sha256:')[:12]}"
    run(engine, "tag", identity, name)
    return name


class StockCluster(KindCluster):
    flavor = "stock"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.engine = local_engine()

    def up(self) -> Access:
        self._claim_folder()
        if self.name not in self._kind("get", "clusters").split():
            self._create({"image": NODE_IMAGE})
        return self._access({**STOCK_IMAGES, "SHELLAC_IMAGE": self.add_image(CHECKOUT)})

    def add_image(self, source: Path) -> str:
        image, archive = build_image(self.engine, source), self.folder / "image.tar"
        run(self.engine, "save", "--output", archive, image)
        self._kind("load", "image-archive", "--name", self.name, archive)
        archive.unlink()
        return image

    def down(self) -> None:
        self._kind("delete", "cluster", "--name", self.name, "--kubeconfig", self._kubeconfig)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _beside_engine(self, *command: str | Path, **options: Any) -> str:
        return run(*command, **options)
