"""The document CacheTest, in which users state requests and what they expect, and the comparison with what happened."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..contracts.errors import InputError, Problem
from ..spec.documents import Document
from ..spec.schema.types import Boolean, Cidr, Duration, Field, Findings, Integer, List, Map, Object, Scalar, Text
from .explanation import duration
from .url_lists import url_problem

API_VERSION = "shellac.varnish/v1alpha1"
KIND = "CacheTest"
_TTL_SLACK = 1  # Varnish's log rounds to seconds, and counts from the start of the fetch


class _Url(Text):
    def convert(self, value: Any, path: str, findings: Findings) -> str:
        if cause := url_problem(url := super().convert(value, path, findings)):
            raise ValueError(cause)
        return url


class _Data(Field):
    """Anything, typed as an agent would read it from a ConfigMap."""

    label = "data"
    json_types = ("object", "array", "string", "number", "boolean")

    def convert(self, value: Any, path: str, findings: Findings) -> Any:
        return value


_TOKEN = Text(pattern=r"[-!#$%&'*+.^_`|~0-9A-Za-z]+", hint="a header's name")


def _headers(doc: str) -> Map:
    return Map(doc, Scalar(max_length=32_000), key=_TOKEN)


_ORIGIN = {
    "status": Integer("The status.", default=200, minimum=200, maximum=599),
    "headers": _headers("Response headers. Content-Type is text/html unless given."),
    "body": Text("The body.", default="", multiline=True, max_length=2**20),
    "down": Boolean("It closes each connection with no answer.", default=False),
}
_EXPECT = {
    "outcome": Text("What the cache does.", choices=("hit", "stale", "miss", "pass", "pipe", "synth")),
    "ttl": Duration("The lifetime with which the response was stored."),
    "grace": Duration("Its grace."),
    "backend": Text("The backend that the response came from."),
    "status": Integer("The status that the client gets.", minimum=100, maximum=999),
    "headers": _headers("Headers that the client gets, with their whole values."),
    "absentHeaders": List("Headers that the client must not get.", _TOKEN),
    "bodyContains": Text("Text that the body holds.", multiline=True),
    "originUrl": Text("The path and query that the origin is asked for."),
    "originHeaders": _headers("Headers that the origin gets."),
    "absentOriginHeaders": List("Headers that the origin must not get.", _TOKEN),
}
_PURGE = {
    "urls": List("Paths, or whole URLs.", _Url()),
    "tags": List("Tags of the origin's.", Text()),
    "soft": Boolean("Let the pages expire. By default as the cache's spec.invalidation says."),
}
_STEP = {
    "purge": Object("Invalidate this, ahead of the step's request if it has one.", _PURGE, optional=True),
    "wait": Duration("Let this much time pass first.", maximum=60),
    "url": _Url("A path, or a whole URL; https sets X-Forwarded-Proto."),
    "clientAddress": Cidr("The address that the request comes from."),
    "method": Text("The request's method.", default="GET", pattern="[A-Z]+", hint="in upper-case letters"),
    "headers": _headers("Request headers."),
    "basicAuth": Text("Send the right password for the Secret of this name. The Secret itself is not needed."),
    "origin": Object("What the origin answers from this step on.", _ORIGIN, optional=True),
    "expect": Object("What must happen. Only what is given is checked.", _EXPECT),
}
_TEST = {
    "name": Text("Shown in the report.", required=True),
    "steps": List(
        "Requests, in order, starting from an empty cache.", Object(fields=_STEP), min_items=1, required=True
    ),
}
SCHEMA = Object(
    fields={
        "apiVersion": Text(choices=(API_VERSION,), required=True),
        "kind": Text(choices=(KIND,), required=True),
        "cache": Text("The cache's name; needed where the files hold several."),
        "host": Text("The host of steps that give a path.", default="www.example.com"),
        "values": Map("What each entry of spec.vcl.values holds, by its name.", _Data()),
        "tests": List("The tests.", Object(fields=_TEST), unique="name", min_items=1, required=True),
    }
)
DEFAULT_ORIGIN = Object(fields=_ORIGIN).read({}, "", Findings())


@dataclass
class Observed:
    """What one step did. Header names are in lower case."""

    outcome: str
    status: int
    headers: Mapping[str, str]
    body: str
    ttl: float | None = None
    grace: float | None = None
    backend: str | None = None
    origin_url: str | None = None  # None if the origin was not asked
    origin_headers: Mapping[str, str] = field(default_factory=dict)


def is_cache_test(data: Any) -> bool:
    """Also with one of its first two lines misspelt or missing, so that no test is skipped in silence."""
    if not isinstance(data, Mapping):
        return False
    has_its_shape = "tests" in data and "spec" not in data and bool(data.keys() & {"kind", "apiVersion"})
    return has_its_shape or str(data.get("kind")).lower() == KIND.lower()


def read_cache_test(document: Document) -> dict[str, Any]:
    findings = Findings()
    suite = SCHEMA.convert(document.data, "", findings)
    for number, test in enumerate([] if findings.problems else suite["tests"]):
        if not any(map(_expects_something, test["steps"])):
            findings.refuse(f"tests[{number}]", "expects nothing, so it cannot fail")
        for index, step in enumerate(test["steps"]):
            path = f"tests[{number}].steps[{index}]"
            if "url" not in step and (_expects_something(step) or not step.keys() & {"purge", "wait", "origin"}):
                findings.refuse(f"{path}.url", "is required")
            if "purge" in step and not (step["purge"]["urls"] or step["purge"]["tags"]):
                findings.refuse(f"{path}.purge", "needs urls or tags")
    if findings.problems:
        raise InputError(document.locate(Problem(each.field.lstrip("."), each.cause)) for each in findings.problems)
    return suite


def _expects_something(step: Mapping[str, Any]) -> bool:
    return any(value not in ({}, []) for value in step["expect"].values())


def mismatches(expect: Mapping[str, Any], seen: Observed) -> Iterator[tuple[str, str]]:
    """The field under `expect`, and what happened instead."""
    single = {"outcome": seen.outcome, "status": seen.status, "backend": seen.backend, "originUrl": seen.origin_url}
    for key, actual in single.items():
        if key in expect and expect[key] != actual:
            instead = "the origin was not asked" if actual is None else f"got {actual}"
            yield key, f"expected {expect[key]}, but {instead}"
    for key, seconds in (("ttl", seen.ttl), ("grace", seen.grace)):
        if key in expect and (seconds is None or abs(seconds - expect[key]) > _TTL_SLACK):
            instead = "nothing was stored" if seconds is None else f"got {duration(seconds)}"
            yield key, f"expected {duration(expect[key])}, but {instead}"
    if expect.get("bodyContains", "") not in seen.body:
        yield "bodyContains", f"the body is {seen.body[:200]!r}"
    yield from _header_mismatches(expect, "headers", "absentHeaders", seen.headers)
    if seen.origin_url is not None:
        yield from _header_mismatches(expect, "originHeaders", "absentOriginHeaders", seen.origin_headers)
    else:
        yield from (
            (key, "the origin was not asked") for key in ("originHeaders", "absentOriginHeaders") if expect[key]
        )


def _header_mismatches(
    expect: Mapping[str, Any], present: str, absent: str, headers: Mapping[str, str]
) -> Iterator[tuple[str, str]]:
    for name, value in expect[present].items():
        if (actual := headers.get(name.lower())) != value:
            yield (
                f"{present}.{name}",
                f"expected {value!r}, but {'it is absent' if actual is None else f'got {actual!r}'}",
            )
    for index, name in enumerate(expect[absent]):
        if name.lower() in headers:
            yield f"{absent}[{index}]", f"expected no {name}, but got {headers[name.lower()]!r}"
