"""A playbook's side of one run of the operator.

The operator gives a playbook two variables, both paths. `manifest` is a folder with one JSON file for each waiting
resource. `operator_run` is a file that this module reads: which labels owned objects need, where results go, and
how long this replica may still write. Results are written one resource at a time, so that a run that hangs or dies
costs only the resources that it had not finished.

The fence: read an object, call `check_fence`, then write with the resourceVersion that was read. A successor
relabels every object before it works, so a write that was held up past the lease meets a conflict.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class FencedError(Exception):
    """This replica's lease has run out, and another replica may be at work on the resource."""


@dataclass(frozen=True)
class OperatorRun:
    """What the operator says about the run, and the way to answer."""

    labels: dict[str, str]
    results: str
    fence: str

    @classmethod
    def load(cls, path: str) -> OperatorRun:
        return cls(**json.loads(Path(path).read_text()))

    @staticmethod
    def dependency(kind: str, namespace: str, name: str, found: Mapping[str, Any] | None) -> dict[str, str]:
        """Describe an object that a run read but does not own. `found` is the object as read, or None if absent."""
        version = found["metadata"]["resourceVersion"] if found else ""
        return {"kind": kind, "namespace": namespace, "name": name, "resourceVersion": version}

    def check_fence(self) -> None:
        """Raise FencedError unless this replica's lease still holds."""
        if time.monotonic() >= float(Path(self.fence).read_text()):
            raise FencedError("this replica's lease has run out")

    def begin(self, resource: Mapping[str, Any]) -> None:
        """Say that work on a resource starts, so that a hang or a crash is blamed on it and not on its batch."""
        Path(self.results, resource["metadata"]["uid"] + ".begun").touch()

    def report(
        self,
        resource: Mapping[str, Any],
        *,
        changed: bool = False,
        error: str = "",
        retry: bool = True,
        objects: Iterable[Mapping[str, Any]] = (),
        depends_on: Iterable[Mapping[str, str]] = (),
        observes: Iterable[Mapping[str, Any]] = (),
        run_after: float | None = None,
        observe_after: float | None = None,
    ) -> None:
        """Give the result for one resource.

        `error` is logged, and retried with backoff unless `retry` is false, as for an invalid spec.
        `objects` are all the owned objects, changed or not, as the API server last returned them.
        `depends_on` comes from `dependency`: a change to one of these runs the playbook again.
        `observes` holds {"kind", "namespace", "labels"}: a change to a match calls the kind's observer.
        `run_after` and `observe_after` ask for the playbook or the observer again, in seconds.
        """
        result = {
            "changed": changed,
            "error": error,
            "retry": retry,
            "objects": [_without_secrets(each) for each in objects],
            "dependsOn": list(depends_on),
            "observes": list(observes),
            "runAfter": run_after,
            "observeAfter": observe_after,
        }
        path = Path(self.results, resource["metadata"]["uid"] + ".json")
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(result))
        os.replace(draft, path)


def _without_secrets(body: Mapping[str, Any]) -> dict[str, Any]:
    if body["kind"] != "Secret":
        return dict(body)
    return {**body, "data": dict.fromkeys(body.get("data") or {}, "")}
