"""A connection to the API server, in plain dictionaries.

The models and the discovery of the `kubernetes` package are not used: they would cost more than all the rest of a
reconcile. Every failure becomes a ClusterError of one line.
"""

from __future__ import annotations

import importlib.util
import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

import urllib3
import websocket

from ..contracts import errors
from ..contracts.names import MANAGER
from .access.server import Access

Body = dict[str, Any]

MAX_CONNECTIONS = 8
_CONNECT_SECONDS = 5
_TIMEOUT = urllib3.Timeout(connect=_CONNECT_SECONDS, read=30)
_RETRY = urllib3.Retry(
    connect=0, read=1, status=4, other=0, status_forcelist=[429], allowed_methods=None, raise_on_status=False
)
# A load balancer answers like this for a moment while an API server restarts.
_RETRY_READING = _RETRY.new(status_forcelist=[429, 502, 503, 504], backoff_factor=0.1)
_UNKNOWN_PATH = "404 page not found"  # the API server's whole answer about an API group that it lacks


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


class Cluster:
    """The API server of one Kubernetes cluster. Safe to share between threads."""

    def __init__(self, access: Access) -> None:
        self.namespace = access.namespace  # the context's
        self.in_cluster = access.in_cluster
        self._access = access
        self._pool = _pool(access)

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.clear()

    def send(self, method: str, target: str, body: Any, headers: Mapping[str, str]) -> tuple[int, str]:
        """The status and the text, whatever they are."""
        host, own = self._access.host, {"Content-Type": "application/json", "User-Agent": MANAGER}
        try:
            response = self._pool.request(
                method,
                host + target,
                body=None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                headers=urllib3.HTTPHeaderDict([*{**own, **headers}.items(), *self._access.headers()]),
                timeout=_TIMEOUT,
                retries=_RETRY_READING if method == "GET" else _RETRY,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise errors.ClusterError(f"cannot reach the cluster at {host}: {_root_cause(error)}") from None
        return response.status, response.data.decode(errors="replace")

    def request(self, method: str, path: str, body: Any = None, content: str = "json", **query: Any) -> Any:
        """The decoded answer: text for a pod's log, and else data."""
        host = self._access.host
        parameters = urlencode({key: value for key, value in query.items() if value is not None})
        target = f"{path}?{parameters}".rstrip("?")
        status, text = self.send(method, target, body, {"Content-Type": f"application/{content}"})
        if status < 300 and path.split("/")[-3::2] == ["pods", "log"]:
            return text
        answer = _mapping_in(text)
        if status < 300 and answer:
            return answer
        if status == 401:
            raise errors.ClusterError(f"the cluster at {host} does not accept these credentials", 401)
        if answer.get("kind") == "Status" and answer.get("message"):
            raise errors.ClusterError(" ".join(str(answer["message"]).split())[:1500], status)
        said = " ".join(text.split())[:200]
        # Only the API server can say that an object is absent. A proxy's 404 must not pass for that.
        known_status = 0 if status < 300 or (status == 404 and said != _UNKNOWN_PATH) else status
        cause = f"the cluster at {host}, or a proxy before it, answers {method} {path} with {status}"
        raise errors.ClusterError(f"{cause}: {said}" if said else f"{cause} and no text", known_status)

    def stream(self, path: str, query: Sequence[tuple[str, Any]]) -> websocket.WebSocket:
        """A port-forward or an exec. Each frame starts with the number of its channel."""
        access = self._access
        socket = websocket.WebSocket(sslopt={"context": access.tls, "server_hostname": access.server_name})
        socket.connect(
            f"ws{access.host.removeprefix('http')}{path}?{urlencode(query)}",
            header=[f"{name}: {value}" for name, value in access.headers()],
            subprotocols=["v4.channel.k8s.io"],
            timeout=_TIMEOUT.read_timeout,
            redirect_limit=0,
            **_stream_proxy(access),
        )
        return socket

    def get(self, api_version: str, kind: str, namespace: str | None, name: str) -> Body | None:
        return self._unless_absent("GET", path_of(api_version, kind, namespace, name))

    def list(self, api_version: str, kind: str, namespace: str | None, selector: str | None = None) -> list[Body]:
        found = self._unless_absent("GET", path_of(api_version, kind, namespace), labelSelector=selector) or {}
        return [{"apiVersion": api_version, "kind": kind, **item} for item in found.get("items") or []]

    def apply(self, body: Mapping[str, Any], dry_run: bool = False, manager: str = MANAGER) -> Body:
        query = {"fieldManager": manager, "force": "true", "dryRun": "All" if dry_run else None}
        return dict(self.request("PATCH", path_to(body), body, "apply-patch+yaml", **query))

    def patch(self, live: Mapping[str, Any], change: Mapping[str, Any], subresource: str = "") -> Body:
        """A merge patch that fails with 409 if the object has changed or gone since it was read."""
        guard = {**change.get("metadata", {}), "resourceVersion": live["metadata"]["resourceVersion"]}
        path, body = f"{path_to(live)}/{subresource}".rstrip("/"), {**change, "metadata": guard}
        patched = self._unless_absent("PATCH", path, body=body, content="merge-patch+json", fieldManager=MANAGER)
        if not patched:
            raise errors.ClusterError(f"{live['kind']} {live['metadata']['name']} has been deleted", 409)
        return patched

    def delete(self, live: Mapping[str, Any], propagation: str = "Background") -> None:
        """It fails with 409 if the object has changed since it was read."""
        read = {key: live["metadata"][key] for key in ("uid", "resourceVersion")}
        options = {"propagationPolicy": propagation, "preconditions": read}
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


def _mapping_in(text: str) -> Body:
    try:
        data = json.loads(text)
    except ValueError:
        return {}
    return data if isinstance(data, dict) else {}


def _pool(access: Access) -> urllib3.PoolManager:
    options: dict[str, Any] = {"maxsize": MAX_CONNECTIONS, "ssl_context": access.tls}
    if access.server_name:
        options["server_hostname"] = access.server_name
    if not access.proxy:
        return urllib3.PoolManager(**options)
    try:
        if access.proxy.startswith("socks"):
            _require_for_socks("socks", "PySocks")
            from urllib3.contrib.socks import SOCKSProxyManager

            return SOCKSProxyManager(access.proxy, **options)
        login = _proxy_login(access)
        headers = urllib3.make_headers(proxy_basic_auth=":".join(login) if login else None) | access.proxy_headers
        return urllib3.ProxyManager(access.proxy, proxy_headers=headers, **options)
    except ValueError:
        raise errors.ClusterError("the proxy must be a URL that starts with http://, https:// or socks5://") from None


def _stream_proxy(access: Access) -> dict[str, Any]:
    """websocket-client reads the environment's proxies unless it is given both a proxy and a list of exceptions."""
    if not access.proxy:
        return {"http_no_proxy": ["*"], "http_proxy_host": "none.invalid", "http_proxy_port": 1}
    url = urlsplit(access.proxy)
    is_socks = url.scheme.startswith("socks")
    if is_socks:
        _require_for_socks("python_socks", "python-socks")
    return {
        "proxy_type": url.scheme if is_socks else "http",
        "http_proxy_host": url.hostname,
        "http_proxy_port": url.port or (1080 if is_socks else 80),
        "http_proxy_auth": _proxy_login(access),
        "http_no_proxy": ["none.invalid"],
    }


def _proxy_login(access: Access) -> tuple[str, ...] | None:
    url = urlsplit(access.proxy or "")
    if url.username:
        return unquote(url.username), unquote(url.password or "")
    return tuple(access.proxy_login.split(":", 1)) if access.proxy_login else None


def _require_for_socks(module: str, package: str) -> None:
    if not importlib.util.find_spec(module):
        raise errors.ClusterError(f"a SOCKS proxy needs the Python package {package}; install PySocks and python-socks")


def connect(**given: Any) -> Cluster:
    """Takes the options of `Access`."""
    return Cluster(Access(**given))
