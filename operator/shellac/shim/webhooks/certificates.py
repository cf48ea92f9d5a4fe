"""The webhooks' certificate, which every replica follows in one Secret.

With cert-manager the Secret is only read. Otherwise whichever replica finds it missing or two thirds spent writes a
new self-signed one, and puts it in the webhook configurations beside the last, so that the API server trusts both
while the replicas change over. The Secret is read through the API and not mounted: the operator starts without it,
and a renewal arrives at once.
"""

import asyncio
import base64
import contextlib
import ipaddress
import logging
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ...kube.client import ApiError, Body, Client
from ..kinds import ObjectType

log = logging.getLogger(__name__)

_SECRETS = ObjectType("v1", "Secret", "secrets")
_CONFIGURATIONS = [
    ObjectType("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", f"{kind.lower()}webhookconfigurations")
    for kind in ("Mutating", "Validating")
]
_LIFETIME = timedelta(days=365)
_CHECK_SECONDS = 5


class Certificates:
    def __init__(self, client: Client, namespace: str, name: str, self_signed_for: str, folder: Path) -> None:
        """`name` is that of the Secret and of both webhook configurations."""
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.loaded = ""
        self._client, self._namespace, self._name = client, namespace, name
        self._host, self._folder = self_signed_for, folder

    async def follow_forever(self) -> None:
        while True:
            try:
                await self._check()
            except (ApiError, ssl.SSLError, ValueError) as error:
                if not (isinstance(error, ApiError) and error.status == 409):
                    log.warning("cannot use the Secret %s/%s: %s", self._namespace, self._name, error)
            await asyncio.sleep(_CHECK_SECONDS if self.loaded else 0.5)

    async def _check(self) -> None:
        secret = await self._client.find(_SECRETS.path(self._namespace, self._name))
        if self._host:
            if secret is None or not _is_fit(secret, self._host):
                secret = await self._issue(secret)
            await self._publish(secret["data"].get("ca.crt") or secret["data"]["tls.crt"])
        if secret and secret.get("data", {}).get("tls.crt", "") not in ("", self.loaded):
            with tempfile.NamedTemporaryFile(dir=self._folder) as pem:
                pem.write(_field(secret, "tls.crt") + b"\n" + _field(secret, "tls.key"))
                pem.flush()
                # A failed load would leave the live context with half of a pair.
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(pem.name)
                self.context.load_cert_chain(pem.name)
            self.loaded = secret["data"]["tls.crt"]
            log.info("loaded the webhooks' certificate")

    async def _issue(self, old: Body | None) -> Body:
        certificate, key = self_signed(self._host, datetime.now(UTC) - timedelta(hours=1), _LIFETIME)
        trusted = certificate
        with contextlib.suppress(ValueError):
            trusted += _certificate(old or {}).public_bytes(serialization.Encoding.PEM)
        files = {"tls.crt": certificate, "tls.key": key, "ca.crt": trusted}
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        if old:
            return await self._client.request("PUT", _SECRETS.path(self._namespace, self._name), {**old, "data": data})
        secret = {"metadata": {"name": self._name}, "type": "kubernetes.io/tls", "data": data}
        return await self._client.request("POST", _SECRETS.path(self._namespace), secret)

    async def _publish(self, bundle: str) -> None:
        for each in _CONFIGURATIONS:
            path = each.path(name=self._name)
            configuration = await self._client.find(path) or {}
            clients = [hook["clientConfig"] for hook in configuration.get("webhooks", [])]
            if any(client.get("caBundle") != bundle for client in clients):
                for client in clients:
                    client["caBundle"] = bundle
                await self._client.request("PUT", path, configuration)


def self_signed(host: str, start: datetime, lifetime: timedelta) -> tuple[bytes, bytes]:
    """A certificate and its key, as PEM."""
    key = ec.generate_private_key(ec.SECP256R1())
    serial = x509.random_serial_number()
    # Two certificates in one bundle need two names, or OpenSSL tries only the first.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"shellac-webhook-{serial:x}")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial, start, start + lifetime)
        .add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _is_fit(secret: Body, host: str) -> bool:
    try:
        certificate = _certificate(secret)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (ValueError, x509.ExtensionNotFound):
        return False
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return _alternative_name(host) in names and datetime.now(UTC) < start + (end - start) * 2 / 3


def _certificate(secret: Body) -> x509.Certificate:
    return x509.load_pem_x509_certificate(_field(secret, "tls.crt"))


def _field(secret: Body, name: str) -> bytes:
    return base64.b64decode((secret.get("data") or {}).get(name, ""))
