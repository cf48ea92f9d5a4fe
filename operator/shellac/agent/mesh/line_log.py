"""The latest lines that an agent wrote, for the next agent in its pod. Two files take turns."""

import json
import logging
import os
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

_FILE_BYTES = 1 << 20


class LineLog:
    """What is read has no gaps, and ends with the last line that was written whole. It may be empty."""

    def __init__(self, path: Path) -> None:
        self._files = path.with_suffix(".older"), path
        self._descriptor, self._size = -1, _FILE_BYTES

    def read(self) -> list[Any]:
        """Each line as JSON."""
        lines = (line for file in filter(Path.exists, self._files) for line in file.read_bytes().split(b"\n")[:-1])
        try:
            return list(map(json.loads, lines))
        except ValueError:  # A node that lost power can leave anything in a file.
            self._discard()
            return []

    def append(self, line: bytes) -> None:
        try:
            if self._size >= _FILE_BYTES:
                self._open()
            if os.write(self._descriptor, line) < len(line):
                raise OSError("the disk is full")
            self._size += len(line)
        except OSError as error:
            log.debug("cannot write %s: %s", self._files[1], error)
            self._discard()

    def _discard(self) -> None:
        self._size = _FILE_BYTES
        for file in self._files:
            file.unlink(missing_ok=True)

    def _open(self) -> None:
        older, newer = self._files
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1
        if newer.exists() and newer.stat().st_size >= _FILE_BYTES:
            newer.replace(older)
        self._descriptor = os.open(newer, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._size = newer.read_bytes().rfind(b"\n") + 1
        os.ftruncate(self._descriptor, self._size)
