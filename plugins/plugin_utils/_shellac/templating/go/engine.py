"""Runs the tree of a Go template.

It departs from Go in two ways. A missing value may be tested or given a default, but printing it is an error, where
Go would write `<no value>` into the VCL. And integers mix with floats, because YAML does not keep them apart.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from .. import limits
from ..data import UNKNOWN, PreviewMap, Record
from ..errors import AuthorsFault, Fault, TemplateError
from ..output import Output
from .builtins import BUILTINS
from .formatting import show, type_name
from .parser import Node, Operand, Parser, Pipeline
from .sprig import SPRIG

FUNCTIONS = {**SPRIG, **BUILTINS}
_NAMES = {*FUNCTIONS, "and", "or", "env"}


class GoEngine:
    def __init__(self, files: Mapping[str, str], delimiters: tuple[str, str]) -> None:
        self.files = files
        self.delimiters = delimiters
        self._parsed: dict[str, dict[str, tuple[Node, ...]]] = {}

    def templates(self, file: str) -> dict[str, tuple[Node, ...]]:
        if file not in self._parsed:
            parser = Parser(file, self.files[file], self.delimiters, _NAMES)
            limits.charge(limits.ITEM_BYTES * len(parser.tokens))
            self._parsed[file] = parser.parse()
        return self._parsed[file]

    def find(self, name: str, file: str) -> tuple[Node, ...]:
        """A template of the same file, a whole file, or what another file defines."""
        if name in self.templates(file):
            return self.templates(file)[name]
        if name in self.files:
            return self.templates(name)[name]
        for other, text in self.files.items():
            if f'"{name}"' in text and "define" in text and name in self.templates(other):
                return self.templates(other)[name]
        raise Fault(f'no template is named "{name}"')

    def render(self, name: str, root: Any, environment: dict[str, Any], output: Output) -> None:
        _Run(self, environment, output, root, 0).body(self.templates(name)[name], root)


class _Run:
    """One call of one template, with its variables."""

    def __init__(self, engine: GoEngine, environment: dict[str, Any], output: Output, root: Any, depth: int) -> None:
        self.engine = engine
        self.environment = environment
        self.output = output
        self.variables: list[list[Any]] = [["$", root]]
        self.depth = depth
        self.line = 0

    def body(self, nodes: tuple[Node, ...], dot: Any) -> str:
        """Returns "break" or "continue" if one of them cut it short."""
        for node in nodes:
            self.line = node.line
            try:
                if node.kind == "text":
                    self.output.write(node.text, node.file, node.line, literal=True)
                elif jump := self._node(node, dot):
                    return jump
            except AuthorsFault as fault:
                raise TemplateError(node.file, self.line, fault.cause("".join(self.engine.files.values()))) from None
            except Fault as fault:
                raise TemplateError(node.file, self.line, str(fault)) from None
            except RecursionError:
                raise TemplateError(node.file, self.line, "the template or a value is nested too deeply") from None
        return ""

    def _node(self, node: Node, dot: Any) -> str:
        limits.step()
        if node.kind == "action":
            value = self._pipeline(node.pipeline, dot)
            if node.pipeline.variables:
                return ""
            if value is None:
                raise Fault(f"{node.pipeline.source} has no value; check the name, or add `| default`")
            self.output.write(show(value), node.file, node.line, literal=False)
            return ""
        if node.kind in ("break", "continue"):
            return node.kind
        if node.kind == "template":
            if self.depth >= limits.DEPTH:
                raise Fault(f"templates call each other more than {limits.DEPTH} deep")
            value = self._pipeline(node.pipeline, dot) if node.pipeline else None
            body = self.engine.find(node.text, node.file)
            return _Run(self.engine, self.environment, self.output, value, self.depth + 1).body(body, value)
        known = len(self.variables)
        value = self._pipeline(node.pipeline, dot)
        if node.kind == "range":
            jump = self._range(node, value, dot)
        elif value:
            jump = self.body(node.body, value if node.kind == "with" else dot)
        else:
            jump = self.body(node.otherwise, dot)
        del self.variables[known:]
        return jump

    def _range(self, node: Node, value: Any, dot: Any) -> str:
        names = node.pipeline.variables
        pairs: Iterable[tuple[Any, Any]]
        if isinstance(value, list):
            pairs = enumerate(value)
        elif isinstance(value, dict):
            pairs = ((key, value.get(key)) for key in sorted(value))
        elif type(value) is int and len(names) < 2:
            pairs = enumerate(range(value))
        elif value is None or value is UNKNOWN:
            pairs = ()
        else:
            raise Fault(f"range cannot go over {node.pipeline.source}, which is {type_name(value)}")
        slots = [self._slot(name) for name in reversed(names)]
        known = len(self.variables)
        empty = True
        for key, item in pairs:
            empty = False
            self.line = node.line
            limits.step()
            for slot, content in zip(slots, (item, key), strict=False):
                slot[1] = content
            jump = self.body(node.body, item)
            del self.variables[known:]
            if jump == "break":
                break
        jump = self.body(node.otherwise, dot) if empty else ""
        return "" if jump == "break" else jump  # as in Go, a break in the else branch ends this range only

    def _slot(self, name: str) -> list[Any]:
        for slot in reversed(self.variables):
            if slot[0] == name:
                return slot
        raise Fault(f"unknown variable {name}")

    def _pipeline(self, pipeline: Pipeline, dot: Any) -> Any:
        piped: list[Any] = []
        for first, *arguments in pipeline.commands:
            if first.kind != "function" and (arguments or piped):
                raise Fault("only a function can be given arguments")
            piped = [self._operand(first, dot, arguments, piped)]
        for name in pipeline.variables:
            if pipeline.assigns:
                self._slot(name)[1] = piped[0]
            else:
                self.variables.append([name, piped[0]])
        return piped[0]

    def _operand(self, operand: Operand, dot: Any, arguments: Iterable[Operand] = (), piped: Iterable[Any] = ()) -> Any:
        if operand.kind == "dot":
            value = dot
        elif operand.kind == "constant":
            value = operand.value
        elif operand.kind == "variable":
            value = self._slot(operand.value)[1]
        elif operand.kind == "pipeline":
            value = self._pipeline(operand.value, dot)
        else:
            value = self._call(operand, dot, list(arguments), list(piped))
        self.line = operand.line
        for name in operand.fields:
            value = _field(value, name)
        return value

    def _call(self, function: Operand, dot: Any, arguments: list[Operand], piped: list[Any]) -> Any:
        name = function.value
        if name in ("and", "or"):
            if not arguments and not piped:
                raise Fault(f"{name} needs an argument")
            for argument in arguments:
                value = self._operand(argument, dot)
                if bool(value) == (name == "or"):
                    return value
            return piped[0] if piped else value
        values = [self._operand(argument, dot) for argument in arguments] + piped
        self.line = function.line
        if name == "env":
            return FUNCTIONS["get"].call(name, [self.environment, *values])
        return FUNCTIONS[name].call(name, values)


def _field(value: Any, name: str) -> Any:
    if isinstance(value, Record):
        with suppress(KeyError):
            return value.fields[name]
        raise Fault(value.lacks(name))
    if isinstance(value, dict):
        return value[name] if isinstance(value, PreviewMap) else value.get(name)
    if value is None or value is UNKNOWN:
        return value
    raise Fault(f"unknown field {name}: the value is {type_name(value)}")
