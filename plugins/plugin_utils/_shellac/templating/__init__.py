"""Renders a user's VCL template, in Jinja or in Go syntax, against the topology.

`language` decides the engine, `data` shapes the topology for it, the engine writes each file into an `Output` that
keeps its line numbers, and `includes` joins the files. `limits` bounds all of it. An engine is imported only when a
template needs it, and keeps its parsed files, because the agent renders again for each change of an endpoint.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Protocol

from ..contracts.scalars import Unquoted
from ..contracts.topology import Topology
from . import limits
from .data import Record, TemplateData
from .errors import Fault, TemplateError
from .includes import assemble, find_file
from .language import Language, detect
from .output import Output

__all__ = ["Rendered", "TemplateError", "find_file", "render_template"]


class _Engine(Protocol):
    def render(self, name: str, root: Record, environment: dict[str, Any], output: Output) -> None: ...


@dataclass(frozen=True)
class Rendered:
    text: str
    origin: Callable[[int], tuple[str, int]]  # from a line of the text to its file and line
    complete: bool  # false for a preview with placeholders in it, which may not compile
    secret_texts: Callable[[], set[str]]  # what the template printed from Secrets and the environment


@lru_cache(maxsize=2)  # the active files and a candidate
def _prepare(
    sources: tuple[tuple[str, str], ...], syntax: str | None, dialect: str | None, delimiters: tuple[str, str] | None
) -> tuple[dict[str, str], Language, _Engine | None]:
    files = {name: text.removeprefix("\ufeff").replace("\r\n", "\n") for name, text in sources}
    language = detect(files, syntax, dialect, delimiters)
    if language.syntax == "go":
        from .go.engine import GoEngine

        return files, language, GoEngine(files, language.delimiters)
    if language.syntax == "jinja":
        from .jinja.engine import JinjaEngine

        return files, language, JinjaEngine(files, language.delimiters)
    return files, language, None


def _disguised(value: Any, source: str) -> Any:
    """Another value of the same shape. A key is as secret as a value, unless the template's `source` names it."""
    if isinstance(value, Mapping):
        items = enumerate(value.items())
        return {
            key if str(key) in source else f"AAAA{number}": _disguised(item, source) for number, (key, item) in items
        }
    if isinstance(value, list | tuple):
        return [_disguised(item, source) for item in value]
    if isinstance(value, Unquoted):
        return _disguised(value.value, source)
    if isinstance(value, bool) or value is None:
        return value
    return value + 1 if isinstance(value, int | float) else "AAAA"


def render_template(
    files: Mapping[str, str],
    entry: str,
    *,
    syntax: str | None = None,
    dialect: str | None = None,
    delimiters: tuple[str, str] | None = None,
    topology: Topology,
    zone_routing: Mapping[str, Any] | None = None,
    preview: bool = False,
) -> Rendered:
    """In a preview, the values, secrets and environment that the topology lacks are placeholders."""
    start = find_file(files, entry)
    if start is None:
        raise TemplateError(entry, 0, f"no such file; there are: {', '.join(sorted(files)) or 'none'}")
    pair = (delimiters[0], delimiters[1]) if delimiters else None
    texts, language, engine = _prepare(tuple(sorted(files.items())), syntax, dialect, pair)

    def run(topology: Topology, computed: set[str] | None = None) -> tuple[Output, bool]:
        def render(name: str) -> Output:
            output = Output(computed)
            if engine is None or (language.dialect == "ibm" and name != "template" and not name.endswith(".tmpl")):
                output.write(texts[name], name, 1, literal=True)
            else:
                engine.render(name, root, view.environment(), output)
            return output

        with limits.budget() as spent:
            try:
                view = TemplateData(topology, zone_routing, preview)
                root = view.root(language.dialect)
                return assemble(texts, start, render), not spent.guessed
            except Fault as fault:
                raise TemplateError(start, 0, str(fault)) from None
            except RecursionError:
                raise TemplateError(start, 0, "the template or its values are nested too deeply") from None

    def secret_texts() -> set[str]:
        # Whatever changes when the secrets change was made from them, however it was encoded on the way.
        if not topology.secrets and not topology.environment:
            return set()
        real: set[str] = set()
        public: set[str] = set()
        run(topology, real)
        try:
            source = "\n".join(files.values())
            secrets = {name: _disguised(data, source) for name, data in topology.secrets.items()}
            run(replace(topology, secrets=secrets, environment=dict.fromkeys(topology.environment, "AAAA")), public)
        except TemplateError:
            pass  # then all that comes after the failure counts as secret
        return {text for text in real - public if text.strip()}

    output, complete = run(topology)
    return Rendered(output.text, output.origin, complete, secret_texts)
