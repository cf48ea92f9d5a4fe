"""The body of the module shellac.varnish.website."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.operator_run import OperatorRun
from ..plugin_utils._shellac.spec.documents import read_manifests
from ..plugin_utils._shellac.website.objects import Settings
from ..plugin_utils._shellac.website.reconcile import reconcile


class ActionModule(ClusterAction):
    ARGUMENTS: ClassVar = {
        "manifest": {"type": "path", "required": True},
        "operator_run": {"type": "path", "required": True},
        "nginx_image": {"type": "str", "default": "nginx:stable"},
        "ingress_host": {"type": "str", "default": ""},
        "ingress_class": {"type": "str", "default": ""},
    }

    _supports_check_mode = False

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run = OperatorRun.load(arguments["operator_run"])
        settings = Settings(arguments["nginx_image"], arguments["ingress_host"], arguments["ingress_class"])
        with self.connect(arguments) as api:
            changed = [reconcile(api, each.data, settings, run) for each in read_manifests([arguments["manifest"]])]
        return {"changed": any(changed)}
