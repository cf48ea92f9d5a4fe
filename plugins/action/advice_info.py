"""The body of the module shellac.varnish.advice_info."""

from typing import Any

from ..plugin_utils._shellac.ansible.operation import OperationAction
from ..plugin_utils._shellac.cluster.operations.advising import watch_and_advise
from ..plugin_utils._shellac.cluster.operations.running import Outcome, RunningCache
from ..plugin_utils._shellac.contracts.errors import refusal
from ..plugin_utils._shellac.spec.schema import units


class ActionModule(OperationAction):
    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        try:
            seconds = units.seconds(arguments["duration"])
        except ValueError as error:
            raise refusal(str(error), "duration") from None
        report = watch_and_advise(cache, seconds, self._display.v)
        causes = "; ".join(f"{each['title']} ({each['share']:.0%})" for each in report["findings"])
        return Outcome(
            f"The origin's time went to: {causes}." if causes else "There is nothing to advise.", facts=report
        )
