"""The one reader of users' files.

PyYAML turns bytes into text, in UTF-8 or UTF-16. Data is built from the YAML parser's events rather than by its
loader, because that is the only place to see a duplicate key, to remember each field's line, and to stop at a limit
before the input has been expanded.
"""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from ..contracts.errors import InputError, Problem, refusal
from ..contracts.scalars import Unquoted

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_ALIASED_BYTES = 4 * 2**20
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

_TAG = "tag:yaml.org,2002:"
_NODE_BYTES = 16  # what a node counts for beside its text, so that empty ones reach the limit too


@dataclass
class Document:
    data: Any
    source: str = ""
    lines: dict[str, int] = field(default_factory=dict)  # by field, such as `spec.backends[0].name`
    prefix: str = ""  # where `data` lies in a List
    blocks: set[str] = field(default_factory=set)  # the fields that are written after a `|`

    def locate(self, problem: Problem, line_in_field: int = 0) -> Problem:
        """Add the file, and the line of the problem's field or of the nearest field around it."""
        path = self.prefix + problem.field
        if path in self.blocks:
            return replace(problem, file=self.source, line=self.lines[path] + line_in_field)
        while path and path not in self.lines:
            path = path[: max(path.rfind("."), path.rfind("["), 0)]
        return replace(problem, file=self.source, line=self.lines.get(path, 0))


def decode(content: bytes, source: str) -> str:
    if len(content) > MAX_BYTES:
        raise refusal(f"is larger than the limit of {MAX_BYTES // 2**20} MiB", file=source)
    try:
        text = str(yaml.reader.Reader(content).prefix(len(content) + 1)).removesuffix("\0")
    except yaml.reader.ReaderError as error:
        cause = "holds a control character" if error.encoding == "unicode" else f"is not {error.encoding.upper()} text"
        line = content.count(b"\n", 0, error.position) + 1
        raise refusal(f"{cause}; save the file as plain UTF-8", file=source, line=line) from None
    # Files that were joined with `cat` have a mark at the start of each part.
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")


def tidy(text: str) -> str:
    """Remove what an editor adds unseen: a byte-order mark, carriage returns and spaces at the ends of lines."""
    return "\n".join(line.rstrip(" \t\r") for line in text.removeprefix("\ufeff").split("\n"))


def tidy_all(files: Mapping[str, str] | None) -> dict[str, str]:
    return {name: tidy(text) for name, text in (files or {}).items()}


def holds_files(config_map: Mapping[str, Any] | None, files: Mapping[str, str]) -> bool:
    return tidy_all((config_map or {}).get("data")) == tidy_all(files)


