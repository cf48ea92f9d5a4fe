"""The body of the module shellac.varnish.website."""

from typing import Any

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.differences import differences
from ..plugin_utils._shellac.cluster.operator_run import OperatorRun
from ..plugin_utils._shellac.contracts.errors import refusal
from ..plugin_utils._shellac.spec.documents import read_manifests
from ..plugin_utils._shellac.website.manifests import read_websites
from ..plugin_utils._shellac.website.objects import Hosting
from ..plugin_utils._shellac.website.reconcile import reconcile
from ..plugin_utils._shellac.website.standalone import StandaloneWebsites


class ActionModule(ClusterAction):
    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        options = ("nginx_image", "ingress_host", "ingress_class", "platform_assigns_ids")
        hosting, path = (
            Hosting(*(arguments[name] for name in options)),
            self.find_file(arguments["manifest"], "manifest"),
        )
        documents = read_manifests([path])
        with self.connect(arguments) as api:
            if arguments["operator_run"]:
                if self._task.check_mode:
                    raise refusal("the operator has no check mode", "operator_run")
                run = OperatorRun.load(arguments["operator_run"])
                changed = [reconcile(api, each.data, hosting, run) for each in documents]
                return {"changed": any(changed)}
            manifests = read_websites(documents, path, api.namespace)
            websites = StandaloneWebsites(api, hosting, bool(self._task.check_mode))
            websites.apply(manifests)
            if not self._task.check_mode:
                websites.wait(manifests, arguments["wait_timeout"])
        result = {"changed": bool(websites.changes), "changes": [str(change) for change in websites.changes]}
        result |= {"caches": websites.caches, "removed_caches": websites.removed_caches}
        return result | ({"diff": differences(websites.changes)} if self._task.diff else {})
