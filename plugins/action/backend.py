"""The body of the module shellac.varnish.backend."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.backends import set_backend
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        out = arguments["state"] == "out"
        return set_backend(cache, arguments["backend"], out=out, force=arguments["force"], check_mode=check_mode)
