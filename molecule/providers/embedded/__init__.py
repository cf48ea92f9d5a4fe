"""One real Kubernetes node for a machine with no container engine.

Everything runs under one process in new PID, mount, network, UTS, IPC and cgroup namespaces, with no uplink. So the
host sees no mount and no interface, and `down` has one process to end.
"""

import contextlib
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from .. import images
from ..access import Access
from ..host import CACHE, CHECKOUT, SetupError, create_cluster_folder, locked, run, say, succeeds, wait_for
from . import components, isolation

NAMESPACES = ("--pid", "--mount", "--net", "--uts", "--ipc")


class EmbeddedCluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cgroup = f"shellac-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}"
        self._plane = components.control_plane(folder)
        self._settings_before = folder / "kernel-settings.json"

    def up(self) -> Access:
        self._check_machine()
        with locked("images"):
            with locked("varnish"):  # tests that need no cluster build these too
                varnish, others = images.varnish(), [images.varnish_7(), images.vinyl(), images.haproxy()]
            built = {
                "SHELLAC_VARNISH_IMAGE": varnish,
                "SHELLAC_TCC_IMAGE": images.varnish_with_tcc(),
                "SHELLAC_NGINX_IMAGE": images.nginx(),
                "SHELLAC_ORIGIN_IMAGE": images.python(),
                "SHELLAC_IMAGE": images.shellac(),
            }
            if not self.pid():
                self._start()
            self._load([images.busybox(), *others, *built.values()])
        self._wait("the node", "kubectl", "wait", "--for=condition=Ready", "--timeout=5s", "node", components.NODE_NAME)
        self._wait("the controllers", "kubectl", "get", "serviceaccount/default", "storageclass/standard")
        names = {variable: image.name for variable, image in built.items()}
        return Access(self._running_pid(), components.NODE_ADDRESS, self._plane.kubeconfig, names)

    def add_image(self, source: Path) -> str:
        """Builds Shellac's image from another tree, loads it, and returns its name."""
        with locked("images"):
            self._load([image := images.shellac(source)])
        return image.name

    def down(self) -> None:
        pid = self.pid()
        if pid is None:  # it never started, or it was killed and left its files
            self._clear()
            return
        say("Stopping the embedded cluster")
        settings, network = json.loads(self._settings_before.read_text()), os.readlink(f"/proc/{pid}/ns/net")
        os.kill(pid, signal.SIGKILL)
        self._clear()
        left = isolation.changed_settings(settings)
        left += [f"process {each} holds the cluster's network" for each in isolation.processes_in(network)]
        if left:
            raise SetupError("the cluster is down, but:\n" + "\n".join(left))
        say(f"No process, mount, namespace or cgroup is left, and {len(settings)} kernel settings are as they were")

    def _clear(self) -> None:
        wait_for(f"the processes in the cgroup {self.cgroup} to end", self._remove_cgroups)
        if f" {self.folder}/" in Path("/proc/mounts").read_text():
            raise SetupError(f"something is still mounted under {self.folder}")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _check_machine(self) -> None:
        if sys.platform != "linux" or os.geteuid():
            raise SetupError("the embedded cluster needs root on Linux: try sudo, or a Linux virtual machine")
        for path in (CHECKOUT, CACHE, self.folder):
            if any(path.is_relative_to(hidden) for hidden in isolation.PRIVATE_FOLDERS):
                raise SetupError(f"move {path}: the node has its own {', '.join(isolation.PRIVATE_FOLDERS)}")

    def pid(self) -> int | None:
        """The node's first process. Found by its command line, since a recorded number may have been reused."""
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cmdline").read_text(errors="replace").split("\0")[1:-1] == self._node_arguments:
                    return int(process.name)
        return None

    def _running_pid(self) -> int:
        if pid := self.pid():
            return pid
        raise SetupError(f"the node stopped:\n{(self.folder / 'logs/node.log').read_text()[-2000:]}")

    @property
    def _node_arguments(self) -> list[str]:
        return ["-m", f"{__name__}.node", str(self.folder), self.cgroup]

    def _start(self) -> None:
        self._clear()
        say(f"Starting the embedded cluster; its logs are in {self.folder / 'logs'}")
        create_cluster_folder(self.folder)
        self._plane.write_credentials()
        self._settings_before.write_text(json.dumps(isolation.kernel_settings()))
        (self.folder / "logs").mkdir()
        unshare = ["unshare", *NAMESPACES, "--fork", "--kill-child", "--mount-proc", "--propagation=private"]
        with (self.folder / "logs/node.log").open("w") as log:
            parent = subprocess.Popen(
                [*unshare, sys.executable, *self._node_arguments],
                env={"PATH": os.environ["PATH"], "HOME": "/run", "KUBECONFIG": str(self._plane.kubeconfig)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                start_new_session=True,
            )
        wait_for("the node's first process", lambda: self.pid() or parent.poll() is not None)
        self._wait("containerd", "ctr", "version")

    def _inside(self, *command: str | Path) -> list[str | Path]:
        enter = ["nsenter", f"--target={self._running_pid()}", "--mount", "--net", "--pid"]
        return [*enter, "env", "HOME=/run", f"KUBECONFIG={self._plane.kubeconfig}", *command]

    def _wait(self, what: str, *command: str) -> None:
        wait_for(f"{what} (see {self.folder / 'logs'})", lambda: succeeds(*self._inside(*command)))

    def _load(self, wanted: list[images.Image]) -> None:
        ctr = self._inside("ctr", "--namespace=k8s.io")
        present = run(*ctr, "images", "list", "--quiet").split()
        if missing := [image for image in wanted if not {image.name, *image.aliases} <= set(present)]:
            say(f"Loading {', '.join(image.name for image in missing)}")
            stored = [digest.removeprefix("sha256:") for digest in run(*ctr, "content", "list", "--quiet").split()]
            archive = self.folder / "images.tar"
            images.write_archive(archive, missing, without=stored)
            run(*ctr, "images", "import", archive)
            archive.unlink()

    def _remove_cgroups(self) -> bool:
        for group in isolation.cgroups_of(self.cgroup):
            with contextlib.suppress(OSError):  # busy until its last process is gone
                group.rmdir()
        return not isolation.cgroups_of(self.cgroup)
