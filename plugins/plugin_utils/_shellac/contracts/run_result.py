"""What a playbook tells the operator about one resource: the file RESULTS/UID.json of docs/how-to/add-a-kind.md.

Playbooks that are not Shellac's write that file too, so the reader checks every value that the operator goes on to use.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

_FIELDS = {"dependsOn": "depends_on", "runAfter": "run_after", "observeAfter": "observe_after"}


class Dependency(TypedDict):
    """An object that a run read but does not own. The version of an absent one is empty."""

    kind: str
    namespace: str
    name: str
    resourceVersion: str


class ObjectSelector(TypedDict):
    kind: str
    namespace: str
    labels: dict[str, str]


@dataclass(frozen=True)
class RunResult:
    changed: bool = False
    # An error is retried with backoff unless `retry` is false, as for an invalid spec.
    error: str = ""
    retry: bool = True
    # Every owned object, changed or not, as the API server last returned it.
    objects: Sequence[dict[str, Any]] = ()
    # A change to one of these runs the playbook again.
    depends_on: Sequence[Dependency] = ()
    # A change to a match calls the kind's observer.
    observes: Sequence[ObjectSelector] = ()
    # Seconds until the playbook or the observer should run again.
    run_after: float | None = None
    observe_after: float | None = None

    @classmethod
    def read(cls, given: Any) -> RunResult:
        """From the file's keys, or from the fields' own names. Raises ValueError, which names the key."""
        fields = {}
        for key, value in _mapping(given).items():
            name = _FIELDS.get(key, key)
            if name not in _READERS:
                raise ValueError(f"{key}: unknown key")
            try:
                if value is not None:
                    fields[name] = _READERS[name](value)
            except KeyError as missing:
                raise ValueError(f"{key}: an entry has no {missing.args[0]}") from None
            except (TypeError, ValueError) as error:
                raise ValueError(f"{key}: {error}") from None
        return cls(**fields)

    def as_json(self) -> str:
        keys = {name: key for key, name in _FIELDS.items()}
        return json.dumps({keys.get(name, name): value for name, value in vars(self).items()})


def result_file(folder: str | Path, uid: str) -> Path:
    return Path(folder, f"{uid}.json")


def begun_file(folder: str | Path, uid: str) -> Path:
    return Path(folder, f"{uid}.begun")


def _mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a mapping, not {type(value).__name__}")
    return value


def _texts(value: Any, *required: str, optional: Sequence[str] = ()) -> Any:
    given = _mapping(value)
    return {key: str(given[key]) for key in required} | {key: str(given.get(key) or "") for key in optional}


def _object(value: Any) -> dict[str, Any]:
    body = dict(_mapping(value))
    _texts(body["metadata"], "name", "uid")
    if body["kind"] == "Secret":  # No file of a run holds a Secret's data.
        body["data"] = dict.fromkeys(body.get("data") or {}, "")
    return body


def _selector(value: Any) -> ObjectSelector:
    place, labels = _texts(value, "kind", optional=["namespace"]), value.get("labels") or {}
    return ObjectSelector(kind=place["kind"], namespace=place["namespace"], labels=_texts(labels, *labels))


def _dependency(value: Any) -> Dependency:
    return _texts(value, "kind", "name", optional=["namespace", "resourceVersion"])


def _seconds(value: Any) -> float:
    if not math.isfinite(seconds := float(value)):
        raise ValueError("must be a number of seconds")
    return seconds


_READERS: dict[str, Any] = {
    "changed": bool,
    "error": str,
    "retry": bool,
    "objects": lambda entries: list(map(_object, entries)),
    "depends_on": lambda entries: list(map(_dependency, entries)),
    "observes": lambda entries: list(map(_selector, entries)),
    "run_after": _seconds,
    "observe_after": _seconds,
}
