"""Which API server is meant, and how to be let in. The options and their variables are kubernetes.core's.

The `kubernetes` package reads kubeconfigs and runs credential plugins, through its public functions alone. It puts
inline keys into files. Those are deleted as soon as TLS has read them, because Ansible's workers die on Ctrl-C with
no chance to clean up. No message from here quotes a kubeconfig, a token or a proxy's URL.
"""

import contextlib
import json
import logging.handlers
import math
import os
import secrets
import shutil
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import urllib3
import yaml
from kubernetes import config as kubeconfigs
from kubernetes.client import Configuration
from requests.utils import get_environ_proxies, select_proxy, should_bypass_proxies

from ..contracts.errors import ClusterError
from .trust import like_kubectl

# Each is also read from K8S_AUTH_<NAME>, and from that of its alias.
OPTIONS = (
    "kubeconfig",
    "context",
    "host",
    "api_key",
    "username",
    "password",
    "ca_cert",
    "client_cert",
    "client_key",
    "validate_certs",
    "proxy",
    "no_proxy",
    "proxy_headers",
    "persist_config",
    "impersonate_user",
    "impersonate_groups",
)
ALIASES = {
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "validate_certs": "verify_ssl",
}
PROXY_HEADERS = ("proxy_basic_auth", "basic_auth", "user_agent")
DEFAULT_KUBECONFIG = "~/.kube/config"

_NAMESPACE_FILE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_LOADING = threading.Lock()


