"""Runs a Jinja template within the budget, and keeps its line numbers.

Jinja compiles to Python, which cannot be interrupted. So the syntax tree is instrumented first: each loop reports its
steps, each new value is weighed, and each piece of output carries the line that it came from.
"""

import operator
import re
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import jinja2
from jinja2 import nodes, pass_context
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment, SecurityError
from jinja2.visitor import NodeTransformer

from .. import limits
from ..data import UNKNOWN, Record
from ..errors import AuthorsFault, Fault, TemplateError
from ..language import jinja_tags
from ..output import Output
from ..spelling import text_of
from . import library

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "/": operator.truediv,
    "//": operator.floordiv,
    "*": library.multiply,
    "**": library.power,
    "%": library.percent,
}


class _Piece(str):
    """Output with its place. It survives Jinja's `str()`, and turns into a plain string once a macro joins it."""

    place: tuple[str, int, bool]

    def __str__(self) -> str:
        return self


@pass_context
def _emit(_: Context, value: Any, file: str, line: int, literal: bool) -> _Piece:
    if value is None:
        raise Fault("this expression has no value; check the name, or add `| default(..., true)`")
    piece = _Piece(str(value).lower() if isinstance(value, bool) else value)
    piece.place = file, line, literal
    limits.charge(len(piece) + limits.ITEM_BYTES)
    return piece


def _emit_captured(context: Context, value: Any) -> str:
    """Inside a macro or a captured block the pieces pile up in a list, so they are kept plain and small."""
    return str.__str__(_emit(context, value, "", 0, False))


def _step(_: Context, value: Any) -> Any:
    limits.step()
    return value


# Names with a space, which a template cannot spell.
_INSTRUMENTS = {
    "shellac emit": _emit,
    "shellac capture": pass_context(_emit_captured),
    "shellac check": pass_context(lambda _, value: value if value is UNKNOWN else library.checked(value)),
    "shellac step": pass_context(_step),
    "shellac concat": pass_context(lambda _, items: limits.charge_for("".join(map(str, items)))),
}


def _through(instrument: str, node: nodes.Node, *constants: Any) -> nodes.Filter:
    arguments = [nodes.Const(constant) for constant in constants]
    return nodes.Filter(node, f"shellac {instrument}", arguments, [], None, None, lineno=node.lineno)


