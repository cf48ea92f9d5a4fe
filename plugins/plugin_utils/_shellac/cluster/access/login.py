"""The credentials of a kubeconfig's user, in kubectl's order of precedence."""

import base64
import json
import math
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from ...contracts.errors import ClusterError
from .kubeconfig import Context

Say = Callable[[str], None]

_FIXED = ("token", "tokenFile", "username", "client-certificate", "client-certificate-data")
_CLUSTER_INFO = ("server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data", "proxy-url")
_PROVIDER_SECONDS = 30  # It renews a token minutes before its end.


def basic(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Login:
    def __init__(self, context: Context, say: Say, persists: bool) -> None:
        """`say` gets what a plugin asks of the user, such as to open a URL."""
        self._context, self._user, self._say, self._persists = context, context.user, say, persists
        self._issued: dict[str, Any] = {}
        self._expiry, self._lock = -math.inf, threading.Lock()

    def authorization(self) -> str:
        user = self._user
        if user.get("tokenFile"):
            try:
                return f"Bearer {Path(user['tokenFile']).read_text().strip()}"
            except OSError as error:
                if not user.get("token"):
                    raise ClusterError(f"cannot read the token {user['tokenFile']}: {error.strerror}") from None
        if user.get("username") and not user.get("token"):
            return basic(user["username"], user.get("password", ""))
        token = user.get("token") or self.issued().get("token")
        return f"Bearer {token}" if token else ""

    def issued(self) -> dict[str, Any]:
        """What the user's plugin or provider gives, as the status of an ExecCredential."""
        with self._lock:
            if time.time() < self._expiry:
                return self._issued
            if self._user.get("auth-provider"):
                self._issued, self._expiry = {"token": self._from_provider()}, time.time() + _PROVIDER_SECONDS
            elif self._user.get("exec") and not any(map(self._user.get, _FIXED)):
                self._issued, self._expiry = self._from_plugin(self._user["exec"])
            return self._issued

    def _from_plugin(self, plugin: dict[str, Any]) -> tuple[dict[str, Any], float]:
        failed = f"the credential plugin of {self._context.source} failed"
        mode = plugin.get("interactiveMode", "IfAvailable")
        is_interactive = mode != "Never" and os.isatty(0)
        if mode == "Always" and not is_interactive:
            raise ClusterError(f"{failed}: it needs a terminal; log in with kubectl first")
        spec: dict[str, Any] = {"interactive": is_interactive}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = self._cluster_info()
        request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        variables = {each["name"]: str(each["value"]) for each in plugin.get("env") or []}
        command = [plugin["command"], *map(str, plugin.get("args") or [])]
        try:
            code, output, said = self._run(
                command, variables | {"KUBERNETES_EXEC_INFO": json.dumps(request)}, is_interactive
            )
        except OSError as error:
            hint = " ".join(str(plugin.get("installHint", "")).split())
            raise ClusterError(f"{failed}: {command[0]}: {error.strerror}. {hint}".strip()) from None
        if code:
            raise ClusterError(f"{failed} with status {code}: {' '.join(said.split())[-1000:]}")
        try:
            status = json.loads(output)["status"]
            end = status.get("expirationTimestamp")
            if status.get("token") or status["clientCertificateData"]:
                return status, datetime.fromisoformat(end).timestamp() if end else math.inf
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise ClusterError(f"{failed}: it gave neither a token nor a certificate")

    def _run(self, command: list[str], variables: dict[str, str], is_interactive: bool) -> tuple[int, str, str]:
        streams: dict[str, Any] = {} if is_interactive else {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with (
            subprocess.Popen(
                command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, **streams
            ) as process,
            ThreadPoolExecutor(1) as pool,
        ):
            assert process.stdout
            output, said = pool.submit(process.stdout.read), ""
            for line in process.stderr or ():
                self._say(line.rstrip())
                said += line
            return process.wait(), output.result(), said

    def _cluster_info(self) -> dict[str, Any]:
        cluster = self._context.cluster
        info = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
        if file := cluster.get("certificate-authority"):
            info["certificate-authority-data"] = base64.b64encode(Path(file).read_bytes()).decode()
        for each in cluster.get("extensions") or []:
            if each["name"] == "client.authentication.k8s.io/exec":
                info["config"] = each["extension"]
        return info

    def _from_provider(self) -> str:
        """OpenID Connect, whose tokens the `kubernetes` package can renew."""
        from kubernetes import client, config

        context, loaded = self._context, client.Configuration()
        with tempfile.TemporaryDirectory(prefix="shellac-") as folder:
            shared: dict[str, Any] = {"client_configuration": loaded, "temp_file_path": folder}
            try:
                if context.files:
                    config.load_kube_config(context.files, context.name, persist_config=self._persists, **shared)
                else:
                    entries = {
                        "cluster": context.cluster,
                        "user": context.user,
                        "context": {"cluster": "-", "user": "-"},
                    }
                    whole = {f"{kind}s": [{"name": "-", kind: entry}] for kind, entry in entries.items()}
                    config.load_kube_config_from_dict(whole, "-", persist_config=False, **shared)
            except Exception as error:  # Its messages quote tokens.
                raise ClusterError(f"the auth-provider of {context.source} failed: {type(error).__name__}") from None
        if not (token := next(iter(loaded.api_key.values()), "")):
            raise ClusterError(f"the auth-provider of {context.source} gave no token")
        return str(token).split()[-1]


def to_standard_error(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
