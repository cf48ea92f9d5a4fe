"""Websites and Themes in a person's files, checked as their CRDs would check them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..contracts.errors import InputError, Problem
from ..spec.documents import Document
from ..spec.schema.types import Boolean, Findings, Integer, Map, Object, Text
from .objects import Body

API_VERSION = "webhosting.timebertt.dev/v1alpha1"
_LABEL = Text(pattern="[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", hint="lower-case letters, digits and hyphens")
_THEME_NAME = Text(required=True, max_length=253, pattern="[a-z0-9]([-a-z0-9.]*[a-z0-9])?", hint="a name in lower case")
_REPLICAS = Integer(default=1, maximum=100)
_NAMES = {
    "Website": Text(
        required=True, pattern="[a-z][-a-z0-9]{0,39}", hint="a letter and up to 39 letters, digits or hyphens"
    ),
    "Theme": _THEME_NAME,
    "Namespace": Text(required=True, pattern=_LABEL.pattern, hint=_LABEL.hint),
}
SPECS = {
    "Website": Object(required=True).of(
        theme=_THEME_NAME,
        replicas=_REPLICAS,
        cache=Object().of(enabled=Boolean(default=False), replicas=_REPLICAS),
    ),
    "Theme": Object(required=True).of(
        color=Text(required=True, max_length=200), fontFamily=Text(required=True, max_length=500)
    ),
}


@dataclass
class WebsiteManifests:
    websites: dict[tuple[str, str], Document] = field(default_factory=dict)
    themes: dict[str, Body] = field(default_factory=dict)
    namespaces: list[Body] = field(default_factory=list)


def read_websites(documents: Iterable[Document], source: str, default_namespace: str) -> WebsiteManifests:
    """Documents of other kinds are passed over. Raises InputError with every problem."""
    found = WebsiteManifests()
    problems: list[Problem] = []
    for document in documents:
        if not isinstance(document.data, dict) or (kind := str(document.data.get("kind"))) not in _NAMES:
            continue
        findings, given = Findings(), document.data.get("metadata")
        given = given if isinstance(given, dict) else {}
        name = _NAMES[kind].read(given.get("name"), "metadata.name", findings)
        if kind == "Namespace":
            labels = Map().read(given.get("labels"), "metadata.labels", findings)
            found.namespaces.append({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}})
        elif kind == "Theme":
            found.themes[name] = {"spec": SPECS[kind].read(document.data.get("spec"), "spec", findings)}
        else:
            namespace = _LABEL.read(given.get("namespace") or default_namespace, "metadata.namespace", findings)
            if (namespace, name) in found.websites:
                findings.refuse("metadata.name", f"the Website {namespace}/{name} is given twice")
            website = {"metadata": {"name": name, "namespace": namespace}}
            website["spec"] = SPECS[kind].read(document.data.get("spec"), "spec", findings)
            found.websites[namespace, name] = Document(website, document.source, document.lines, document.prefix)
        problems += map(document.locate, findings.problems)
    if problems or not found.websites:
        raise InputError(problems or [Problem("", "holds no Website", source)])
    return found
