"""The body of the module shellac.varnish.warm."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache
from ..plugin_utils._shellac.cluster.operations.warming import warm


class ActionModule(OperationAction):
    OUTLIVES_ITS_HOST = True

    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        urls = self.urls(arguments)
        if not urls and self.has_empty_list(arguments, "urls", "sources"):
            facts = {"total": 0, "statuses": {}, "failures": []}
            return Outcome(f"Nothing to warm on {cache}.", facts=facts, persistence="Nothing was changed.")
        return warm(
            cache,
            urls,
            site=arguments["site"],
            headers=arguments["headers"],
            rate=arguments["rate"],
            check_mode=check_mode,
            progress=self._display.display,
        )
