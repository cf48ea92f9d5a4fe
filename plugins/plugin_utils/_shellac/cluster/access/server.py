"""The address, the TLS context, the proxy and the headers for an API server.

No message from here quotes a credential or a proxy's URL.
"""

import base64
import os
import ssl
import tempfile
from typing import Any
from urllib.parse import quote

import urllib3

from ...contracts.errors import ClusterError
from . import proxies
from .kubeconfig import Context, find_context
from .login import Login, Say, basic, to_standard_error
from .options import OPTIONS, is_true, option
from .trust import like_kubectl


class Access:
    """Takes OPTIONS. With none, uses KUBECONFIG or ~/.kube/config, and else the pod's service account."""

    def __init__(self, say: Say = to_standard_error, **given: Any) -> None:
        self._options = options = {name: option(name, given) for name in OPTIONS}
        self._context = context = Context()
        # A kubeconfig's credentials are for its own clusters, so a host alone gets none of them.
        if options["kubeconfig"] or options["context"] or not options["host"]:
            named = options["kubeconfig"] or os.environ.get("KUBECONFIG")
            self._context = context = find_context(named, options["context"])
        self.namespace, self.in_cluster = context.namespace, context.in_cluster
        host = str(options["host"] or context.cluster["server"]).rstrip("/")
        self.host = host if "://" in host else f"https://{host}"
        self._login = Login(context, say, is_true(options["persist_config"] or False))
        self.tls = self._tls()
        self.server_name: str | None = context.cluster.get("tls-server-name")
        self.proxy = self._proxy()
        self.proxy_headers = urllib3.make_headers(**options["proxy_headers"])
        self.proxy_login: str | None = options["proxy_headers"].get("proxy_basic_auth")

    def headers(self) -> list[tuple[str, str]]:
        """Who is asking. A token that has expired is renewed first."""
        options, user = self._options, self._context.user
        groups = options["impersonate_groups"] or user.get("as-groups") or []
        extras = (user.get("as-user-extra") or {}).items()
        pairs = [
            ("Authorization", self._authorization()),
            ("Impersonate-User", options["impersonate_user"] or user.get("as")),
            ("Impersonate-Uid", user.get("as-uid")),
            *(("Impersonate-Group", group) for group in (groups.split(",") if isinstance(groups, str) else groups)),
            *((f"Impersonate-Extra-{quote(key, safe='')}", value) for key, values in extras for value in values),
        ]
        headers = [(name, str(value).strip()) for name, value in pairs if value]
        for name, value in headers:
            if not value.isprintable():
                raise ClusterError(f"the credentials for the header {name} hold a line break or control character")
        return headers

    def _authorization(self) -> str:
        options = self._options
        if options["api_key"]:
            return f"Bearer {options['api_key']}"
        if options["username"] and options["password"]:
            return basic(options["username"], options["password"])
        return self._login.authorization() if self.host.startswith("https://") else ""

    def _tls(self) -> ssl.SSLContext:
        options, cluster = self._options, self._context.cluster
        tls, given = like_kubectl(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)), options["validate_certs"]
        if not (not cluster.get("insecure-skip-tls-verify") if given is None else is_true(given)):
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        elif authority := self._pem("ca_cert", cluster, "certificate-authority"):
            try:
                tls.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
            except (ssl.SSLError, ValueError):
                raise ClusterError(f"the certificate authority of {self._context.source} is not PEM") from None
        else:
            tls.load_default_certs()
        if chain := self._client_chain():
            with tempfile.NamedTemporaryFile(prefix="shellac-") as file:  # TLS reads a key only from a file.
                file.write(chain)
                file.flush()
                try:
                    tls.load_cert_chain(file.name, password="")
                except OSError as error:
                    cause = f"cannot use the client certificate of {self._context.source}, or its key"
                    raise ClusterError(f"{cause}: {error.strerror}") from None
        return tls

    def _client_chain(self) -> bytes:
        user = self._context.user
        if certificate := self._pem("client_cert", user, "client-certificate"):
            return certificate + b"\n" + self._pem("client_key", user, "client-key")
        issued = self._login.issued() if user.get("exec") and not self._options["api_key"] else {}
        return "\n".join(issued.get(key) or "" for key in ("clientCertificateData", "clientKeyData")).strip().encode()

    def _pem(self, name: str, entry: dict[str, Any], key: str) -> bytes:
        """From the file that an option names, or else from a kubeconfig's entry."""
        file = self._options[name] or ("" if entry.get(f"{key}-data") else entry.get(key))
        try:
            if not file:
                return base64.b64decode(entry.get(f"{key}-data") or "")
            with open(os.path.expanduser(file), "rb") as stream:
                return stream.read()
        except (OSError, ValueError) as error:
            what = f"the certificate {file}" if file and "\n" not in file else "an inline certificate"
            raise ClusterError(f"cannot use {what}: {getattr(error, 'strerror', 'it is not base64')}") from None

    def _proxy(self) -> str | None:
        proxy = self._options["proxy"] or self._context.cluster.get("proxy-url") or proxies.from_environment(self.host)
        if not proxy or proxies.is_excepted(self.host, self._options["no_proxy"] or ""):
            return None
        # As in kubectl, a SOCKS proxy resolves the API server's name.
        return str(proxy).replace("socks5://", "socks5h://", 1)
