"""Cuts a Go template into text and the tokens of its actions, and applies the trim markers."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import TemplateError
from ..text import decode, encode

_SPACE = " \t\r\n"
_TOKEN = re.compile(
    r"""(?P<space>[ \t\r\n]+)
    |(?P<string>"(?:[^"\\\n]|\\.)*+"|`[^`]*`)
    |(?P<character>'(?:[^'\\\n]|\\.)*+')
    |(?P<number>[+-]?\.?[0-9](?:[eEpP][+-]|[\w.])*+)
    |(?P<field>\.\w+)
    |(?P<variable>\$\w*)
    |(?P<word>\w++(?![$"`']))
    |(?P<sign>:=|[=|(),.])""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|([0-3][0-7]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_SIMPLE_ESCAPES = dict(zip(b"abfnrtv\\", b"\a\b\f\n\r\t\v\\", strict=True))


class Token(NamedTuple):
    kind: str  # text, open, close, constant, field, variable, word, or the sign itself
    text: str
    line: int
    spaced: bool = False  # whether space comes before it
    value: Any = None


def _unquote(literal: str) -> str:
    if literal[0] == "`":
        return literal[1:-1].replace("\r", "")

    def unescape(match: re.Match[bytes]) -> bytes:
        if match[1] or match[2]:
            return bytes([int(match[1], 16) if match[1] else int(match[2], 8)])
        if match[3] or match[4]:
            return chr(int(match[3] or match[4], 16)).encode()
        return match[5] if match[5] == literal[0].encode() else bytes([_SIMPLE_ESCAPES[match[5][0]]])

    return decode(_ESCAPE.sub(unescape, encode(literal[1:-1])))


def parse_integer(text: str) -> int:
    """An integer as Go spells it, where a leading zero means octal."""
    value = int(text, 8 if re.fullmatch(r"[+-]?0[0-9_]+", text) else 0)
    if not -(2**63) <= value < 2**63:
        raise ValueError(text)
    return value


def _constant(kind: str, text: str) -> Any:
    if kind == "string":
        return _unquote(text)
    if kind == "character":
        return ord(_unquote(text))
    if "x" in text.lower():
        return float.fromhex(text) if "p" in text.lower() else parse_integer(text)
    return float(text) if re.search(r"[.eE]", text) else parse_integer(text)


def tokens(file: str, source: str, delimiters: tuple[str, str]) -> Iterator[Token]:
    left, right = delimiters
    closing = re.compile(rf"(?:[ \t\r\n]++(-)?)?{re.escape(right)}")
    position, line = 0, 1
    trim_next = False

    def advance(to: int) -> None:
        nonlocal position, line
        line += source.count("\n", position, to)
        position = to

    while True:
        start = source.find(left, position)
        end = len(source) if start < 0 else start
        if trim_next:
            advance(end - len(source[position:end].lstrip(_SPACE)))
        marker = source[end + len(left) : end + len(left) + 2]
        trim_previous = start >= 0 and len(marker) == 2 and marker[0] == "-" and marker[1] in _SPACE
        text = source[position:end].rstrip(_SPACE if trim_previous else "")
        if text:
            yield Token("text", text, line)
        if start < 0:
            return
        advance(start)
        opened = line
        advance(start + len(left) + 2 * trim_previous)

        if source.startswith("/*", position):
            comment_end = source.find("*/", position + 2)
            close = closing.match(source, comment_end + 2) if comment_end >= 0 else None
            if not close or len(close[0]) != len(right) + 2 * bool(close[1]):
                raise TemplateError(file, opened, f"a comment must end with */{right} or */ -{right}")
        else:
            yield Token("open", left, opened)
            spaced = True
            while not (close := closing.match(source, position)):
                match = _TOKEN.match(source, position)
                if not match:
                    if source.find(right, position) < 0:
                        raise TemplateError(file, opened, f"{left} is never closed with {right}")
                    if source[position] in "\"'`":
                        raise TemplateError(file, line, "a quoted string is never closed")
                    raise TemplateError(file, line, f"unexpected {source[position]!r} in an action")
                kind, text = match.lastgroup or "", match[0]
                if kind in ("string", "character", "number"):
                    try:
                        yield Token("constant", text, line, spaced, _constant(kind, text))
                    except (ValueError, KeyError, TypeError, OverflowError):
                        raise TemplateError(file, line, f"{text[:40]} is not a valid {kind}") from None
                elif kind != "space":
                    yield Token(text if kind == "sign" else kind, text, line, spaced)
                spaced = kind == "space"
                advance(match.end())
            yield Token("close", right, line)
        trim_next = bool(close[1])
        advance(close.end())
