"""A real etcd and kube-apiserver on loopback, with RBAC and no controllers.

`python -m tests.support.api_server FOLDER` keeps one running; SHELLAC_TEST_KUBECONFIG points the tests at it.
"""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import requests
from providers.control_plane import ControlPlane

from .kube import ApiError, Kube
from .waiting import free_port, wait_until


@contextlib.contextmanager
def api_server(folder, address="127.0.0.1"):
    plane = ControlPlane(Path(folder), address, free_port(), free_port(), free_port())
    plane.write_credentials()
    # The endpoint reconciler refuses to advertise a loopback address.
    commands = [plane.etcd_command(), [*plane.api_server_command(), "--endpoint-reconciler-type=none"]]
    with contextlib.ExitStack() as stack:
        for command in commands:
            log = stack.enter_context((plane.folder / f"{command[0]}.log").open("w"))
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)
        kube = Kube(plane.kubeconfig)
        wait_until(
            lambda: kube.request("GET", "/readyz") and kube.request("GET", "/api/v1/namespaces/default"),
            f"the API server (logs: {folder})",
            ignore=(ApiError, requests.ConnectionError),
        )
        yield kube


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with api_server(Path(sys.argv[1]).resolve()) as running, contextlib.suppress(KeyboardInterrupt):
        print(f"export SHELLAC_TEST_KUBECONFIG={running.kubeconfig}", flush=True)
        signal.pause()
