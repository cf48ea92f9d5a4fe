"""A Podman of the cluster's own, under one process in new namespaces with no uplink.

So the host sees no container, mount or interface, and stopping takes one signal.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..host import CACHE, CHECKOUT, SetupError, run, say, wait_for
from . import confined, isolation

NAMESPACES = ("--pid", "--mount", "--net", "--uts", "--ipc")


class Podman:
    def __init__(self, folder: Path, cgroup: str) -> None:
        self.folder, self.cgroup = folder, cgroup
        self._arguments = ["-m", confined.__name__, str(folder), cgroup]
        self._settings_before, self._log = folder / "kernel-settings.json", folder / "engine.log"
        self._controllers = folder / "lent-controllers"
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": "/run",
            "CONTAINERS_CONF": str(confined.CONFIG),
            "STORAGE_DRIVER": "overlay",
        }

    def check_machine(self) -> None:
        if sys.platform != "linux" or os.geteuid():
            raise SetupError("the local cluster needs root on Linux: try sudo, or a Linux virtual machine")
        for path in (CHECKOUT, CACHE, self.folder):
            if any(path.is_relative_to(hidden) for hidden in isolation.PRIVATE_FOLDERS):
                raise SetupError(f"move {path}: the cluster has its own {', '.join(isolation.PRIVATE_FOLDERS)}")

    def pid(self) -> int | None:
        """The first process. It is found by its command line, since a recorded number may have been reused."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cmdline").read_text(errors="replace").split("\0")[1:-1] == self._arguments:
                    return int(process.name)
        return None

    def start(self) -> None:
        self._settings_before.write_text(json.dumps(isolation.kernel_settings()))
        self._controllers.write_text(" ".join(isolation.lend_controllers()))
        unshare = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc", "--propagation=private"]
        with self._log.open("w") as log:
            parent = subprocess.Popen(
                [*unshare, sys.executable, *self._arguments],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
        wait_for("Podman's namespaces", lambda: confined.READY in self._log.read_text() or parent.poll() is not None)

    def run(self, *command: str | Path, **options: Any) -> str:
        if not (pid := self.pid()):
            raise SetupError(f"the cluster has stopped:\n{self._log.read_text()[-2000:]}")
        lists = (root.path / self.cgroup / isolation.LEAF / "cgroup.procs" for root in isolation.hierarchies())
        join = "".join(f"echo 0 >{shlex.quote(str(file))}; " for file in lists)
        enter = ("nsenter", f"--target={pid}", *NAMESPACES, "--cgroup")
        return run("sh", "-ec", f'{join}exec "$@"', "-", *enter, *command, env=self._environment, **options)

    def stop(self) -> None:
        """Fails if anything of the cluster is left, or a kernel setting has changed."""
        pid = self.pid()
        if pid:
            say("Stopping the cluster")
            networks = isolation.networks_of(self.cgroup)
            os.kill(pid, signal.SIGKILL)
        wait_for(f"the processes in the cgroup {self.cgroup} to end", lambda: isolation.remove_cgroups(self.cgroup))
        if self._controllers.exists():
            isolation.take_back(self._controllers.read_text().split())
        if not self.is_gone():
            raise SetupError(f"something is still mounted under {self.folder}")
        if pid:
            settings = json.loads(self._settings_before.read_text())
            left = isolation.changed_settings(settings)
            left += [f"process {each} holds the cluster's network" for each in isolation.processes_in(networks)]
            if left:
                raise SetupError("the cluster is down, but:\n" + "\n".join(left))
            say(f"No process, mount, namespace or cgroup is left, and {len(settings)} kernel settings are as they were")

    def is_gone(self) -> bool:
        """Whether its folder is safe to delete."""
        return not isolation.cgroups_of(self.cgroup) and f" {self.folder}/" not in Path("/proc/mounts").read_text()
