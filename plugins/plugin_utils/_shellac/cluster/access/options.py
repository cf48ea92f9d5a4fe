"""The options that choose a cluster and a user. They and their variables are kubernetes.core's."""

import os
from collections.abc import Mapping
from typing import Any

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


def option(name: str, given: Mapping[str, Any]) -> Any:
    if name == "proxy_headers":
        variables = {key: os.environ.get(f"K8S_AUTH_PROXY_HEADERS_{key.upper()}") for key in PROXY_HEADERS}
        return given.get(name) or variables
    values = (
        given.get(name),
        *(os.environ.get(f"K8S_AUTH_{each.upper()}") for each in (name, ALIASES.get(name, name))),
    )
    return next((value for value in values if value not in (None, "")), None)


def is_true(value: Any) -> bool:
    return str(value).lower() not in ("false", "no", "off", "0")
