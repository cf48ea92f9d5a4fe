"""Regular expressions for templates, on RE2.

RE2 has Go's syntax and never backtracks. Python's own engine could hold the interpreter for hours, with every other
task of the agent behind it. The library is loaded only by a template that uses it.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from . import limits
from .errors import Fault

_WORK = 50_000_000  # a search costs at most the length of the text times the size of the program


def matches(pattern: str, text: str) -> Iterator[Any]:
    """Successive matches. As in Go, an empty match that touches the previous match does not count."""
    try:
        import re2  # type: ignore[import-untyped]
    except ImportError:
        raise Fault("regular expressions need the Python package google-re2") from None
    options = re2.Options()
    options.max_mem = 1 << 18
    options.log_errors = False  # the library would print the pattern, which may be a secret
    try:
        compiled = re2.compile(pattern, options)
    except re2.error:
        raise Fault("the regular expression is too large or not valid RE2 syntax") from None
    finally:
        re2.purge()
    if compiled.programsize * len(text) > _WORK:
        raise Fault("the regular expression is too large for a text of this length")
    previous_end = -1
    for match in compiled.finditer(text):
        limits.current().steps |= 15
        limits.charge(limits.ITEM_BYTES)
        if match.start() != match.end() or match.start() != previous_end:
            yield match
        previous_end = match.end()


def find(pattern: str, text: str) -> str | None:
    return next((match.group() for match in matches(pattern, text)), None)


def substitute(pattern: str, text: str, replacement: Callable[[Any], str]) -> str:
    pieces = []
    position = size = 0
    for match in matches(pattern, text):
        pieces += [text[position : match.start()], replacement(match)]
        size += len(pieces[-1])
        limits.allow(size)
        position = match.end()
    return "".join(pieces) + text[position:]


def expand(reference: str, replacement: str) -> Callable[[Any], str]:
    """Fill in the groups that `reference` finds in a replacement. One with no group is an escaped sign."""

    def fill(match: Any) -> str:
        def group(found: re.Match[str]) -> str:
            if not found.lastindex:
                return found[0][-1]
            name = found[found.lastindex]
            index = int(name) if name.isdecimal() else match.re.groupindex.get(name, -1)
            return limits.charge_for(match.group(index) or "") if 0 <= index <= match.re.groups else ""

        return re.sub(reference, group, replacement)

    return fill


def escape(text: str) -> str:
    return text.translate({ord(sign): "\\" + sign for sign in r"\.+*?()|[]{}^$"})