class Access:
    """Takes OPTIONS. With none, uses KUBECONFIG or ~/.kube/config, and else the pod's service account."""

    def __init__(self, **given: Any) -> None:
        self._options = options = {name: _option(name, given) for name in OPTIONS}
        self._loaded = Configuration()
        self._source = "these credentials"
        self._authorization, self._asked_at = "", -math.inf
        self._key_folder = os.path.join(tempfile.gettempdir(), f"shellac-{secrets.token_hex(16)}")
        self.namespace, self.in_cluster = "default", False
        with self._loading():
            # A kubeconfig's credentials are for its own clusters, so a host alone gets none of them.
            if options["kubeconfig"] or options["context"] or not options["host"]:
                self._load()
            self.host = str(options["host"] or self._loaded.host).rstrip("/")
            self.tls = self._tls()
        self.server_name: str | None = self._loaded.tls_server_name
        self.proxy = self._proxy()
        self.proxy_headers = urllib3.make_headers(**options["proxy_headers"])
        self.proxy_login: str | None = options["proxy_headers"].get("proxy_basic_auth")

    def headers(self) -> list[tuple[str, str]]:
        """Who is asking. A token that has expired is renewed first."""
        options = self._options
        if options["api_key"]:
            authorization = f"Bearer {options['api_key']}"
        elif options["username"] and options["password"]:
            pair = f"{options['username']}:{options['password']}"
            authorization = urllib3.make_headers(basic_auth=pair)["authorization"]
        else:
            authorization = self._loaded_authorization()
        groups = options["impersonate_groups"] or []
        pairs = [
            ("Authorization", authorization),
            ("Impersonate-User", options["impersonate_user"]),
            *(("Impersonate-Group", group) for group in (groups.split(",") if isinstance(groups, str) else groups)),
        ]
        headers = [(name, value.strip()) for name, value in pairs if value]
        for name, value in headers:
            if not value.isprintable():
                raise ClusterError(f"the credentials for the header {name} hold a line break or control character")
        return headers

    def _loaded_authorization(self) -> str:
        """Asking the package costs as much CPU as a request does. It renews a token minutes before its end."""
        if time.monotonic() > self._asked_at + 1:
            with self._loading():
                schemes: Mapping[str, Any] = self._loaded.auth_settings()
            self._authorization = next((each["value"] for each in schemes.values()), "")
            self._asked_at = time.monotonic()
        return self._authorization

    def _load(self) -> None:
        context = self._options["context"]
        named = self._options["kubeconfig"] or os.environ.get("KUBECONFIG")
        shared: dict[str, Any] = {"client_configuration": self._loaded, "temp_file_path": self._key_folder}
        if isinstance(named, Mapping):
            self._source = "the kubeconfig that was given as a mapping"
            data: Any = json.loads(json.dumps(named, default=str))
            self._choose([data], context or data.get("current-context"))
            kubeconfigs.load_kube_config_from_dict(data, context, persist_config=False, **shared)
            return
        files = kubeconfig_files(named or DEFAULT_KUBECONFIG)
        listed = os.pathsep.join(files)
        if found := [file for file in files if os.path.isfile(file)]:
            self._source = f"the kubeconfig {listed}"
            parts = [yaml.safe_load(Path(file).read_bytes()) or {} for file in found]
            current = next((part["current-context"] for part in reversed(parts) if part.get("current-context")), None)
            self._choose(parts, context or current)
            persist = _is_true(self._options["persist_config"] or False)
            kubeconfigs.load_kube_config(listed, context or current, persist_config=persist, **shared)
        elif not (named or context) and "KUBERNETES_SERVICE_HOST" in os.environ:
            self._source = "the pod's service account"
            kubeconfigs.load_incluster_config(self._loaded)
            self.namespace, self.in_cluster = _NAMESPACE_FILE.read_text().strip(), True
        else:
            raise ClusterError(f"no cluster is configured: {listed} does not exist; set KUBECONFIG")

    def _choose(self, parts: list[dict[str, Any]], name: str | None) -> None:
        contexts, clusters = (
            [each for part in parts for each in part.get(key) or []] for key in ("contexts", "clusters")
        )
        chosen = next((each for each in contexts if each["name"] == name), None)
        if not chosen:
            known = ", ".join(each["name"] for each in contexts) or "none"
            raise ClusterError(
                f"{self._source} has no {f'context {name}' if name else 'current context'}; it has {known}"
            )
        self.namespace = str(chosen["context"].get("namespace") or "default")
        # The package reads this itself only from its version 37 on.
        cluster: dict[str, Any] = next(
            (each["cluster"] for each in clusters if each["name"] == chosen["context"]["cluster"]), {}
        )
        if proxy := cluster.get("proxy-url"):
            self._loaded.proxy = proxy

    def _tls(self) -> ssl.SSLContext:
        def setting(name: str) -> Any:
            given = self._options[name]
            return getattr(self._loaded, ALIASES[name]) if given is None else given

        context = like_kubectl(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        reading = setting("ca_cert")
        try:
            if not _is_true(setting("validate_certs")):
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            elif reading:
                context.load_verify_locations(os.path.expanduser(reading))
            else:
                context.load_default_certs()
            if reading := setting("client_cert"):
                key = setting("client_key")
                context.load_cert_chain(os.path.expanduser(reading), key and os.path.expanduser(key), password="")
        except OSError as error:
            inline = "\n" in reading or reading.startswith(self._key_folder)
            what = "an inline certificate" if inline else f"the certificate {reading}"
            raise ClusterError(f"cannot use {what}, or its key: {error.strerror or error}") from None
        return context

    def _proxy(self) -> str | None:
        proxy = self._options["proxy"] or self._loaded.proxy or select_proxy(self.host, get_environ_proxies(self.host))
        if not proxy or should_bypass_proxies(self.host, self._options["no_proxy"]):
            return None
        # As in kubectl, a SOCKS proxy resolves the API server's name.
        return str(proxy).replace("socks5://", "socks5h://", 1)

    @contextlib.contextmanager
    def _loading(self) -> Iterator[None]:
        """The package only logs a credential plugin's failure, and would go on as nobody."""
        logged = logging.handlers.BufferingHandler(100)
        logged.addFilter(lambda record: record.module == "kube_config" and record.levelno >= logging.ERROR)
        with _LOADING:
            logging.getLogger().addHandler(logged)
            try:
                yield
            except ClusterError:
                raise
            except Exception as error:  # the package raises whatever a broken file leads it to
                raise ClusterError(f"cannot use {self._source}: {_without_contents(error)}") from None
            finally:
                logging.getLogger().removeHandler(logged)
                shutil.rmtree(self._key_folder, ignore_errors=True)
        if logged.buffer:
            said = " ".join(logged.buffer[0].getMessage().removeprefix("exec: ").split())[:1000]
            raise ClusterError(f"the credential plugin of {self._source} failed: {said}")


def kubeconfig_files(named: Any) -> list[str]:
    """The paths in a value such as KUBECONFIG's."""
    if not isinstance(named, str | os.PathLike) or any(mark in str(named) for mark in ("\n", "{", ": ")):
        raise ClusterError("kubeconfig must be a path or a mapping; pass a kubeconfig's text through from_yaml")
    return [os.path.expanduser(path) for path in str(named).split(os.pathsep) if path]


def _option(name: str, given: Mapping[str, Any]) -> Any:
    if name == "proxy_headers":
        variables = {key: os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{key.upper()}") for key in PROXY_HEADERS}
        return given.get(name) or variables
    values = (
        given.get(name),
        *(os.environ.get(f"K8S_AUTH_{each.upper()}") for each in (name, ALIASES.get(name, name))),
    )
    return next((value for value in values if value not in (None, "")), None)


def _is_true(value: Any) -> bool:
    return str(value).lower() not in ("false", "no", "off", "0")


def _without_contents(error: Exception) -> str:
    if isinstance(error, yaml.YAMLError):
        mark = getattr(error, "problem_mark", None)
        return f"line {mark.line + 1} is not valid YAML" if mark else "it is not valid YAML"
    if isinstance(error, kubeconfigs.ConfigException | OSError):
        # The package names an entry by printing it whole, token and all.
        return " ".join(str(error).partition("{")[0].split()).rstrip("/")[:300]
    if isinstance(error, KeyError):
        return f"it lacks the key {error}"
    return f"it does not have the form of a kubeconfig ({type(error).__name__})"
