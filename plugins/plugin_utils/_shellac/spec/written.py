"""A spec as its author wrote it, in plain data, so that it can be stored, returned and patched."""

from collections.abc import Mapping
from typing import Any

from .resource import spec_schema, with_defaults
from .schema.types import Duration, Field, Findings, List, Map, Object, Size, Text, as_given, scalar_text


def written_spec(document: Mapping[str, Any]) -> dict[str, Any]:
    """Of a valid resource. It has the defaults that the webhook writes, so the playbook and the operator agree."""
    return dict(_plain(spec_schema(document["kind"]), with_defaults(document)["spec"]))


def _plain(kind: Field, value: Any) -> Any:
    """An unquoted YAML scalar gets the type that its field gives it. Durations and sizes keep their units."""
    kind = as_given(kind, value)
    if isinstance(kind, Object) and not kind.open:
        return {str(name): _plain(kind.fields[name], item) for name, item in value.items() if item is not None}
    if isinstance(kind, Map):
        return {str(name): _plain(kind.value, item) for name, item in value.items() if item is not None}
    if isinstance(kind, List):
        return [_plain(kind.item, item) for item in value]
    if isinstance(kind, Text | Duration | Size):
        return scalar_text(value)
    return kind.read(value, "", Findings())


def merged(base: Any, patch: Any) -> Any:
    """A JSON merge patch (RFC 7386): mappings merge, null removes a field, and anything else replaces it."""
    if not isinstance(patch, Mapping):
        return patch
    result = dict(base) if isinstance(base, Mapping) else {}
    result |= {name: merged(result.get(name), item) for name, item in patch.items()}
    return {name: item for name, item in result.items() if item is not None}
