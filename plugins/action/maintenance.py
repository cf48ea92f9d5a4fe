"""The body of the module shellac.varnish.maintenance."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.maintenance import set_maintenance
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        # YAML reads a bare `on` as a boolean, and Ansible reads the text "on" as one too.
        return set_maintenance(cache, on=arguments["state"], check_mode=check_mode)
