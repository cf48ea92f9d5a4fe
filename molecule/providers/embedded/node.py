"""Process 1 of the node's namespaces: it confines itself, starts each component, and restarts one that ends.

When this process dies the kernel ends every process of the cluster, and its mounts and networks go with them.
"""

import os
import socket
import sys
import time
from pathlib import Path

from ..host import run, say, succeeds, wait_for
from . import components, isolation


def _create_network() -> None:
    # The default route leads to a bridge with no port: Service addresses need a route, and nothing can leave.
    links = f"""
        link set lo up
        link add node0 type bridge
        address add {components.NODE_ADDRESS}/24 dev node0
        link set node0 up
        route add default dev node0
    """
    run("ip", "-batch", "-", input=links.strip() + "\n")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    socket.sethostname(components.NODE_NAME)


def _start(command: list[str], logs: Path) -> int:
    log = str(logs / f"{Path(command[0]).name}.log")
    to_log = [(os.POSIX_SPAWN_OPEN, fd, log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) for fd in (1, 2)]
    return os.posix_spawnp(command[0], command, os.environ, file_actions=to_log)


def main(folder: Path, cgroup: str) -> None:
    if os.getpid() != 1:
        sys.exit("the node runs only in namespaces of its own: use `make up`")
    isolation.confine(cgroup)
    _create_network()
    logs = folder / "logs"
    running = {_start(command, logs): command for command in components.first_commands(folder)}
    wait_for("the API server", lambda: succeeds("kubectl", "get", "--raw", "/readyz"))
    volumes = [sys.executable, "-m", f"{__package__}.volumes", str(folder / "volumes")]
    running |= {_start(command, logs): command for command in [*components.api_client_commands(folder), volumes]}
    while True:
        pid, status = os.wait()
        if command := running.pop(pid, None):
            say(f"{command[0]} ended with status {os.waitstatus_to_exitcode(status)}; starting it again")
            time.sleep(1)
            running[_start(command, logs)] = command


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
