"""The body of the module shellac.varnish.maintenance."""

from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils._shellac.ansible.operation import CACHE, OperationAction
from ..plugin_utils._shellac.cluster.operations.maintenance import set_maintenance
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache


class ActionModule(OperationAction):
    # YAML reads a bare `on` as a boolean, and Ansible reads the text "on" as one too.
    ARGUMENTS: ClassVar = CACHE | {"state": {"type": "bool", "required": True, "aliases": ["enabled"]}}

    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        return set_maintenance(cache, on=arguments["state"], check_mode=check_mode)
