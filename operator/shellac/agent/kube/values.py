"""The values that a template sees, from ConfigMaps, Secrets and mounted files."""

import base64
import functools
from collections.abc import Mapping
from typing import Any

from _shellac.contracts.errors import InputError
from _shellac.contracts.scalars import Unquoted
from _shellac.spec.documents import decode, parse_yaml
from _shellac.vcl import VCLError

from .sources import Sources


def read_values(
    spec: Mapping[str, Any], sources: Sources, pinned: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Values and secrets. Raises VCLError, but only after every source has been asked for.

    `pinned` has the data of the ConfigMaps that are not to be followed, by name.
    """
    values: dict[str, Any] = {}
    secrets: dict[str, Any] = {}
    problems = []
    for index, entry in enumerate(spec["vcl"].get("values", [])):
        try:
            (secrets if "secret" in entry else values)[entry["name"]] = _read(entry, sources, pinned)
        except (LookupError, InputError) as error:
            problems.append(VCLError(f"spec.vcl.values[{index}]", 0, str(error)))
    if problems:
        raise problems[0]
    return values, secrets


def _read(entry: Mapping[str, str], sources: Sources, pinned: Mapping[str, Any]) -> Any:
    if "file" in entry:
        files = sources.files(entry["file"])
        if files.contents is None:
            raise LookupError(f"{entry['file']} cannot be read")
        parsed = {name.rpartition(".")[0]: _parse(data, name) for name, data in files.contents.items()}
        return parsed if files.path.is_dir() else next(iter(parsed.values()))
    kind, name = ("Secret", entry["secret"]) if "secret" in entry else ("ConfigMap", entry["configMap"])
    is_pinned = kind == "ConfigMap" and name in pinned
    if (found := {"data": pinned[name]} if is_pinned else sources.named(f"{kind.lower()}s", name)) is None:
        raise LookupError(f"the {kind} {name} does not exist, or this cache may not read it")
    data = found.get("data") or {}
    if kind == "Secret":
        return {key: _secret(base64.b64decode(text)) for key, text in data.items()}
    return {key: _value(text, f"{name}/{key}") for key, text in data.items()}


@functools.lru_cache(maxsize=64)
def _parse(data: bytes, source: str) -> Any:
    documents = parse_yaml(decode(data, source), source, keep_spelling=True)
    return documents[0] if documents else {}


def _value(text: str, source: str) -> Any:
    """A key that is named like a YAML file has to be one. Any other that is not YAML is text."""
    is_file = source.endswith((".yaml", ".yml", ".json"))
    try:
        parsed = _parse(text.encode(), source)
    except InputError:
        if is_file:
            raise
        return text
    if parsed == {} and text.strip() != "{}":
        return text
    is_bare = not is_file and isinstance(parsed, str | int | float) and not text.lstrip().startswith(("'", '"'))
    # YAML would cut `a #b` short, and join the lines of a longer text.
    return Unquoted.of(text.strip(), getattr(parsed, "value", parsed)) if is_bare else parsed


def _secret(data: bytes) -> Any:
    """Only a structure is parsed: as YAML, a password such as `0123` or `a #b` would change."""
    text = data.decode("utf-8", "replace")
    if "\n" in text.strip() or text.startswith('{"'):
        parsed = _value(text, "secret")
        if isinstance(parsed, dict | list):
            return parsed
    return text.rstrip("\r\n")
