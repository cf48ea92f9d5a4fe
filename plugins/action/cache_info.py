"""The body of the module shellac.varnish.cache_info."""

from typing import Any

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.operations.inspection import inspect_caches


class ActionModule(ClusterAction):
    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        with self.connect(arguments) as api:
            return {"changed": False, "caches": inspect_caches(api, arguments["name"], arguments["all_namespaces"])}
