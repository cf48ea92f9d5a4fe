"""A connection to the API server, in plain dictionaries.

The `kubernetes` client reads the kubeconfig and sets up TLS. Its models and its discovery are not used: they would
cost more than all the rest of a reconcile. Every failure becomes a ClusterError of one line.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import urllib3
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import incluster_config, kube_config

from ..contracts import errors

Body = dict[str, Any]

FIELD_MANAGER = "shellac"
MAX_CONNECTIONS = 8
# Each is also read from K8S_AUTH_<NAME>, as in the kubernetes.core collection.
OPTIONS = (
    "kubeconfig",
    "context",
    "host",
    "api_key",
    "ca_cert",
    "client_cert",
    "client_key",
    "validate_certs",
    "proxy",
)
_OLDER_VARIABLES = {
    "ca_cert": "SSL_CA_CERT",
    "client_cert": "CERT_FILE",
    "client_key": "KEY_FILE",
    "validate_certs": "VERIFY_SSL",
}
_ATTRIBUTES = {"ca_cert": "ssl_ca_cert", "client_cert": "cert_file", "client_key": "key_file"}
_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_TIMEOUT = urllib3.Timeout(connect=5, read=30)
_RETRY = urllib3.Retry(
    connect=0, read=1, status=4, other=0, status_forcelist=[429], allowed_methods=None, raise_on_status=False
)


def plural(kind: str) -> str:
    word = kind.lower()
    if word == "endpoints":
        return word
    return word[:-1] + "ies" if word.endswith("cy") else word + ("es" if word.endswith("s") else "s")


def path_of(api_version: str, kind: str, namespace: str | None = None, name: str | None = None) -> str:
    root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    return f"{root}{scope}/{plural(kind)}" + (f"/{quote(name, safe='')}" if name else "")


def path_to(body: Mapping[str, Any]) -> str:
    return path_of(body["apiVersion"], body["kind"], body["metadata"].get("namespace"), body["metadata"]["name"])


class Api:
    """Safe to share between threads. Close it: a kubeconfig's inline keys lie in a temporary folder until then."""

    def __init__(self, configuration: Any, namespace: str, in_cluster: bool, folder: Any = None) -> None:
        self.configuration = configuration
        self.namespace = namespace  # the context's
        self.in_cluster = in_cluster
        self._folder = folder
        self._pool = RESTClientObject(configuration).pool_manager

    def __enter__(self) -> Api:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()
        if self._folder:
            self._folder.cleanup()

    def credentials(self) -> dict[str, str]:
        return {each["key"]: each["value"] for each in self.configuration.auth_settings().values() if each["value"]}

    def request(self, method: str, path: str, body: Any = None, content: str = "json", **query: Any) -> Any:
        """The decoded answer: data for JSON, else text."""
        host = self.configuration.host
        parameters = urlencode({key: value for key, value in query.items() if value is not None})
        headers = {"Content-Type": f"application/{content}", "User-Agent": FIELD_MANAGER, **self.credentials()}
        try:
            response = self._pool.request(
                method,
                f"{host}{path}?{parameters}".rstrip("?"),
                body=None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                headers=headers,
                timeout=_TIMEOUT,
                retries=_RETRY,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise errors.ClusterError(f"cannot reach the cluster at {host}: {_root_cause(error)}") from None
        is_json = "json" in response.headers.get("Content-Type", "")
        answer = json.loads(response.data) if is_json else response.data.decode(errors="replace")
        if response.status < 300:
            return answer
        if response.status == 401:
            raise errors.ClusterError(f"the cluster at {host} does not accept these credentials", 401)
        message = answer.get("message", "") if isinstance(answer, dict) else f"{method} {path}: {answer}"
        raise errors.ClusterError(" ".join(message.split())[:1500], response.status)

    def get(self, api_version: str, kind: str, namespace: str | None, name: str) -> Body | None:
        return self._unless_absent("GET", path_of(api_version, kind, namespace, name))

    def list(self, api_version: str, kind: str, namespace: str | None, selector: str | None = None) -> list[Body]:
        found = self._unless_absent("GET", path_of(api_version, kind, namespace), labelSelector=selector) or {}
        return [{"apiVersion": api_version, "kind": kind, **item} for item in found.get("items") or []]

    def apply(self, body: Mapping[str, Any], dry_run: bool = False, manager: str = FIELD_MANAGER) -> Body:
        query = {"fieldManager": manager, "force": "true", "dryRun": "All" if dry_run else None}
        return dict(self.request("PATCH", path_to(body), body, "apply-patch+yaml", **query))

    def patch(self, live: Mapping[str, Any], change: Mapping[str, Any], subresource: str = "") -> Body:
        """A merge patch that fails with 409 if the object has changed since it was read."""
        guard = {**change.get("metadata", {}), "resourceVersion": live["metadata"]["resourceVersion"]}
        path, body = f"{path_to(live)}/{subresource}".rstrip("/"), {**change, "metadata": guard}
        return dict(self.request("PATCH", path, body, "merge-patch+json", fieldManager=FIELD_MANAGER))

    def delete(self, live: Mapping[str, Any], propagation: str = "Background", guarded: bool = True) -> None:
        keys = ("uid", "resourceVersion") if guarded else ("uid",)
        options = {"propagationPolicy": propagation, "preconditions": {key: live["metadata"][key] for key in keys}}
        self._unless_absent("DELETE", path_to(live), body=options)

    def _unless_absent(self, method: str, path: str, **options: Any) -> Body | None:
        try:
            return dict(self.request(method, path, **options))
        except errors.ClusterError as error:
            if error.status != 404:
                raise
            return None


def _root_cause(error: BaseException) -> str:
    while inner := (error.__cause__ or error.__context__):
        error = inner
    return " ".join(str(getattr(error, "strerror", None) or error).split())


def connect(**given: Any) -> Api:
    """Takes OPTIONS. With none, uses KUBECONFIG or ~/.kube/config, and else the pod's service account."""
    options = {}
    for name in OPTIONS:
        variables = (os.environ.get(f"K8S_AUTH_{each}") for each in (name.upper(), _OLDER_VARIABLES.get(name)) if each)
        options[name] = next((value for value in (given.get(name), *variables) if value not in (None, "")), None)
    named = options["kubeconfig"] or os.environ.get("KUBECONFIG")
    files = os.pathsep.join(map(os.path.expanduser, str(named or "~/.kube/config").split(os.pathsep)))
    configuration, namespace, in_cluster, folder = Configuration(), "default", False, None
    configuration.connection_pool_maxsize = MAX_CONNECTIONS
    try:
        if options["host"] and not (options["kubeconfig"] or options["context"]):
            pass  # a kubeconfig's credentials are for its own clusters
        elif any(map(os.path.isfile, files.split(os.pathsep))):
            folder = tempfile.TemporaryDirectory(prefix="shellac-")
            namespace = _load_kubeconfig(files, options["context"], configuration, folder.name)
        elif not named and "KUBERNETES_SERVICE_HOST" in os.environ:
            incluster_config.load_incluster_config(configuration)
            namespace, in_cluster = _NAMESPACE_FILE.read_text().strip(), True
        else:
            raise errors.ClusterError(f"no cluster is configured: {files} does not exist; set KUBECONFIG")
    except errors.ClusterError:
        raise
    except Exception as error:  # the client raises whatever a broken file leads it to
        raise errors.ClusterError(f"cannot use the kubeconfig {files}: {' '.join(str(error).split())[:300]}") from None
    for name in ("host", "proxy", *_ATTRIBUTES):
        if options[name]:
            setattr(configuration, _ATTRIBUTES.get(name, name), str(options[name]).rstrip("/"))
    if options["api_key"]:
        configuration.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {options['api_key']}")
        configuration.refresh_api_key_hook = None
    if options["validate_certs"] is not None:
        configuration.verify_ssl = str(options["validate_certs"]).lower() not in ("false", "no", "off", "0")
    return Api(configuration, namespace, in_cluster, folder)


def _load_kubeconfig(files: str, context: str | None, configuration: Any, folder: str) -> str:
    merged = kube_config.KubeConfigMerger(files).config
    known = [each["name"] for each in merged["contexts"]]
    if context and context not in known:
        raise errors.ClusterError(f"the kubeconfig {files} has no context {context}; it has {', '.join(known)}")
    loader = kube_config.KubeConfigLoader(merged, context, config_base_path=None, temp_file_path=folder)
    loader.load_and_set(configuration)
    if refresh := configuration.refresh_api_key_hook:

        def refresh_token_only(_: Any) -> None:
            """The client's own hook also resets the host and the certificates, which options may have replaced."""
            scratch = type("Scratch", (), {"api_key": configuration.api_key})()
            refresh(scratch)

        configuration.refresh_api_key_hook = refresh_token_only
    return str(loader.current_context["context"].get("namespace") or "default")
