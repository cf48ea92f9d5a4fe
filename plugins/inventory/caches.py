"""The inventory plugin shellac.varnish.caches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

from ..plugin_utils._shellac.ansible.requirements import require_cluster_packages
from ..plugin_utils._shellac.contracts.errors import ClusterError

if TYPE_CHECKING:
    from ..plugin_utils._shellac.cluster.operations.running import RunningCache

DOCUMENTATION = r"""
name: caches
short_description: Varnish caches on Kubernetes, and their pods
version_added: 0.1.0
author: The Shellac project
description:
  - Reads a file whose name ends in C(shellac.yml) or C(shellac.yaml). The variables C(K8S_AUTH_*) apply.
  - Each cache is a host C(NAME.NAMESPACE) in the group C(shellac_caches), with C(shellac_name), C(shellac_namespace),
    C(shellac_kind), C(shellac_managed_by) and C(shellac_replicas).
  - Each pod is a host C(POD.NAME.NAMESPACE) in C(shellac_pods) and in C(shellac_pods_NAMESPACE_NAME), with C(_) for
    C(-). It has its cache's variables, and C(shellac_pod), C(shellac_pod_ip), C(shellac_node) and C(shellac_ready).
  - Tasks for these hosts run on the controller.
extends_documentation_fragment:
  - ansible.builtin.constructed
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [shellac.varnish.caches]
  namespaces:
    description: Where to look. Without them, in every namespace.
    type: list
    elements: str
    default: []
  kubeconfig:
    description: A kubeconfig file, instead of E(KUBECONFIG). Hosts get it as C(shellac_kubeconfig).
    type: path
  context:
    description: A context other than the current one. Hosts get it as C(shellac_context).
    type: str
"""

EXAMPLES = r"""
# production.shellac.yml
plugin: shellac.varnish.caches
context: production
namespaces: [shop, news]
keyed_groups:
  - key: shellac_managed_by
    prefix: run_by
"""


class InventoryModule(BaseInventoryPlugin, Constructable):
    NAME = "shellac.varnish.caches"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("shellac.yml", "shellac.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        # Only now, because ansible-doc imports this file wherever the collection is installed.
        require_cluster_packages()
        from ..plugin_utils._shellac.cluster.connection import connect
        from ..plugin_utils._shellac.cluster.operations.running import list_caches

        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        access = {name: value for name in ("kubeconfig", "context") if (value := self.get_option(name))}
        for group in ("shellac_caches", "shellac_pods"):
            self.inventory.add_group(group)
        try:
            with connect(**access) as api:
                for namespace in self.get_option("namespaces") or [None]:
                    for found in list_caches(api, namespace):
                        self._add_cache(found, access)
        except ClusterError as error:
            raise AnsibleParserError(str(error)) from None

    def _add_cache(self, cache: RunningCache, access: dict[str, str]) -> None:
        shared = {"name": cache.name, "namespace": cache.namespace, "kind": cache.kind, **access}
        shared |= {"managed_by": cache.managed_by, "replicas": cache.stateful_set["spec"]["replicas"]}
        self._add_host(f"{cache.name}.{cache.namespace}", "shellac_caches", shared)
        group = self.inventory.add_group(f"shellac_pods_{cache.namespace}_{cache.name}".replace("-", "_"))
        self.inventory.add_child("shellac_pods", group)
        for pod in cache.pods():
            own = {"pod": pod.name, "ready": pod.ready}
            own |= {"pod_ip": pod.body["status"].get("podIP", ""), "node": pod.body["spec"].get("nodeName", "")}
            self._add_host(f"{pod.name}.{cache.name}.{cache.namespace}", group, shared | own)

    def _add_host(self, host: str, group: str, facts: dict[str, Any]) -> None:
        self.inventory.add_host(host, group)
        variables = {f"shellac_{name}": value for name, value in facts.items()} | {"ansible_connection": "local"}
        for name, value in variables.items():
            self.inventory.set_variable(host, name, value)
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)
