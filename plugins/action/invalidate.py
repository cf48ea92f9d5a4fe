"""The body of the module shellac.varnish.invalidate."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._shellac.ansible.operation import CACHE, TEXTS, OperationAction
from ..plugin_utils._shellac.cluster.operations.invalidation import invalidate
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    ARGUMENTS: ClassVar = CACHE | {
        "urls": TEXTS,
        "sources": TEXTS,
        "tags": TEXTS,
        "bans": TEXTS,
        "all": {"type": "bool", "default": False},
        "soft": {"type": "bool", "default": False},
    }

    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        return invalidate(
            cache,
            urls=self.urls(arguments),
            tags=self.texts(arguments, "tags"),
            bans=self.texts(arguments, "bans"),
            everything=arguments["all"],
            soft=arguments["soft"],
            check_mode=check_mode,
        )
