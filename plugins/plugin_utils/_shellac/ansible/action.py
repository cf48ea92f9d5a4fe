"""The base of action plugins that talk to a cluster. They run on the controller and start no module process."""

from __future__ import annotations

import os
from typing import Any, ClassVar

from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..cluster.access import OPTIONS
from ..cluster.connection import Api, connect
from ..contracts.errors import ClusterError, InputError, Problem

# Documented in the fragment shellac.varnish.connection.
_CONNECTION_ARGUMENTS: dict[str, dict[str, Any]] = {
    **{name: {"type": "path"} for name in ("kubeconfig", "ca_cert", "client_cert", "client_key")},
    **{name: {"type": "str"} for name in ("context", "host", "proxy", "namespace")},
    "api_key": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool"},
}


class ClusterAction(ActionBase):
    """A subclass gives its own options in ARGUMENTS, and its work in `perform`."""

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {}

    _requires_connection = False
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = dict(super().run(tmp, task_vars))
        _, arguments = self.validate_argument_spec(_CONNECTION_ARGUMENTS | self.ARGUMENTS)
        try:
            return result | self.perform(arguments)
        except (InputError, ClusterError) as error:
            return result | {"failed": True, "msg": str(error)}

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def find_file(self, path: str, option: str) -> str:
        """Relative to where the command ran, or else to the playbook or role, as for any file."""
        if path == "-":
            raise InputError([Problem(option, "a playbook cannot read standard input; give a file")])
        if os.path.exists(os.path.expanduser(path)):
            return path
        try:
            return str(self._find_needle("files", path))
        except AnsibleError:
            hint = """; write a path with spaces in JSON, as in -e '{"manifest": "my cache.yaml"}'"""
            raise InputError([Problem("", "no such file or folder" + hint * ("." not in path[-6:]), path)]) from None

    @staticmethod
    def connect(arguments: dict[str, Any]) -> Api:
        """`namespace` of the result is the option of that name, or else the context's."""
        api = connect(**{name: arguments.get(name) for name in OPTIONS})
        api.namespace = arguments["namespace"] or api.namespace
        return api
