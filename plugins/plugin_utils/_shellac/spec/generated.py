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
    seen: dict[tuple[str, ...], str] = {}
    entries = {name: list(_entries(name, name, field, seen)) for name, field in spec_schema(kind).fields.items()}
    lines += ["", "## Top level", "", *(each[0] for each in entries.values() if len(each) == 1)]
    for name, (first, *rest) in entries.items():
        if rest:
            lines += [
                "",
                f"## `{name}`",
                "",
                first.removeprefix(f"- `{name}`: ").removeprefix("- "),
                "",
                *(each[2:] for each in rest),
            ]
    return "\n".join(lines) + "\n"


def _entries(path: str, name: str, field: Field, seen: dict[tuple[str, ...], str]) -> Iterator[str]:
    """Nested as in YAML. An object whose fields were listed before refers to that place."""
    inner = field.item if isinstance(field, List) else field
    choices = ", ".join(f"`{each}`" for each in inner.choices) if isinstance(inner, Text) else ""
    children = inner.fields if isinstance(inner, Object) and not field.inert else {}
    nested = [f"  {each}" for key, child in children.items() for each in _entries(f"{path}.{key}", key, child, {})]
    facts = [] if nested and inner is field else [("" if inner is field else "list of ") + (choices or inner.label)]
    if field.required or field.default is not None:
        facts.append("required" if field.required else f"default `{json.dumps(field.default).strip(chr(34))}`")
    entry = f"- `{name}`{' (' + '; '.join(facts) + ')' if facts else ''}: {field.description()}"
    if nested and (first := seen.setdefault(tuple(nested), path)) != path:
        yield f"{entry} Fields as in `{first}`."
        return
    yield entry
    for key, child in children.items():
        yield from (f"  {each}" for each in _entries(f"{path}.{key}", key, child, seen))


FORMATS: dict[str, Callable[[str], str]] = {
    "json-schema": lambda kind: json.dumps(json_schema(kind), indent=2) + "\n",
    "crd": lambda kind: f"# {_NOTICE.format(kind, 'crd')}\n{dump_yaml([crd(kind)])}",
    "markdown": _reference,
}
