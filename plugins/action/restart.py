"""The body of the module shellac.varnish.restart."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.restart import restart
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        return restart(
            cache,
            arguments["pods"],
            force=arguments["force"],
            timeout=arguments["wait_timeout"],
            check_mode=check_mode,
            progress=self._display.display,
        )
