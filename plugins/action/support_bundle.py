"""The body of the module shellac.varnish.support_bundle."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.bundle import collect_bundle
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        return collect_bundle(cache, arguments["dest"], check_mode)
