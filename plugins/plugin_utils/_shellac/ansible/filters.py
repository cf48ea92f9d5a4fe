"""The bodies of the filters. Each does for one resource what a command of `shellac` does for files.

What goes in is copied into plain data, and what comes out is new text, which Ansible does not trust as a template.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError
from ansible.utils.display import Display

from ..contracts.errors import InputError, Problem, refusal
from ..convert.convert import convert as convert_documents
from ..objects import NO_AGENT_IMAGE, PodSettings, render_objects
from ..spec.documents import Document, parse_manifests
from ..spec.manifests import Manifest, find_manifests

_SOURCE = "input"


def vcl(resource: Any, namespace: str = "default") -> str:
    with _as_filter_error():
        manifest = _valid_manifest(resource, namespace)
        if problem := manifest.missing_vcl():
            raise InputError([problem])
        return manifest.sample_vcl().text


def objects(
    resource: Any, namespace: str = "default", agent_image: str = NO_AGENT_IMAGE, varnish_image: str = ""
) -> list[dict[str, Any]]:
    with _as_filter_error():
        manifest = _valid_manifest(resource, namespace)
        if problem := manifest.missing_vcl():
            Display().warning(str(problem))
        return list(_fresh(render_objects(manifest.cache, PodSettings(agent_image, varnish_image), manifest.contents)))


def validate(resource: Any, namespace: str = "default", strict: bool = False) -> list[dict[str, Any]]:
    warnings: list[Problem] = []
    try:
        manifest = _manifest(resource, namespace)
        problems, warnings = manifest.cache.problems, manifest.cache.warnings
        if not (problems or manifest.missing_vcl()):
            manifest.sample_vcl()
    except InputError as error:
        problems = error.problems
    return _described(problems, "error") + (_described(warnings, "warning") if strict else [])


def convert(configuration: Any, name: str = "", namespace: str = "") -> dict[str, Any]:
    with _as_filter_error():
        conversion = _only(convert_documents(_documents(configuration), _SOURCE, name, namespace))
    made = _fresh(conversion.objects)
    notes, problems = _described(conversion.notes, "warning"), _described(conversion.problems, "error")
    return {"resource": made[-1], "objects": made, "notes": notes, "problems": problems}


@contextlib.contextmanager
def _as_filter_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise AnsibleFilterError(str(error)) from None


def _documents(given: Any) -> list[Document]:
    if isinstance(given, str):
        return parse_manifests(given.removeprefix("\ufeff"), _SOURCE)
    items = given if isinstance(given, Sequence) else [given]
    return [Document(_plain(item), _SOURCE) for item in items]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, int | float) else "".join(str(value))


def _fresh(data: Any) -> Any:
    return json.loads(json.dumps(data))


def _only(found: Sequence[Any]) -> Any:
    if len(found) > 1:
        raise refusal(f"holds {len(found)} caches; give this filter one at a time", file=_SOURCE)
    return found[0]


def _manifest(resource: Any, namespace: str) -> Manifest:
    manifest: Manifest = _only(find_manifests(_documents(resource), _SOURCE, namespace))
    return manifest


def _valid_manifest(resource: Any, namespace: str) -> Manifest:
    manifest = _manifest(resource, namespace)
    if manifest.cache.problems:
        raise InputError(manifest.cache.problems)
    for warning in manifest.cache.warnings:
        Display().warning(str(warning))
    return manifest


def _described(problems: Sequence[Problem], severity: str) -> list[dict[str, Any]]:
    return [
        {"severity": severity, "field": each.field, "cause": each.cause, "line": each.line, "message": str(each)}
        for each in problems
    ]
