"""The body of the module shellac.varnish.operator."""

import os
from typing import Any

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.differences import differences
from ..plugin_utils._shellac.cluster.installer import Installer
from ..plugin_utils._shellac.contracts.errors import refusal


class ActionModule(ClusterAction):
    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        namespace = arguments["namespace"] or "shellac-system"
        wait_seconds = arguments["wait_timeout"] if arguments["wait"] else None
        with self.connect(arguments) as api:
            installer = Installer(api, namespace, bool(self._task.check_mode), wait_seconds)
            if arguments["state"] == "absent":
                changes = installer.uninstall()
            else:
                changes = installer.install(_values(arguments), arguments["replace_crds"])
        result = {"changed": bool(changes), "changes": [str(change) for change in changes]}
        return result | ({"diff": differences(changes)} if self._task.diff else {})


def _values(arguments: dict[str, Any]) -> dict[str, Any]:
    values = dict(arguments["chart_values"])
    values["image"] = arguments["image"] or values.get("image") or os.environ.get("SHELLAC_IMAGE")
    if not values["image"]:
        cause = "is not set: build one with `make image`, and name it in shellac_operator_image or in SHELLAC_IMAGE"
        raise refusal(cause, "image")
    values.setdefault("varnishImage", os.environ.get("SHELLAC_VARNISH_IMAGE", ""))
    if isinstance(website := values.get("website", {}), dict):
        values["website"] = {"nginxImage": os.environ.get("SHELLAC_NGINX_IMAGE", ""), **website}
    return values
