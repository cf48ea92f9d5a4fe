"""Builds the tree of a Go template. Unknown functions and variables are found here, even in a branch not taken."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Any

from .. import limits
from ..errors import TemplateError
from .lexer import Token, tokens

_WORDS = {"true": True, "false": False, "nil": None}


@dataclass(slots=True)
class Operand:
    kind: str  # constant, dot, variable, function or pipeline
    value: Any
    fields: list[str]
    line: int


@dataclass(slots=True)
class Pipeline:
    commands: list[list[Operand]]
    variables: list[str]
    assigns: bool  # `=` rather than `:=`
    source: str


@dataclass(slots=True)
class Node:
    kind: str  # text, action, if, with, range, template, break or continue
    file: str
    line: int
    text: str = ""  # the text itself, or the name of a template
    pipeline: Any = None
    body: tuple[Node, ...] = ()
    otherwise: tuple[Node, ...] = ()


class Parser:
    def __init__(self, file: str, source: str, delimiters: tuple[str, str], functions: Collection[str]) -> None:
        self.file = file
        self.functions = functions
        self.tokens = list(islice(tokens(file, source, delimiters), limits.TOKENS + 1))
        if len(self.tokens) > limits.TOKENS:
            raise TemplateError(file, self.tokens[-1].line, f"the template has more than {limits.TOKENS:,} tokens")
        self.tokens += [Token("eof", "the end of the file", source.count("\n") + 1)] * 4
        self.position = 0
        self.variables = ["$"]
        self.loops = 0
        self.depth = 0
        self.definitions: dict[str, tuple[Node, ...]] = {}

    def parse(self) -> dict[str, tuple[Node, ...]]:
        """The templates that the file defines, and the file itself under its own name."""
        body, ending = self._body()
        if ending.kind != "eof":
            raise self._error(ending, f"{ending.text} has no if, range or with to belong to")
        return {**self.definitions, self.file: body}

    def _error(self, token: Token, cause: str) -> TemplateError:
        return TemplateError(self.file, token.line, cause)

    def _peek(self, ahead: int = 0) -> Token:
        return self.tokens[self.position + ahead]

    def _take(self, kind: str = "") -> Token:
        token = self._peek()
        if kind and token.kind != kind:
            raise self._error(token, f"unexpected {token.text[:40]}")
        self.position += 1
        return token

    def _enter(self, token: Token) -> None:
        self.depth += 1
        if self.depth > limits.DEPTH:
            raise self._error(token, f"the template is nested more than {limits.DEPTH} deep")

    def _body(self) -> tuple[tuple[Node, ...], Token]:
        """Nodes up to the `end` or `else` that closes them, or the end of the file."""
        nodes = []
        while (token := self._take()).kind != "eof":
            if token.kind == "text":
                nodes.append(Node("text", self.file, token.line, token.text))
            elif self._peek().text in ("end", "else"):
                return tuple(nodes), self._take()
            elif node := self._action(self._peek()):
                nodes.append(node)
        return tuple(nodes), token

    def _closed_body(self, opening: Token) -> tuple[Node, ...]:
        body, ending = self._body()
        self._end(opening, ending)
        return body

    def _end(self, opening: Token, ending: Token) -> None:
        if ending.kind == "eof":
            raise self._error(opening, f"this {opening.text} has no end")
        if ending.text != "end":
            raise self._error(ending, f"unexpected else in {opening.text}")
        self._take("close")

    def _action(self, word: Token) -> Node | None:
        if word.text in ("if", "with", "range"):
            self._enter(word)
            node = self._control(self._take())
            self.depth -= 1
            return node
        if word.text in ("define", "block", "template"):
            return self._template(self._take())
        if word.text in ("break", "continue"):
            if not self.loops:
                raise self._error(word, f"{word.text} is outside a range")
            self._take()
            self._take("close")
            return Node(word.text, self.file, word.line)
        return Node("action", self.file, word.line, pipeline=self._pipeline("close"))

    def _control(self, word: Token) -> Node:
        known = len(self.variables)
        pipeline = self._pipeline("close", most_variables=2 if word.text == "range" else 1)
        self.loops += word.text == "range"
        body, ending = self._body()
        self.loops -= word.text == "range"
        otherwise: tuple[Node, ...] = ()
        if ending.text != "else":
            self._end(word, ending)
        elif word.text != "range" and self._peek().text == word.text:
            otherwise = (self._control(self._take()),)
        else:
            self._take("close")
            otherwise = self._closed_body(word)
        del self.variables[known:]
        return Node(word.text, self.file, word.line, "", pipeline, body, otherwise)

    def _template(self, word: Token) -> Node | None:
        name = self._take().value
        if not isinstance(name, str):
            raise self._error(word, f"{word.text} needs a name in quotes")
        if word.text == "define" and self.depth:
            raise self._error(word, "define must be at the top level")
        pipeline = None
        if word.text == "define" or (word.text == "template" and self._peek().kind == "close"):
            self._take("close")
        else:
            pipeline = self._pipeline("close")
        if word.text != "template":
            outer = self.variables, self.loops
            self.variables, self.loops = ["$"], 0
            self._enter(word)
            body = self._closed_body(word)
            self.depth -= 1
            self.variables, self.loops = outer
            if _is_empty(self.definitions.get(name, ())):
                self.definitions[name] = body
            elif not _is_empty(body):
                raise self._error(word, f'the template "{name}" is defined twice')
        return None if word.text == "define" else Node("template", self.file, word.line, name, pipeline)

    def _declarations(self, most: int) -> tuple[list[str], bool]:
        if self._peek().kind != "variable" or self._peek(1).kind not in (":=", "=", ","):
            return [], False
        names = [self._take()]
        if most == 2 and self._peek().kind == ",":
            self._take()
            names.append(self._take("variable"))
        assigns = self._take("=" if self._peek().kind == "=" else ":=").kind == "="
        for name in names if assigns else ():
            self._require_variable(name)
        return [name.text for name in names], assigns

    def _require_variable(self, token: Token) -> None:
        if token.text not in self.variables:
            raise self._error(token, f"unknown variable {token.text}")

    def _pipeline(self, closer: str, most_variables: int = 1) -> Pipeline:
        variables, assigns = self._declarations(most_variables)
        start = self.position
        commands = [self._command()]
        while self._peek().kind == "|":
            self._take()
            if self._peek().kind != closer:  # Go allows a last, empty stage
                commands.append(self._command())
        for command in commands[1:]:
            if command[0].kind in ("constant", "dot") and not command[0].fields:
                raise TemplateError(self.file, command[0].line, "only a function can be given arguments")
        source = "".join(" " * token.spaced + token.text for token in self.tokens[start : self.position][:30])
        self._take(closer)
        self.variables += variables
        return Pipeline(commands, variables, assigns, source.strip()[:120])

    def _command(self) -> list[Operand]:
        if self._peek().text == "nil":
            raise self._error(self._peek(), "nil is not a command")
        operands = [self._operand()]
        while self._peek().kind not in ("|", ")", "close"):
            if not self._peek().spaced:
                raise self._error(self._peek(), f"unexpected {self._peek().text[:40]}")
            operands.append(self._operand())
        return operands

    def _operand(self) -> Operand:
        token = self._take()
        if token.kind == "constant" or token.text in _WORDS:
            return Operand("constant", _WORDS.get(token.text, token.value), [], token.line)
        if token.kind == ".":
            return Operand("dot", None, [], token.line)
        if token.kind == "field":
            operand = Operand("dot", None, [token.text[1:]], token.line)
        elif token.kind == "variable":
            self._require_variable(token)
            operand = Operand("variable", token.text, [], token.line)
        elif token.kind == "word":
            if token.text not in self.functions:
                similar = get_close_matches(token.text[:40], self.functions, 1, 0.75)
                hint = f"; did you mean {similar[0]}?" if similar else ""
                raise self._error(token, f"unknown function {token.text[:40]}{hint}")
            operand = Operand("function", token.text, [], token.line)
        elif token.kind == "(":
            self._enter(token)
            operand = Operand("pipeline", self._pipeline(")"), [], token.line)
            self.depth -= 1
        else:
            raise self._error(token, f"a value is missing before {token.text}")
        while self._peek().kind == "field" and not self._peek().spaced:
            operand.fields.append(self._take().text[1:])
        return operand


def _is_empty(body: tuple[Node, ...]) -> bool:
    return all(node.kind == "text" and not node.text.strip() for node in body)
