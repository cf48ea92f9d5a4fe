"""A VinylCache in the making, and an account of the input that it is made from.

A converter takes each field that it understands out of a `Source`. Whatever is left at the end is reported, so that a
field which the converter has never heard of cannot vanish in silence.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..contracts.errors import InputError, Problem
from ..contracts.scalars import Unquoted
from ..spec.documents import Document
from ..spec.paths import get, put
from ..spec.schema.types import BOOLEANS

_POD_FIELDS = ("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints", "priorityClassName")
POD_FIELDS = {name: f"pod.{name}" for name in (*_POD_FIELDS, "imagePullSecrets")}

OWN_PROBES = "Shellac's agent answers the probes"
OWN_SECURITY = "Shellac runs its containers as non-root, with a read-only file system and no capabilities"
OWN_ACCOUNT = "Shellac makes its own ServiceAccount and Role"
OWN_DRAIN = "Shellac drains a pod by itself; see spec.drain"
OWN_IMAGE = "Shellac runs a stock Varnish image; set spec.image if your VCL needs more vmods than varnish-modules"

_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "a mapping"}


@dataclass
class Draft:
    name: str = ""
    namespace: str = ""
    spec: dict[str, Any] = field(default_factory=dict)
    companions: list[dict[str, Any]] = field(default_factory=list)  # objects of the input that the cache still needs
    notes: list[Problem] = field(default_factory=list)  # what was not carried over, or not as it was


class Source:
    """A part of an input document."""

    def __init__(self, document: Document, draft: Draft, data: Any = None, path: str = "") -> None:
        self.document = document
        self.draft = draft
        self.path = path
        self.data = copy.deepcopy(document.data) if data is None else data
        if not isinstance(self.data, dict):
            raise self.refusal("", "must be a mapping")

    def _problem(self, path: str, cause: str) -> Problem:
        return self.document.locate(Problem(".".join(filter(None, (self.path, path))), cause))

    def refusal(self, path: str, cause: str) -> InputError:
        return InputError([self._problem(path, cause)])

    def note(self, path: str, cause: str) -> None:
        self.draft.notes.append(self._problem(path, cause))

    def take(self, path: str, kind: type | None = None) -> Any:
        """With a kind, an absent value is an empty one of that kind."""
        parent, _, key = path.rpartition(".")
        owner = get(self.data, parent) if parent else self.data
        value = owner.pop(key, None) if isinstance(owner, dict) else None
        if kind is None:
            return value
        if value in (None, "", [], {}):
            return kind()
        if kind is str and isinstance(value, str | int | float):
            return str(value).lower() if isinstance(value, bool) else "".join(str(value))
        if not isinstance(value, kind):
            raise self.refusal(path, f"must be {_KINDS[kind]}")
        return value

    def switch(self, path: str, default: bool = False) -> bool:
        text = self.take(path, str).lower()
        if text and text not in BOOLEANS:
            raise self.refusal(path, "must be true or false")
        return BOOLEANS.get(text, default)

    def part(self, path: str) -> Source:
        return Source(self.document, self.draft, self.take(path, dict), self._problem(path, "").field)

    def parts(self, path: str) -> list[Source]:
        inner = self._problem(path, "").field
        items = enumerate(self.take(path, list))
        return [Source(self.document, self.draft, item or {}, f"{inner}[{index}]") for index, item in items]

    def move(self, moves: Mapping[str, str]) -> None:
        for path, target in moves.items():
            put(self.draft.spec, target, self.take(path))

    def drop(self, reasons: Mapping[str, str]) -> None:
        for path, reason in reasons.items():
            if any(_given({"value": self.take(path)})):
                self.note(path, reason)

    def finish(self) -> None:
        for path in _given(self.data):
            self.note(path, "has no counterpart in a VinylCache")


def invalidates(template: str) -> bool:
    """Whether VCL has a use for the requests that a peer repeats to every pod. Any other would send them on."""
    return bool(re.search(r"(?i)purge|\bban\b|hash_always_miss", template))


def _given(data: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """The paths of all that is neither empty nor switched off."""
    for key, value in data.items():
        if isinstance(value, dict):
            if str(value.get("enabled")).lower() != "false":
                yield from _given(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            yield prefix + key


def plain(value: Any) -> Any:
    """For writing out. A scalar whose spelling matters, such as `1.10`, stays text, which the schema reads."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, Unquoted):
        return value.value if isinstance(value.value, bool) or value.startswith("0") else "".join(value)
    return value
