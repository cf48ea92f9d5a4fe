"""Rendered text that remembers where each of its lines came from, so that a compiler's message can name the source."""

from __future__ import annotations

from array import array

from . import limits
from .errors import Fault
from .text import encode


class Output:
    def __init__(self, computed: set[str] | None = None) -> None:
        self.computed = computed  # if given, collects what expressions print
        self._data = bytearray()
        self._files = [""]
        self._lines = array("I", [0])
        self._blank = True  # a line belongs to whatever writes its first visible character

    @property
    def text(self) -> str:
        return self._data.decode("utf-8", "replace")

    def origin(self, line: int) -> tuple[str, int]:
        index = min(max(line, 1), len(self._lines)) - 1
        return self._files[index], self._lines[index]

    def write(self, text: str, file: str, line: int, *, literal: bool) -> None:
        """Literal text moves down the source as it goes. All that an expression prints belongs to its line."""
        breaks = text.count("\n")
        self._data += encode(text)
        if len(self._data) > limits.OUTPUT_BYTES or len(self._lines) + breaks > limits.OUTPUT_LINES:
            raise Fault(limits.TOO_LONG)
        if not literal and self.computed is not None:
            self.computed.add(text)
        if self._blank:
            self._files[-1], self._lines[-1] = file, line
        if breaks:
            self._files += [file] * breaks
            self._lines.extend(range(line + 1, line + breaks + 1) if literal else [line] * breaks)
            self._blank = not text[text.rindex("\n") :].strip()
        elif self._blank:
            self._blank = not text.strip()

    def copy(self, source: Output, text: str, line: int) -> None:
        """Append a stretch of another output that starts on its line `line`."""
        start = 0
        while start < len(text):
            end = text.find("\n", start) + 1 or len(text)
            self.write(text[start:end], *source.origin(line), literal=True)
            start, line = end, line + 1
