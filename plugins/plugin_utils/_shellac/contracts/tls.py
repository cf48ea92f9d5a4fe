"""What the pod's template, the VCL and the agent have to agree on about the HAProxy container."""

import base64
import ipaddress
import struct
from collections.abc import Mapping
from typing import Any

CONTAINER = "tls"
DEFAULT_IMAGE = "docker.io/library/haproxy:3.2"
FOLDER = "/run/shellac-tls"  # in memory, and not mounted where VCL runs, since it holds the private key
CONFIG_FILE = f"{FOLDER}/haproxy.cfg"
MASTER_SOCKET = f"{FOLDER}/master.sock"

# These ports are taken only in a pod that has the container.
HTTPS_PORT = 8443
TO_ORIGINS_PORT = 6088  # HAProxy's, on the loopback interface
FROM_CLIENTS_PORT = 6089  # varnishd's, likewise

PUBLIC_AUTHORITIES = "public"

_SIGNATURE_AND_COMMAND = b"\r\n\r\n\0\r\nQUIT\n\x21"
_TCP_OVER = {4: b"\x11", 6: b"\x21"}
_AUTHORITY, _UNIQUE_ID = 2, 5


def is_tls_backend(backend: Mapping[str, Any]) -> bool:
    return bool(backend.get("tls", {}).get("enabled"))


def uses_tls(spec: Mapping[str, Any]) -> bool:
    return serves_tls(spec) or any(map(is_tls_backend, spec["backends"]))


def serves_tls(spec: Mapping[str, Any]) -> bool:
    return "secretName" in spec.get("tls", {})


def secret_names(spec: Mapping[str, Any]) -> set[str]:
    references = (backend["tls"].get("caSecretRef") for backend in spec["backends"] if is_tls_backend(backend))
    return {each["name"] for each in references if each} | ({spec["tls"]["secretName"]} if serves_tls(spec) else set())


def authorities(backend: Mapping[str, Any]) -> str:
    """The name under which HAProxy knows the authorities that a backend trusts."""
    reference = backend["tls"].get("caSecretRef")
    return f"secret.{reference['name']}"[:120] if reference else PUBLIC_AUTHORITIES


def server_name(backend: Mapping[str, Any], dns_name: str) -> str:
    given = backend["tls"].get("serverName") or backend.get("hostHeader", "").partition(":")[0]
    return str(given or dns_name.removesuffix("."))


def preamble(address: str, port: int, name: str, trusted: str) -> str:
    """A PROXY v2 header, in base64, with which varnishd opens each connection to HAProxy.

    It names the endpoint, its server name and its authorities. So HAProxy needs no reload when endpoints change.
    """
    target = ipaddress.ip_address(address)
    body = target.packed * 2 + struct.pack("!HH", port, port)
    for kind, text in ((_AUTHORITY, name), (_UNIQUE_ID, trusted)):
        body += struct.pack("!BH", kind, len(text)) + text.encode()
    header = _SIGNATURE_AND_COMMAND + _TCP_OVER[target.version] + struct.pack("!H", len(body))
    return base64.b64encode(header + body).decode()
