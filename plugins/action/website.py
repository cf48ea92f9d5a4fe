"""The body of the module shellac.varnish.website."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.operator_run import OperatorRun
from ..plugin_utils._shellac.spec.documents import read_manifests
from ..plugin_utils._shellac.website.objects import DEFAULT_NGINX_IMAGE, Hosting
from ..plugin_utils._shellac.website.reconcile import reconcile


class ActionModule(ClusterAction):
    ARGUMENTS: ClassVar = {
        "manifest": {"type": "path", "required": True},
        "operator_run": {"type": "path", "required": True},
        "nginx_image": {"type": "str", "default": DEFAULT_NGINX_IMAGE},
        "ingress_host": {"type": "str", "default": ""},
        "ingress_class": {"type": "str", "default": ""},
        "platform_assigns_ids": {"type": "bool", "default": False},
    }

    _supports_check_mode = False

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        run = OperatorRun.load(arguments["operator_run"])
        options = ("nginx_image", "ingress_host", "ingress_class", "platform_assigns_ids")
        hosting = Hosting(*(arguments[name] for name in options))
        with self.connect(arguments) as api:
            changed = [reconcile(api, each.data, hosting, run) for each in read_manifests([arguments["manifest"]])]
        return {"changed": any(changed)}
