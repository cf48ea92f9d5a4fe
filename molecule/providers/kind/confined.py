"""Process 1 of Podman's namespaces. When it dies, the kernel ends the whole cluster with its mounts and networks."""

import json
import os
import resource
import sys
import time
from pathlib import Path

from ..host import run
from . import isolation

CONFIG = Path("/run/containers.conf")
READY = "Podman is confined"
_NETWORK, _GATEWAY = "10.89.0.0/24", "10.89.0.1"


def _configure_podman(folder: Path) -> None:
    for inside, name in (("/var/lib/containers", "podman"), ("/var/tmp", "tmp")):
        for path in (Path(inside), folder / name):
            path.mkdir(exist_ok=True)
        run("mount", "--bind", folder / name, inside)
    # Podman's defaults may be above the limits that this machine allows.
    limits = {"nofile": resource.RLIMIT_NOFILE, "nproc": resource.RLIMIT_NPROC}
    ulimits = [f"{name}={(most := resource.getrlimit(limit)[1])}:{most}" for name, limit in limits.items()]
    CONFIG.write_text(f"""
        [containers]
        default_ulimits = {json.dumps(ulimits)}
        dns_servers = ["{_GATEWAY}"]  # It would add public ones.
        log_driver = "k8s-file"
        pids_limit = 0
        [network]
        network_backend = "netavark"
        network_config_dir = "/run/networks"
        [engine]
        cgroup_manager = "cgroupfs"
        events_logger = "none"
        pull_policy = "never"
        runtime = "runc"
    """)
    (resolver := Path("/run/resolv.conf")).write_text("nameserver 127.0.0.1\n")
    run("mount", "--bind", resolver, "/etc/resolv.conf")
    run("ip", "link", "set", "lo", "up")
    # Podman's rules would otherwise masquerade what one node sends to the other's pods. This is per namespace.
    if (filters := Path("/proc/sys/net/bridge/bridge-nf-call-iptables")).exists():
        filters.write_text("0")
    run("podman", "network", "create", f"--subnet={_NETWORK}", f"--gateway={_GATEWAY}", "kind")


def main(folder: Path, cgroup: str) -> None:
    if os.getpid() != 1:
        sys.exit("this runs only in namespaces of its own: use `make up`")
    isolation.confine(cgroup)
    _configure_podman(folder)
    print(READY, flush=True)
    while True:
        volumes = os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, "-m", f"{__package__}.volumes", str(folder)])
        while os.wait()[0] != volumes:
            pass
        time.sleep(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
