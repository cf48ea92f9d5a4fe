"""kind's node, and the image of Kubernetes' own pods, from Debian's packages and conda-forge's programs."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .. import programs
from ..host import run
from ..images import SANDBOX_IMAGE, Image, with_packages
from ..layers import Layer, cached_layer
from .isolation import FREEZE
from .volumes import SHARED, STORAGE_CLASS

_PROGRAMS = programs.GROUPS["cluster"].prefix / "bin"
_CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
# kubeadm chooses etcd's flags by its tag.
_TAGS = {"etcd": "3.5.16-0", "coredns": "local"}
KUBEADM: dict[str, Any] = {
    "kind": "ClusterConfiguration",
    "imageRepository": "localhost",
    "etcd": {"local": {"imageTag": _TAGS["etcd"]}},
    "dns": {"imageTag": _TAGS["coredns"]},
}
_CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{SANDBOX_IMAGE}"
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true
cni.bin_dir = "/usr/lib/cni"
"""


def node() -> Image:
    files = {
        "usr/local/bin/boot": Path(__file__).with_name("boot.sh").read_text().replace("$SHARED", SHARED),
        "usr/local/bin/freeze": FREEZE.read_text(),
        "etc/containerd/config.toml": _CONTAINERD,
        "kind/version": _version(),
        "kind/manifests/default-storage.yaml": json.dumps(STORAGE_CLASS),
    }
    tools = _with_programs("node", _base(), "kubeadm", "kubelet", "kubectl")
    return Image("node", _with_files("node-files", tools, files), {"Entrypoint": ["freeze", "boot"]})


def kubernetes() -> Image:
    """One image under every name that kubeadm asks for. Only CoreDNS's pod names no command."""
    files = {
        "usr/local/bin/freeze": FREEZE.read_text(),
        "usr/local/bin/kube-proxy": '#!/bin/sh\nexec freeze /usr/bin/kube-proxy "$@"\n',  # Its pod is privileged.
    }
    servers = _with_programs("kubernetes", with_packages("etcd-server", "iptables"), *_CONTROL_PLANE, "coredns")
    names = tuple(
        f"localhost/{name}:{tag}" for name, tag in (dict.fromkeys(_CONTROL_PLANE, _version()) | _TAGS).items()
    )
    return Image("kubernetes", _with_files("kubernetes-files", servers, files), {"Entrypoint": ["coredns"]}, names)


def _base() -> Layer:
    return with_packages("containerd", "runc", "containernetworking-plugins", "iptables", "iproute2")


def _version() -> str:
    return run(_PROGRAMS / "kubeadm", "version", "--output=short").strip()


def _with_programs(name: str, parent: Layer, *names: str) -> Layer:
    def fill(layer: Layer) -> None:
        (folder := layer.files / "usr/bin").mkdir(parents=True)
        for program in names:
            shutil.copy(_PROGRAMS / program, folder)

    return cached_layer(name, f"{_version()} {names}", parent, fill)


def _with_files(name: str, parent: Layer, files: Mapping[str, str]) -> Layer:
    def fill(layer: Layer) -> None:
        for path, text in files.items():
            (file := layer.files / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755)

    return cached_layer(name, str(files), parent, fill)
