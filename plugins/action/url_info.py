"""The body of the module shellac.varnish.url_info."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.lookup import explain_url
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        found = explain_url(cache, arguments["url"], arguments["headers"], arguments["ask_origin"])
        return Outcome(" ".join([found["summary"], *found["reasons"]]), facts=found)
