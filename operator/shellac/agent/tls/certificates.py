"""The certificates that a spec names, read from their Secrets and checked before HAProxy gets them."""

import base64
import functools
import os
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from _shellac.contracts import tls
from _shellac.vcl import VCLError

from ..kube.sources import Sources


@dataclass(frozen=True)
class Certificates:
    own: str = field(default="", repr=False)  # the chain and its key
    authorities: Mapping[str, str] = field(default_factory=dict)  # by the name that tls.authorities gives


def read_certificates(spec: Mapping[str, Any], sources: Sources) -> Certificates:
    """Raises VCLError, but only after every Secret has been asked for."""
    secrets = {name: sources.named("secrets", name) for name in tls.secret_names(spec)}

    def read(path: str, name: str, *keys: str) -> str:
        if (secret := secrets[name]) is None:
            raise VCLError(path, 0, f"the Secret {name} does not exist, or this cache may not read it")
        if missing := [key for key in keys if not (secret.get("data") or {}).get(key)]:
            raise VCLError(path, 0, f"the Secret {name} has no {' and no '.join(missing)}")
        texts = (base64.b64decode(secret["data"][key]).decode("ascii", "ignore") for key in keys)
        pem = "".join(f"{text.strip()}\n" for text in texts)
        if cause := _flaw(pem, has_key="tls.key" in keys):
            raise VCLError(path, 0, f"the Secret {name} cannot be used: {cause}")
        return pem

    own = read("spec.tls.secretName", spec["tls"]["secretName"], "tls.crt", "tls.key") if tls.serves_tls(spec) else ""
    authorities = {}
    for index, backend in enumerate(spec["backends"]):
        if tls.is_tls_backend(backend):
            path, secret = f"spec.backends[{index}].tls.caSecretRef", backend["tls"].get("caSecretRef")
            authorities[tls.authorities(backend)] = read(path, secret["name"], "ca.crt") if secret else _public(path)
    if tls.uses_tls(spec) and not os.path.isdir(tls.FOLDER):
        raise VCLError("spec.tls", 0, "this pod has no HAProxy container, so it runs TLS only once it is replaced")
    return Certificates(own, authorities)


@functools.cache
def _public(path: str) -> str:
    if not (bundle := ssl.get_default_verify_paths().cafile):
        raise VCLError(path, 0, "is required, since the agent's image has no public authorities")
    return Path(bundle).read_text(errors="ignore")


@functools.lru_cache(maxsize=16)
def _flaw(pem: str, has_key: bool) -> str:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        if has_key:
            with open(os.memfd_create("certificate"), "w") as file:  # The key must not touch a disk.
                print(pem, file=file, flush=True)
                context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password="")
        else:
            context.load_verify_locations(cadata=pem)
    except ssl.SSLError as error:
        if getattr(error, "reason", None) == "KEY_VALUES_MISMATCH":
            return "tls.key is not the key of tls.crt"
        return "it holds no certificate and unencrypted key in PEM" if has_key else "it holds no certificate in PEM"
    return ""
