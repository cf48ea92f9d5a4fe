"""The text of the files that are made from a schema."""

import json
from collections.abc import Callable, Iterator

from .crds import crd, json_schema
from .documents import dump_yaml
from .resource import API_VERSIONS, spec_schema
from .schema.types import Field, List, Object, Text

_NOTICE = "Made by `shellac schema {} --format {}`. Change the schema, not this file."


def _reference(kind: str) -> str:
    lines = [
        f"<!-- {_NOTICE.format(kind, 'markdown')} -->",
        f"# {kind} fields",
        "",
        f"`apiVersion: {API_VERSIONS[kind]}`. Every field lies under `spec`. A duration looks like `500ms`, `1h30m`",
        f"or `7d`, and a quantity like `512Mi` or `80Gi`. For editors: [JSON Schema]({kind.lower()}.schema.json).",
    ]
    fields = spec_schema(kind).fields
    tables = {name: list(_rows(name, field)) for name, field in fields.items()}
    sections = {"Top level": [rows[0] for rows in tables.values() if len(rows) == 1]}
    sections |= {f"`{name}`": rows for name, rows in tables.items() if len(rows) > 1}
    for heading, rows in sections.items():
        lines += ["", f"## {heading}", "", "| Field | Type | Default | Meaning |", "| --- | --- | --- | --- |", *rows]
    return "\n".join(lines) + "\n"


def _rows(path: str, field: Field) -> Iterator[str]:
    inner = field.item if isinstance(field, List) else field
    choices = ", ".join(f"`{each}`" for each in inner.choices) if isinstance(inner, Text) else ""
    kind = ("" if inner is field else "list of ") + (choices or inner.label)
    default = "" if field.default is None else f"`{json.dumps(field.default).strip(chr(34))}`"
    yield f"| `{path}` | {kind} | {'required' if field.required else default} | {field.description()} |"
    if isinstance(inner, Object) and not field.inert:
        for name, child in inner.fields.items():
            yield from _rows(f"{path}{'' if inner is field else '[]'}.{name}", child)


FORMATS: dict[str, Callable[[str], str]] = {
    "json-schema": lambda kind: json.dumps(json_schema(kind), indent=2) + "\n",
    "crd": lambda kind: f"# {_NOTICE.format(kind, 'crd')}\n{dump_yaml([crd(kind)])}",
    "markdown": _reference,
}
