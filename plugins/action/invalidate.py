"""The body of the module shellac.varnish.invalidate."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.invalidation import invalidate
from ..plugin_utils._shellac.cluster.operations.pipeline import PipelineAccess, find_for_invalidation
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    OUTLIVES_ITS_HOST = True
    find = staticmethod(find_for_invalidation)

    def operate(self, cache: RunningCache | PipelineAccess, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        urls, tags, bans = self.urls(arguments), self.texts(arguments, "tags"), self.texts(arguments, "bans")
        prefixes, backends = self.texts(arguments, "prefixes"), self.texts(arguments, "backends")
        was_asked = arguments["sources"] or self.has_empty_list(
            arguments, "urls", "sources", "prefixes", "tags", "backends", "bans"
        )
        if was_asked and not (urls or prefixes or tags or backends or bans or arguments["all"]):
            return Outcome(
                f"Nothing to invalidate on {cache}.",
                facts={"pods": [], "notes": [], "removed": 0},
                persistence="Nothing was changed.",
            )
        return invalidate(
            cache,
            urls=urls,
            all_queries=arguments["all_queries"],
            prefixes=prefixes,
            tags=tags,
            bans=bans,
            backends=backends,
            everything=arguments["all"],
            soft=arguments["soft"],
            wait=arguments["wait_timeout"] if arguments["wait"] else 0,
            check_mode=check_mode,
        )
