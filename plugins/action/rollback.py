"""The body of the module shellac.varnish.rollback."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.rollback import roll_back
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        return roll_back(cache, arguments["to"], pause=arguments["pause"], check_mode=check_mode)
