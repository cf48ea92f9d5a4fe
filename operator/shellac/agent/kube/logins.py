"""The users and passwords of the rules' basicAuth, read from their Secrets."""

import base64
from collections.abc import Mapping
from typing import Any

from _shellac.contracts.names import login_secrets
from _shellac.vcl import VCLError

from .sources import Sources


def read_logins(spec: Mapping[str, Any], sources: Sources) -> dict[str, str]:
    """By Secret, as a browser sends them. Raises VCLError, but only after every Secret has been asked for."""
    fields, logins = login_secrets(spec), {}
    for name, secret in {name: sources.named("secrets", name) for name in fields}.items():
        if secret is None:
            raise VCLError(fields[name], 0, f"the Secret {name} does not exist, or this cache may not read it")
        data = secret.get("data") or {}
        # `echo` and editors leave a line break, which nobody can type into a browser's prompt.
        user, password = (base64.b64decode(data.get(key, "")).rstrip(b"\r\n") for key in ("username", "password"))
        if not (user and password) or b":" in user:
            raise VCLError(fields[name], 0, f"the Secret {name} needs a username with no colon, and a password")
        logins[name] = base64.b64encode(user + b":" + password).decode()
    return logins
