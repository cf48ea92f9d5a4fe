"""Registrations: the files that tell the operator which playbook serves a kind, and what that playbook touches.

The Helm chart reads the same files for its RBAC and its webhook rules, so a kind is described once.
"""

from __future__ import annotations

import hashlib
import importlib.util
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from _shellac.contracts.errors import InputError, Problem
from _shellac.spec.documents import decode, parse_yaml

_FIELDS: dict[str, type] = {
    "resource": dict,
    "playbook": str,
    "observer": str,
    "admission": str,
    "runWhileDeleting": bool,
    "owns": list,
    "dependsOn": list,
    "observes": list,
    "rules": list,
    "like": str,
}
_TYPE_FIELDS: dict[str, type] = {"apiVersion": str, "kind": str, "plural": str, "clusterScoped": bool, "ignore": list}
_WORDS = {dict: "a mapping", list: "a list", str: "text", bool: "true or false"}


class ObjectKey(NamedTuple):
    """The name of one object in the cluster."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, kind: str, body: dict[str, Any]) -> ObjectKey:
        return cls(kind, body["metadata"].get("namespace", ""), body["metadata"]["name"])

    @classmethod
    def parse(cls, text: str) -> ObjectKey:
        return cls(*text.split("/", 2))

    def __str__(self) -> str:
        return "/".join(self)


@dataclass(frozen=True)
class ObjectType:
    api_version: str
    kind: str
    plural: str
    cluster_scoped: bool = False
    # (name suffix, top-level field): content that others own, and whose changes are not drift.
    ignore: tuple[tuple[str, str], ...] = ()

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "/apis/" if "/" in self.api_version else "/api/"
        scope = f"/namespaces/{namespace}" if namespace and not self.cluster_scoped else ""
        return f"{root}{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


@dataclass(frozen=True)
class Kind:
    type: ObjectType
    playbook: str
    observer: str
    admission: str
    run_while_deleting: bool
    owns: tuple[ObjectType, ...]
    depends_on: tuple[ObjectType, ...]
    observes: tuple[ObjectType, ...]


def owned_types(kinds: list[Kind]) -> dict[str, ObjectType]:
    """By their kind. A type that several kinds own has the `ignore` rules of them all."""
    merged: dict[str, ObjectType] = {}
    for each in (each for kind in kinds for each in kind.owns):
        merged[each.kind] = replace(each, ignore=tuple({*each.ignore, *merged.get(each.kind, each).ignore}))
    return merged


def collection_root() -> Path:
    """The checkout that this package runs from, or else the collection that its wheel installed."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "operator" / "chart").is_dir():
        return checkout
    spec = importlib.util.find_spec("ansible_collections.shellac.varnish")
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


def collection_digest() -> str:
    """Changes with the playbooks' logic, so that an upgrade reconciles everything and a mere restart nothing."""
    digest = hashlib.sha256()
    for folder in ("playbooks", "plugins", "roles"):
        for path in sorted((collection_root() / folder).rglob("*")):
            if path.is_file() and path.suffix != ".pyc":
                digest.update(path.read_bytes())
    return digest.hexdigest()


def load_kinds(names_or_paths: list[str]) -> list[Kind]:
    """Of two registrations for one kind the later counts, so that a built-in kind can get another playbook."""
    return list({kind.type.kind: kind for kind in map(load_kind, names_or_paths)}.values())


def load_kind(name_or_path: str) -> Kind:
    """Read a built-in registration by its name, or any other by its path."""
    reader, document = _read(name_or_path)
    followed = {name_or_path}
    while like := document.pop("like", None):
        if like in followed:
            raise reader.refuse("like", f"leads back to {like}")
        followed.add(like)
        document = _read(like)[1] | document
    reader.mapping(document, "", _FIELDS, ("resource", "playbook"))

    def types(field: str) -> tuple[ObjectType, ...]:
        return tuple(reader.object_type(each, f"{field}[{n}]") for n, each in enumerate(document.get(field, [])))

    for field in ("observer", "admission"):
        if field in document and ":" not in document[field]:
            raise reader.refuse(field, "must be written as module:function")
    return Kind(
        type=reader.object_type(document["resource"], "resource"),
        playbook=document["playbook"],
        observer=document.get("observer", ""),
        admission=document.get("admission", ""),
        run_while_deleting=document.get("runWhileDeleting", False),
        owns=types("owns"),
        depends_on=types("dependsOn"),
        observes=types("observes"),
    )


def _read(name_or_path: str) -> tuple[_Reader, dict[str, Any]]:
    built_in = {path.stem: path for path in (collection_root() / "operator" / "chart" / "kinds").glob("*.yaml")}
    path = built_in.get(name_or_path, Path(name_or_path))
    try:
        documents = parse_yaml(decode(path.read_bytes(), str(path)), str(path))
    except OSError as error:
        cause = f"{error.strerror}; the built-in kinds are {', '.join(sorted(built_in))}"
        raise InputError([Problem("--kind", cause, str(path))]) from None
    reader = _Reader(str(path))
    return reader, reader.mapping(documents[0] if len(documents) == 1 else None, "", _FIELDS, ())


@dataclass
class _Reader:
    file: str

    def refuse(self, field: str, cause: str) -> InputError:
        return InputError([Problem(field.strip(".") or "registration", cause, self.file)])

    def mapping(self, value: Any, at: str, fields: dict[str, type], required: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise self.refuse(at, "must be one mapping")
        for name, each in value.items():
            if name not in fields:
                raise self.refuse(f"{at}.{name}", f"unknown field; the fields are {', '.join(fields)}")
            if not isinstance(each, fields[name]):
                raise self.refuse(f"{at}.{name}", f"must be {_WORDS[fields[name]]}")
        for name in required:
            if not value.get(name):
                raise self.refuse(f"{at}.{name}", "is required")
        return value

    def object_type(self, value: Any, at: str) -> ObjectType:
        entry = self.mapping(value, at, _TYPE_FIELDS, ("apiVersion", "kind", "plural"))
        rules = [
            self.mapping(each, f"{at}.ignore[{n}]", {"nameSuffix": str, "field": str}, ("field",))
            for n, each in enumerate(entry.get("ignore", []))
        ]
        ignore = tuple((rule.get("nameSuffix", ""), rule["field"]) for rule in rules)
        return ObjectType(
            entry["apiVersion"], entry["kind"], entry["plural"], entry.get("clusterScoped", False), ignore
        )
