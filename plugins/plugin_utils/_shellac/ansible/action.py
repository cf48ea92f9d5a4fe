"""The base of action plugins that talk to a cluster. They run on the controller and start no module process.

Ansible does three things for a module that it leaves undone for an action plugin, and each decides which cluster is
changed: it applies the task's `environment`, it runs on the task's host, and it finds and decrypts files.
"""

import contextlib
import importlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import yaml
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..contracts.errors import ClusterError, InputError, refusal
from . import hosts
from .lifetime import end_with_playbook
from .requirements import require_cluster_packages

require_cluster_packages()

from ..cluster.access.kubeconfig import DEFAULT_KUBECONFIG, kubeconfig_files  # noqa: E402
from ..cluster.access.options import ALIASES, OPTIONS, PROXY_HEADERS  # noqa: E402
from ..cluster.connection import Cluster, connect  # noqa: E402

# Documented in the fragment shellac.varnish.connection.
CONNECTION_ARGUMENTS: dict[str, dict[str, Any]] = {
    **{name: {"type": "str"} for name in ("namespace", "context", "host", "username", "impersonate_user")},
    **{name: {"type": "str"} for name in ("proxy", "no_proxy")},
    **{name: {"type": "str", "no_log": True} for name in ("api_key", "password")},
    **{name: {"type": "path", "aliases": [ALIASES[name]]} for name in ("ca_cert", "client_cert", "client_key")},
    "kubeconfig": {"type": "raw", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": [ALIASES["validate_certs"]]},
    "proxy_headers": {"type": "dict", "options": {name: {"no_log": True} for name in PROXY_HEADERS}},
    "persist_config": {"type": "bool"},
    "impersonate_groups": {"type": "list", "elements": "str"},
}
_COLLECTION = Path(__file__).resolve().parents[4]
_GROUP = "group/shellac.varnish.all"
# On another host, the rest of a task's environment, such as PATH or a proxy, is meant for that host.
_OWN_VARIABLES = ("K8S_AUTH_", "KUBECONFIG", "SHELLAC_")


class ClusterAction(ActionBase):
    """A subclass takes the options that the module of its name documents, and does its work in `perform`.

    While that runs, `os.environ` holds the task's `environment`.
    """

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {}
    # Whether the task may go ahead when its host cannot be asked about a kubeconfig of its own.
    OUTLIVES_ITS_HOST: ClassVar[bool] = False

    _requires_connection = False
    _supports_check_mode = True

    def __init_subclass__(cls) -> None:
        plugins, folder, name = cls.__module__.rsplit(".", 2)
        if folder == "action":
            text = importlib.import_module(f"{plugins}.modules.{name}").DOCUMENTATION
            options = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["options"]
            for option in options.values():
                del option["description"]
            cls.ARGUMENTS = cls.ARGUMENTS | options

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        end_with_playbook()
        result = dict(super().run(tmp, task_vars))
        self._task.args.update(self._omitted_defaults())
        _, arguments = self.validate_argument_spec(CONNECTION_ARGUMENTS | self.ARGUMENTS)
        environment = {name: str(value) for layer in self._task.environment or [] for name, value in layer.items()}
        if other_host := self._other_host(task_vars or {}):
            environment = {name: value for name, value in environment.items() if name.startswith(_OWN_VARIABLES)}
        try:
            with _added_to_environment(environment):
                if other_host:
                    self._check_host(other_host, arguments, environment)
                return result | self.perform(arguments)
        except (InputError, ClusterError) as error:
            return result | {"failed": True, "msg": str(error)}

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def find_file(self, path: str, option: str) -> str:
        """Relative to where the command ran, or else to the playbook or role, as for any file."""
        if path == "-":
            raise refusal("a playbook cannot read standard input; give a file", option)
        if os.path.exists(os.path.expanduser(path)):
            return path
        try:
            return str(self._find_needle("files", path))
        except AnsibleError:
            cause = "no such file or folder"
            if "." not in path[-6:]:
                cause += """; write a path with spaces in JSON, as in -e '{"manifest": "my cache.yaml"}'"""
            raise refusal(cause, file=path) from None

    def connect(self, arguments: dict[str, Any]) -> Cluster:
        """`namespace` of the result is the option of that name, or else the context's."""
        options = {name: arguments[name] for name in OPTIONS}
        with contextlib.ExitStack() as decrypted:
            if options["kubeconfig"] and not isinstance(options["kubeconfig"], Mapping):
                files = self._kubeconfig_files(options["kubeconfig"])
                for index, file in enumerate(files):
                    if os.path.isfile(file):
                        files[index] = self._loader.get_real_file(os.path.abspath(file), decrypt=True)
                        decrypted.callback(self._loader.cleanup_tmp_file, files[index])
                options["kubeconfig"] = os.pathsep.join(files)
            api = connect(say=self._display.display, **options)
        api.namespace = arguments["namespace"] or api.namespace
        return api

    def _kubeconfig_files(self, named: Any) -> list[str]:
        files = [os.path.expandvars(file) for file in kubeconfig_files(named)]
        for index, file in enumerate(files):
            with contextlib.suppress(InputError):  # as for kubectl, only one of several has to exist
                files[index] = self.find_file(file, "kubeconfig")
        return files

    def _omitted_defaults(self) -> dict[str, Any]:
        """`omit` erases a module default. In this collection's own roles and playbooks it only means "not given"."""
        if not self._task.module_defaults:
            return {}
        source = Path(self._task.get_path().rpartition(":")[0]).resolve()
        if not any(source.is_relative_to(_COLLECTION / folder) for folder in ("roles", "playbooks")):
            return {}
        by_target = {target: values for layer in self._task.module_defaults for target, values in layer.items()}
        defaults: dict[str, Any] = {}
        for target in (_GROUP, self._task.resolved_action):
            values = by_target.get(target, {})
            defaults |= self._templar.template(values) if isinstance(values, str) else values
        return dict(self._templar.template({key: defaults[key] for key in defaults.keys() - self._task.args.keys()}))

    def _other_host(self, task_vars: dict[str, Any]) -> str:
        """The name of the task's host, unless that is the controller."""
        name = self._task.delegate_to or task_vars.get("inventory_hostname", "")
        variables = task_vars.get("ansible_delegated_vars", {}).get(name, task_vars)
        address = self._templar.template({key: variables.get(key) for key in ("ansible_host", "ansible_port")})
        return "" if hosts.is_controller(self._connection.transport, name, address) else str(name)

    def _check_host(self, host: str, arguments: dict[str, Any], environment: dict[str, str]) -> None:
        if self._task.delegate_to:
            raise ClusterError(f"this task cannot be delegated to {host}. {hosts.ADVICE}")
        if isinstance(arguments["kubeconfig"], Mapping) or arguments["host"] or os.environ.get("K8S_AUTH_HOST"):
            return
        named = arguments["kubeconfig"] or environment.get("K8S_AUTH_KUBECONFIG") or environment.get("KUBECONFIG")
        inherited = os.environ.get("K8S_AUTH_KUBECONFIG") or os.environ.get("KUBECONFIG") or DEFAULT_KUBECONFIG
        own_files = self._kubeconfig_files(named or inherited)
        try:
            output = self._low_level_execute_command(hosts.digest_command(named))["stdout"]
        except AnsibleConnectionFailure:
            if self.OUTLIVES_ITS_HOST or arguments["kubeconfig"]:
                return
            raise ClusterError(f"{host} cannot be asked whether it has a kubeconfig. {hosts.ADVICE}") from None
        if hosts.has_another_kubeconfig(output, own_files):
            raise ClusterError(f"{host} has a kubeconfig that differs from the controller's. {hosts.ADVICE}")


@contextlib.contextmanager
def _added_to_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """A worker process runs one task for one host, but every item of its loop."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