class _Instrumenter(NodeTransformer):
    def __init__(self, file: str, environment: jinja2.Environment) -> None:
        self.file = file
        self.environment = environment
        self.captured = 0

    def visit(self, node: nodes.Node, *_: Any, **__: Any) -> Any:
        if isinstance(node, nodes.Filter | nodes.Test):  # Jinja would wait until the branch is taken
            kind = type(node).__name__.lower()
            if node.name not in getattr(self.environment, f"{kind}s"):
                raise TemplateError(self.file, node.lineno, f"unknown {kind} {node.name}")
        captures = isinstance(node, nodes.Macro | nodes.CallBlock | nodes.AssignBlock | nodes.FilterBlock)
        captures = captures or (isinstance(node, nodes.For) and node.recursive)
        self.captured += captures
        self.generic_visit(node)
        self.captured -= captures
        if isinstance(node, nodes.Output):
            return [nodes.Output([self._emitted(child)], lineno=child.lineno) for child in node.nodes]
        if isinstance(node, nodes.For | nodes.Template | nodes.Block):
            step = _through("step", nodes.Const(0, lineno=node.lineno))
            node.body.insert(0, nodes.ExprStmt(step, lineno=node.lineno))
            if isinstance(node, nodes.For) and node.test:
                node.test = _through("step", node.test)
        if isinstance(node, nodes.Compare):
            return _through("step", node)
        if isinstance(node, nodes.Concat):
            return _through("concat", _through("check", nodes.List(node.nodes, lineno=node.lineno)))
        builds = isinstance(node, nodes.List | nodes.Dict) or (isinstance(node, nodes.Tuple) and node.ctx == "load")
        if builds or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)):
            return _through("check", node)
        return node

    def _emitted(self, child: nodes.Expr) -> nodes.Filter:
        literal = isinstance(child, nodes.TemplateData)
        value = nodes.Const(child.data, lineno=child.lineno) if isinstance(child, nodes.TemplateData) else child
        if self.captured:
            return _through("capture", value)
        return _through("emit", value, self.file, child.lineno, literal)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops: ClassVar[frozenset[str]] = frozenset(_OPERATORS)  # type: ignore[misc]
    sources = ""

    def _missing(self, owner: Any, name: Any) -> jinja2.Undefined:
        shown = name if isinstance(name, str) and name in self.sources else "(a computed name)"  # may be a secret
        return self.undefined(owner.lacks(shown) if isinstance(owner, Record) else f"unknown field {shown}")

    def getitem(self, obj: Any, argument: Any) -> Any:
        if obj is UNKNOWN or argument is UNKNOWN:
            return UNKNOWN
        try:
            return (obj.fields if isinstance(obj, Record) else obj)[argument]
        except (TypeError, LookupError):
            return self._missing(obj, argument)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """A key wins over a method, so that a value may be called `items`."""
        if obj is UNKNOWN or isinstance(obj, Record | jinja2.Undefined):
            return self.getitem(obj, attribute)
        if isinstance(obj, dict):
            if attribute == "get" and attribute not in obj:
                return lambda key, fallback=None: self._get(obj, key, fallback)
            is_method = attribute in ("items", "keys", "values") and attribute not in obj
            return getattr(obj, attribute) if is_method else self.getitem(obj, attribute)
        if isinstance(text := text_of(obj), str) and attribute in library.STRING_METHODS:
            return partial(library.STRING_METHODS[attribute], text)
        if isinstance(obj, LoopContext | jinja2.utils.Namespace | jinja2.environment.TemplateModule):
            return super().getattr(obj, attribute)
        if attribute in getattr(obj, "_fields", ()):  # the result of groupby
            return getattr(obj, attribute)
        return self._missing(obj, attribute)

    def _get(self, mapping: dict[Any, Any], key: Any, fallback: Any) -> Any:
        found = self.getitem(mapping, key)
        return fallback if isinstance(found, jinja2.Undefined) else found

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        if __obj is UNKNOWN:
            return UNKNOWN
        if isinstance(__obj, Macro) and (__obj.catch_varargs or __obj.catch_kwargs):
            library.checked([args, kwargs])
        limits.step()
        return library.checked(super().call(__context, __obj, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if left is UNKNOWN or right is UNKNOWN:
            return UNKNOWN
        return library.checked(_OPERATORS[operator](left, right))


class _Loader(jinja2.BaseLoader):
    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files

    def load(self, environment: jinja2.Environment, name: str, globals: Any = None) -> jinja2.Template:
        if name not in self.files:
            raise jinja2.TemplateNotFound(name)
        source = self.files[name]
        tokens = (token for token in environment.lex(source, name, name) if token[1] != "whitespace")
        for line, _, _ in islice(tokens, limits.TOKENS // 4, None):  # compiling one costs four times Go's memory
            raise TemplateError(name, line, f"the template has more than {limits.TOKENS // 4:,} tokens")
        tree = _Instrumenter(name, environment).visit(environment.parse(source, name, name))
        tree.set_environment(environment)
        limits.step()
        return environment.template_class.from_code(environment, environment.compile(tree, name, name), globals)


class JinjaEngine:
    def __init__(self, files: Mapping[str, str], delimiters: tuple[str, str]) -> None:
        self.files = files
        tags = (*jinja_tags(delimiters, "%"), *delimiters, *jinja_tags(delimiters, "#"))
        if len(set(tags[::2])) < 3:
            raise TemplateError(next(iter(files)), 0, f"the delimiter {delimiters[0]} is needed for blocks or comments")
        self.sandbox = _Sandbox(
            *tags,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            optimized=False,
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.loopcontrols"],
            loader=_Loader(files),
            auto_reload=False,
        )
        self.sandbox.sources = "\n".join(files.values())
        self.sandbox.filters = {**library.FILTERS, **_INSTRUMENTS}
        self.sandbox.tests = dict(library.TESTS)
        self.sandbox.globals = dict(library.GLOBALS)

    def render(self, name: str, root: Record, environment: dict[str, Any], output: Output) -> None:
        file, line = name, 1
        try:
            for piece in self.sandbox.get_template(name).generate(root.fields):
                file, line, literal = piece.place if isinstance(piece, _Piece) else (file, line, False)
                output.write(piece, file, line, literal=literal)
                line += piece.count("\n") * literal
        except TemplateError:
            raise
        except jinja2.TemplateSyntaxError as error:
            raise TemplateError(error.name or name, error.lineno, error.message or "invalid syntax") from None
        except Exception as error:  # a template can make Python raise nearly anything
            for frame, number in traceback.walk_tb(error.__traceback__):
                if frame.f_code.co_filename in self.files:
                    file, line = frame.f_code.co_filename, number
            raise TemplateError(file, line, self._cause(error)) from None

    def _cause(self, error: Exception) -> str:
        """Python's messages quote values, so only those known to name types and source text are passed on."""
        message = str(error)
        if isinstance(error, AuthorsFault):
            return error.cause(self.sandbox.sources)
        if isinstance(error, jinja2.TemplateNotFound):
            return f"no file is named {message}" if message in self.sandbox.sources else "no file has the computed name"
        if isinstance(error, RecursionError | SyntaxError):
            return "the template is nested too deeply, or calls itself without end"
        if isinstance(error, SecurityError):
            return "the sandbox refuses this as unsafe"
        if isinstance(error, Fault | ZeroDivisionError):
            return message
        quoted = re.findall(r"""'([^']*)'|"([^"]*)\"""", message)
        harmless = all(
            word in self.sandbox.sources
            or word in ("int", "float", "str", "list", "dict", "bool", "NoneType", "Record")
            for word in map("".join, quoted)
        )
        if harmless and isinstance(error, jinja2.TemplateRuntimeError | TypeError):
            return message
        return f"an expression cannot work with these values ({type(error).__name__})"