def read_text(path: str | Path) -> str:
    """The text of a file, or of standard input for `-`."""
    try:
        if str(path) == "-":
            return decode(sys.stdin.buffer.read(MAX_BYTES + 1), _source_name(path))
        with open(path, "rb") as stream:
            return decode(stream.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", file=str(path)) from None


def parse_yaml(text: str, source: str, keep_spelling: bool = False) -> list[Any]:
    """The data of each document in YAML or JSON text. Keys are always text, as they are in Kubernetes."""
    return [document.data for document in _parse(text, source, keep_spelling)]


def parse_manifests(text: str, source: str) -> list[Document]:
    """One document for each Kubernetes object in the text, with Lists taken apart."""
    return [item for document in _parse(text, source, keep_spelling=True) for item in _items(document)]


def read_manifests(paths: Iterable[str | Path]) -> list[Document]:
    """The objects in files, in folders at any depth, and on standard input for `-`."""
    documents, problems = [], []
    for path in (file for given in paths for file in _files(given)):
        try:
            documents += parse_manifests(read_text(path), _source_name(path))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return documents


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar(_TAG + "str", str(text), style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, _Dumper.represent_text)


def dump_yaml(documents: Iterable[Any]) -> str:
    """YAML as people write it: keys in their order, no anchors, and text of several lines as a block."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _files(path: str | Path) -> list[str | Path]:
    if str(path) == "-":
        return [path]
    folder = Path(path).expanduser()
    if not folder.is_dir():
        return [folder]
    found = (file for file in folder.rglob("*") if file.suffix.lower() in MANIFEST_SUFFIXES and file.is_file())
    return sorted(file for file in found if not any(part.startswith(".") for part in file.relative_to(folder).parts))


def _source_name(path: str | Path) -> str:
    return "<stdin>" if str(path) == "-" else str(path)


def _items(document: Document) -> Iterator[Document]:
    data, path = document.data, ""
    if isinstance(data, dict) and str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        data, path = data["items"], "items"
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _items(replace(document, data=item, prefix=f"{document.prefix}{path}[{index}]."))
    elif data is not None:
        yield document


def _parse(text: str, source: str, keep_spelling: bool) -> list[Document]:
    if len(text) > MAX_BYTES:
        raise refusal(f"is larger than the limit of {MAX_BYTES // 2**20} MiB", file=source)
    text = tidy(text)
    try:
        return _Builder(text, source, keep_spelling).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "escape" in str(error.problem):  # JSON writes an emoji as two escapes, which YAML refuses
            try:
                return [Document(json.loads(text), source)]
            except (ValueError, RecursionError):
                pass
        cause = _slip(text.split("\n"), line) or f"is not valid YAML: {error.problem} {error.context or ''}".strip()
        raise refusal(cause, file=source, line=line + 1) from None
    except (yaml.YAMLError, UnicodeError) as error:
        line = text.encode(errors="replace").count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise refusal("holds a control character, which YAML does not allow", file=source, line=line) from None


def _slip(lines: list[str], index: int) -> str:
    """What pasting has left at the line where the parser stopped, if anything."""
    shown = "".join(lines[index : index + 1])
    if "\t" in shown[: len(shown) - len(shown.lstrip())]:
        return "a tab indents this line; YAML allows only spaces"
    if shown.startswith("```"):
        return "this is a Markdown fence; remove it"
    if "\xa0" in "".join(lines[max(0, index - 1) : index + 1]):
        return "this line or the one before holds a no-break space; use plain spaces"
    return ""


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    def __init__(self, text: str, source: str, keep_spelling: bool) -> None:
        self.parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)
        self.source = source
        self.keep_spelling = keep_spelling
        self.lines: dict[str, int] = {}
        self.blocks: set[str] = set()
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self.size = self.aliased = self.deepest = 0

    def documents(self) -> list[Document]:
        documents = []
        while event := self.parser.get_event():
            if isinstance(event, yaml.DocumentStartEvent):
                self.lines, self.blocks, self.anchors = {}, set(), {}
                data = self.node(self.parser.get_event(), "", 0)
                documents.append(Document(data, self.source, self.lines, blocks=self.blocks))
        return documents

    def refuse(self, event: Any, cause: str, path: str = "") -> InputError:
        return refusal(cause, path, file=self.source, line=_line(event))

    def node(self, event: Any, path: str, depth: int) -> Any:
        self.lines.setdefault(path, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, depth)
        size, deepest = self.size, self.deepest
        self.deepest = 0
        self.reach(event, depth)
        self.size += _NODE_BYTES
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value)
            value = self.scalar(event)
            if event.style == "|":
                self.blocks.add(path)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self.mapping(path, depth)
        else:
            value = []
            while not isinstance(item := self.parser.get_event(), yaml.SequenceEndEvent):
                value.append(self.node(item, f"{path}[{len(value)}]", depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size, self.deepest - depth)
        self.deepest = max(self.deepest, deepest)
        return value

    def reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self.refuse(event, f"is nested deeper than the limit of {MAX_DEPTH} levels")
        self.deepest = max(self.deepest, depth)

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.refuse(event, f"*{event.anchor} refers to no finished anchor; quote text that starts with *")
        value, size, height = self.anchors[event.anchor]
        self.reach(event, depth + height)
        self.size += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_BYTES:
            raise self.refuse(event, f"aliases expand to more than the limit of {MAX_ALIASED_BYTES // 2**20} MiB")
        return value

    def mapping(self, path: str, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := self.parser.get_event(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.refuse(key, "a key must be plain text; quote a value that starts with {{", path)
            inner = f"{path}.{key.value}" if path else key.value
            if key.value in own:
                raise self.refuse(key, f"duplicate key, first given on line {self.lines[inner]}", inner)
            self.lines[inner] = _line(key)
            self.size += len(key.value)
            value = self.node(self.parser.get_event(), inner, depth + 1)
            if key.value != "<<" or not key.implicit[0]:
                own[key.value] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self.refuse(key, "<< merges only mappings", path)
                merged = base | merged
        return merged | own

    def scalar(self, event: Any) -> Any:
        text = event.value
        tag = event.tag if event.tag not in (None, "!") else self.parser.resolve(yaml.ScalarNode, text, event.implicit)
        kind = tag.removeprefix(_TAG)
        if kind in ("str", "timestamp", "value", "merge", "binary", "!unsafe"):
            return text
        if kind not in ("null", "bool", "int", "float"):
            raise self.refuse(event, f"the tag {tag} is not supported")
        try:
            value = self.parser.yaml_constructors[tag](self.parser, yaml.ScalarNode(tag, text[:100]))
        except (ValueError, KeyError, IndexError):
            return text
        if value is None:
            return None
        if ":" in text or len(text) > 100:  # Kubernetes does not read 12:30 as a number in base 60
            return text
        if self.keep_spelling and json.dumps(value) != text:
            return Unquoted.of(text, value)
        return value
