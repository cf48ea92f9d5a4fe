"""Rendered VCL that remembers where each line came from, and errors in the user's terms."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..contracts.agent_status import VCLFailure
from .compiler import lack_of_memory
from .lookups import Lookups

GENERATED = "spec"
MASK = "***"
CRASHED = "this config made varnishd crash"

_POSITION = re.compile(r"\('(?P<source>[^']*)' Line (?P<line>\d+) Pos \d+\)")
_NOISE = re.compile(r"Could not delete|Running VCC-compiler failed|VCL compilation failed|Message:$|At:$")
_KILLED = re.compile(
    r"^(?:Running \S+ failed, signal 9|\S*gcc\S*: .*Killed|\S*: out of memory|virtual memory exhausted)", re.MULTILINE
)
_QUOTED = re.compile(r"'([^']*)'|\"([^\"]*)\"")


class VCLError(Exception):
    def __init__(self, field: str, line: int, cause: str) -> None:
        super().__init__(f"{field}, line {line}: {cause}" if line else f"{field}: {cause}")
        self.field = field
        self.line = line
        self.cause = cause

    def failure(self) -> VCLFailure:
        return VCLFailure(field=self.field, line=self.line, cause=self.cause)


def is_crash(failure: VCLFailure | None, config_hash: str) -> bool:
    """Whether an agent has given this config up because varnishd crashed with it."""
    return bool(failure and failure.get("hash", config_hash) == config_hash and failure["cause"].startswith(CRASHED))


@dataclass(frozen=True)
class RenderedVCL:
    text: str
    origins: tuple[tuple[str, int], ...]  # the field and its line (0: none) for each line of `text`
    stores: tuple[str, ...] = ()  # the names of the storages that it may refer to
    complete: bool = True  # false for a preview with placeholders for values, which may not compile
    lookups: Lookups = field(default_factory=Lookups)
    secrets: Callable[[], Iterable[str]] = field(default=tuple, repr=False)
    # A template's own text: what an error may quote if the VCL holds secrets.
    quotable: str | None = field(default=None, repr=False)

    def locate(self, line: int) -> tuple[str, int]:
        return self.origins[line - 1] if 0 < line <= len(self.origins) else (GENERATED, 0)

    def masked(self, text: str) -> str:
        return masked(text, self.secrets())


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def scalars(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from scalars(item)
    elif value is not None and str(value).strip():
        yield str(value).strip()


def explain_compile_error(rendered: RenderedVCL, output: str) -> VCLError:
    """Keeps the compiler's words, drops its excerpts of the source, and names the field that it points at."""
    if _KILLED.search(output):
        return VCLError("spec.resources.limits.memory", 0, lack_of_memory(rendered.text))
    words: list[str] = []
    places: list[int] = []
    # Warnings, such as of an unused probe, come ahead of the error.
    message = (output.partition("Message from VCC-compiler:")[2] or output).rpartition("(That was just a warning)")[2]
    lines = iter(message.splitlines())
    for line in lines:
        if position := _POSITION.search(line):
            is_builtin = position["source"].lower() == "<builtin>"
            places.append(len(rendered.origins) if is_builtin else int(position["line"]))
            line = line[: position.start()]
            next(lines, "")  # the source line
        line = line.strip()
        if line and not _NOISE.match(line) and set(line) - set("-#") and len(places) < 2:
            words.append(line.removesuffix(" at").removesuffix(" At:"))
    # An unclosed brace or string is noticed further down, so failing a line of the user's, take the last before.
    before = range(places[0] if places else len(rendered.origins) * ("End of input" in output), 0, -1)
    origins = [rendered.locate(number) for number in (*places, *before)]
    field_name, line_number = next((origin for origin in origins if origin[1]), (*origins, (GENERATED, 0))[0])
    cause = re.sub(r"\s*\(program line \d+\),?", "", " ".join(words)).strip().rstrip(":") or "the VCL does not compile"
    if (quotable := rendered.quotable) is not None and rendered.secrets():
        # A template may have changed a secret past recognition, so only its own words are quoted.
        cause = _QUOTED.sub(lambda match: match[0] if match[0][1:-1] in quotable else f"'{MASK}'", cause)
    return VCLError(field_name, line_number, rendered.masked(cause)[:1000])
