"""The body of the module shellac.varnish.operator_result."""

from dataclasses import fields
from typing import Any

from ..plugin_utils._shellac.ansible.action import ClusterAction
from ..plugin_utils._shellac.cluster.applier import key_of, retrying_conflicts
from ..plugin_utils._shellac.cluster.connection import Body, Cluster
from ..plugin_utils._shellac.cluster.operator_run import FencedError, OperatorRun
from ..plugin_utils._shellac.contracts.errors import ClusterError, refusal
from ..plugin_utils._shellac.contracts.run_result import RunResult


class ActionModule(ClusterAction):
    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not arguments["operator_run"] or self._task.check_mode:
            return {"skipped": True, "msg": "there is no operator to report to"}
        resource, run = arguments["resource"], OperatorRun.load(arguments["operator_run"])
        metadata = resource.get("metadata")
        if not (
            isinstance(metadata, dict) and {"uid", "name"} <= metadata.keys() and {"apiVersion", "kind"} <= {*resource}
        ):
            raise refusal("must be the content of one of the files in the folder `manifest`", "resource")
        try:
            if arguments["state"] == "begun":
                run.check_fence()
                run.begin(resource)
                return {"changed": False}
            if arguments["status"] is not None:
                with self.connect(arguments) as api:
                    retrying_conflicts(lambda: _write_status(api, run, resource, arguments["status"]))
            run.report(resource, **{field.name: arguments[field.name] for field in fields(RunResult)})
        except FencedError as error:
            raise ClusterError(str(error)) from None
        except ValueError as error:
            raise refusal(str(error)) from None
        return {"changed": False}


def _write_status(api: Cluster, run: OperatorRun, resource: Body, status: Body) -> None:
    """Only for the generation that it was worked out for. A newer one gets a run of its own."""
    live = api.get(*key_of(resource))
    if live and all(live["metadata"][key] == resource["metadata"].get(key) for key in ("uid", "generation")):
        status = {**status, "observedGeneration": live["metadata"]["generation"]}
        if not status.items() <= live.get("status", {}).items():
            run.check_fence()
            api.patch(live, {"status": status}, "status")
