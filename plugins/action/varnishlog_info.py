"""The body of the module shellac.varnish.varnishlog_info."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache
from ..plugin_utils._shellac.cluster.operations.varnishlog import follow
from ..plugin_utils._shellac.contracts.errors import refusal


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        if arguments["seconds"] <= 0 or arguments["limit"] <= 0:
            raise refusal("seconds and limit must be above zero, or the task would not end")
        bounds = {key: arguments[key] for key in ("query", "recent", "seconds", "limit")}
        requests = list(follow(cache, tags=arguments["records"], progress=self._display.warning, **bounds))
        return Outcome(f"{len(requests)} requests on {cache} matched.", facts={"requests": requests})
