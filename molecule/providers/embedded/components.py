"""The configuration and the command line of each program on the node."""

import json
from pathlib import Path

from ..control_plane import ControlPlane
from ..images import SANDBOX_IMAGE

NODE_NAME = "node-a"
NODE_ADDRESS = "10.200.0.1"
POD_NETWORK = "10.244.0.0/22"


def control_plane(folder: Path) -> ControlPlane:
    return ControlPlane(folder, NODE_ADDRESS)


def first_commands(folder: Path) -> list[list[str]]:
    plane = control_plane(folder)
    return [plane.etcd_command(), plane.api_server_command(), _containerd(folder)]


def api_client_commands(folder: Path) -> list[list[str]]:
    plane = control_plane(folder)
    client = [f"--kubeconfig={plane.kubeconfig}"]
    controller = [*client, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"]
    return [
        [
            "kube-controller-manager",
            *controller,
            f"--service-account-private-key-file={plane.signing_key}",
            f"--root-ca-file={plane.certificate}",
            "--flex-volume-plugin-dir=/run/volume-plugins",
            "--node-monitor-grace-period=30m",  # a busy machine is not a lost node
        ],
        ["kube-scheduler", *controller],
        [*_kubelet(folder), *client],
        [
            "kube-proxy",
            *client,
            f"--hostname-override={NODE_NAME}",
            f"--cluster-cidr={POD_NETWORK}",
            "--oom-score-adj=0",
            "--conntrack-max-per-core=0",
            "--conntrack-tcp-timeout-established=0",
            "--conntrack-tcp-timeout-close-wait=0",
        ],
        _coredns(plane),
    ]


def _containerd(folder: Path) -> list[str]:
    addresses = {"type": "host-local", "subnet": POD_NETWORK, "routes": [{"dst": "0.0.0.0/0"}]}
    # Routed links need no bridge netfilter for Service addresses to work between pods.
    network = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    (folder / "cni").mkdir()
    (folder / "cni/pods.conflist").write_text(json.dumps(network))
    config = folder / "containerd.toml"
    config.write_text(f"""
        version = 2
        root = {json.dumps(str(folder / "containerd"))}
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{SANDBOX_IMAGE}"
        restrict_oom_score_adj = true
        disable_hugetlb_controller = true
        disable_apparmor = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = {json.dumps(str(folder / "cni"))} }}
    """)
    return ["containerd", f"--config={config}"]


def _kubelet(folder: Path) -> list[str]:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "protectKernelDefaults": True,  # refuse to start, rather than write a setting that is not covered
        "oomScoreAdj": 0,
        "resolvConf": "",
        "clusterDNS": [NODE_ADDRESS],
        "clusterDomain": "cluster.local",
        "podLogsDir": str(folder / "pod-logs"),
        "volumePluginDir": "/run/volume-plugins",
        "maxPods": 500,
        "syncFrequency": "10s",
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%", "nodefs.inodesFree": "0%"},
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
    }
    config = folder / "kubelet.json"
    config.write_text(json.dumps(settings))
    return [
        "kubelet",
        f"--config={config}",
        f"--root-dir={folder / 'kubelet'}",
        f"--hostname-override={NODE_NAME}",
        f"--node-ip={NODE_ADDRESS}",
        "--node-labels=topology.kubernetes.io/zone=zone-a",
    ]


def _coredns(plane: ControlPlane) -> list[str]:
    config = plane.folder / "Corefile"
    config.write_text(f"""
        cluster.local {{
            bind {NODE_ADDRESS}
            kubernetes {{
                kubeconfig {json.dumps(str(plane.kubeconfig))} local
            }}
        }}
    """)
    return ["coredns", "-conf", str(config)]
