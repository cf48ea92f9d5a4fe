"""A cluster from images that are built here, under a confined Podman. It needs no registry."""

import json
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .. import images
from ..access import Access
from ..host import CHECKOUT, locked, say, wait_for
from . import node_images
from .cluster import KindCluster
from .podman import Podman
from .volumes import SHARED

_KUBELET: dict[str, Any] = {
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "cgroupRoot": "/",
    "protectKernelDefaults": True,  # It refuses to start, rather than write a setting that is not covered.
    "oomScoreAdj": 0,
}
# Nothing outside the cluster can be reached, so there is nobody to forward to.
_COREFILE = "cluster.local {\n  errors\n  health\n  ready\n  kubernetes\n}\n"


class BuiltCluster(KindCluster):
    flavor, engine = "built", "podman"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.podman = Podman(folder, self.name)
        self._shared, self._started = folder / "shared", folder / "started"

    def up(self) -> Access:
        self.podman.check_machine()
        with locked("images"):
            with locked("varnish"):  # Tests that need no cluster build these too.
                varnish, others = images.varnish(), [images.varnish_7(), images.vinyl(), images.haproxy()]
            built = {
                "SHELLAC_VARNISH_IMAGE": varnish,
                "SHELLAC_TCC_IMAGE": images.varnish_with_tcc(),
                "SHELLAC_NGINX_IMAGE": images.nginx(),
                "SHELLAC_ORIGIN_IMAGE": images.python(),
                "SHELLAC_IMAGE": images.shellac(CHECKOUT),
            }
            if not (self.podman.pid() and self._started.exists()):
                self._start()
            self._load([*others, *built.values()])
        return self._access({variable: image.name for variable, image in built.items()})

    def add_image(self, source: Path) -> str:
        """Builds Shellac's image from another tree, loads it, and returns its name."""
        with locked("images"):
            self._load([image := images.shellac(source)])
        return image.name

    def down(self) -> None:
        try:
            self.podman.stop()
        finally:
            if self.podman.is_gone():
                shutil.rmtree(self.folder, ignore_errors=True)

    def _beside_engine(self, *command: str | Path, **options: Any) -> str:
        return self.podman.run(*command, **options)

    def _start(self) -> None:
        node, system = node_images.node(), node_images.kubernetes()
        self.down()
        self._claim_folder()
        self._shared.mkdir()
        self.podman.start()
        images.write_archive(archive := self._shared / "first.tar", [node])
        self.podman.run("podman", "load", "--input", archive)
        images.write_archive(archive, [system, images.busybox()])
        mount = {"hostPath": str(self._shared), "containerPath": SHARED}
        kubeadm = [_KUBELET, node_images.KUBEADM]
        self._create({"image": node.name, "extraMounts": [mount]}, kubeadm, networking={"disableDefaultCNI": True})
        archive.unlink()
        self._patch_system("configmap/coredns", {"data": {"Corefile": _COREFILE}})
        self._connect_pods()
        self._started.touch()

    def _connect_pods(self) -> None:
        """What kind's network daemon would do. Once is enough, since no node comes or goes."""

        def assigned() -> list[dict[str, Any]]:
            nodes = json.loads(self._kubectl("get", "nodes", "--output=json"))["items"]
            return nodes if all("podCIDR" in node["spec"] for node in nodes) else []

        nodes = wait_for("the nodes' ranges of addresses", assigned)
        for node in nodes:
            name = node["metadata"]["name"]
            for other in (each for each in nodes if each is not node):
                address = other["status"]["addresses"][0]["address"]
                self._on(name, "ip", "route", "add", other["spec"]["podCIDR"], "via", address)
            addresses = {"type": "host-local", "subnet": node["spec"]["podCIDR"], "routes": [{"dst": "0.0.0.0/0"}]}
            # Routed links need no bridge netfilter for Service addresses to work between pods.
            network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
            self._on(name, "tee", "/etc/cni/net.d/pods.conflist", input=json.dumps(network))

    def _on(self, node: str, *command: str, input: str = "") -> str:
        return self.podman.run("podman", "exec", "--interactive", node, *command, input=input)

    def _load(self, wanted: Sequence[images.Image]) -> None:
        def on_all(*arguments: str) -> set[str]:
            """The words that every node prints."""
            with ThreadPoolExecutor() as pool:
                outputs = pool.map(lambda node: self._on(node, "ctr", "--namespace=k8s.io", *arguments), self.nodes)
                return set.intersection(*(set(output.split()) for output in outputs))

        present = on_all("images", "list", "--quiet")
        if missing := [image for image in wanted if not {image.name, *image.aliases} <= present]:
            say(f"Loading {', '.join(image.name for image in missing)}")
            stored = [digest.removeprefix("sha256:") for digest in on_all("content", "list", "--quiet")]
            images.write_archive(archive := self._shared / "images.tar", missing, without=stored)
            # `kind load` would give them names that kubelet then tries to pull.
            on_all("images", "import", f"{SHARED}/{archive.name}")
            archive.unlink()
