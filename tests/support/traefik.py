"""Real Traefik as the Ingress controller of one namespace. It is a process on the first node."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from .waiting import wait_until
from .wire import send


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def traefik(kube, namespace, middlewares=None):
    """Yields its `http` and `https` ports on loopback. An Ingress names one of the `middlewares` as NAME@file."""
    http, https = _free_ports(2)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "middlewares.yml")).write_text(json.dumps({"http": {"middlewares": middlewares}}))
        command = [
            "traefik",
            "--global.checkNewVersion=false",
            "--global.sendAnonymousUsage=false",
            f"--entryPoints.web.address=127.0.0.1:{http}",
            f"--entryPoints.websecure.address=127.0.0.1:{https}",
            "--entryPoints.websecure.http.tls=true",
            f"--providers.kubernetesIngress.namespaces={namespace}",
            *([f"--providers.file.filename={file}"] if middlewares else []),
        ]
        with subprocess.Popen(command, env=os.environ | {"KUBECONFIG": str(kube.kubeconfig)}) as process:
            try:
                yield SimpleNamespace(http=http, https=https)
            finally:
                process.kill()


def await_route(ports, host="www.example.com"):
    def reaches_a_cache():
        return send("127.0.0.1", ports.http, "GET", "/shellac-ready", {"Host": host}).status == 200

    wait_until(reaches_a_cache, f"Traefik's route for {host}", ignore=(OSError,))
