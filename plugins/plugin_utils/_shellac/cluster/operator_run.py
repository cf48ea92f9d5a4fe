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
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..contracts.run_result import Dependency, RunResult, begun_file, result_file


class FencedError(Exception):
    """This replica's lease has run out, and another replica may be at work on the resource."""


@dataclass(frozen=True)
class OperatorRun:
    """What the operator says about the run, and the way to answer."""

    labels: dict[str, str]
    results: str
    fence: str
    namespace: str = ""  # the operator's own
    upgrades_at_once: int = 1

    @classmethod
    def load(cls, path: str) -> OperatorRun:
        return cls(**json.loads(Path(path).read_text()))

    @staticmethod
    def dependency(kind: str, namespace: str, name: str, found: Mapping[str, Any] | None) -> Dependency:
        """Describe an object that a run read but does not own. `found` is the object as read, or None if absent."""
        version = found["metadata"]["resourceVersion"] if found else ""
        return {"kind": kind, "namespace": namespace, "name": name, "resourceVersion": version}

    def check_fence(self) -> None:
        """Raise FencedError unless this replica's lease still holds."""
        if time.monotonic() >= float(Path(self.fence).read_text()):
            raise FencedError("this replica's lease has run out")

    def begin(self, resource: Mapping[str, Any]) -> None:
        """Say that work on a resource starts, so that a hang or a crash is blamed on it and not on its batch."""
        begun_file(self.results, resource["metadata"]["uid"]).touch()

    def report(self, resource: Mapping[str, Any], **fields: Any) -> None:
        """Give the result for one resource, as the fields of RunResult."""
        path = result_file(self.results, resource["metadata"]["uid"])
        draft = path.with_suffix(".draft")
        draft.write_text(RunResult.read(fields).as_json())
        os.replace(draft, path)
