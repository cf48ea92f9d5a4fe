"""Parses the requests of invalidation clients.

General HTTP libraries refuse what these clients send: the methods BAN and PURGEKEYS, no Host, very long headers. They
also rewrite the target, which has to reach Varnish byte for byte.
"""

import functools
import re

from _shellac.invalidation.model import Refusal
from _shellac.invalidation.request import Request

MAX_HEAD_BYTES = 64 << 10
MAX_TARGET_BYTES = 256 << 10  # Varnish takes 64 KiB, and a purge may escape every byte of that
MAX_BODY_BYTES = 1 << 20

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_REQUEST_LINE = re.compile(rf"({_TOKEN}) ([^\x00-\x20\x7f]+) HTTP/1\.([01])\r?\n")
_HEADER_LINES = re.compile(rf"(?:{_TOKEN}:[^\x00-\x08\x0a-\x1f\x7f]*+\r?\n)*+")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,8})(?:;[^\r\n]{0,200})?\r\n")


class RequestParser:
    def __init__(self) -> None:
        self.buffer = bytearray()
        self.keep_alive = True
        self.wants_continue = False
        self._request: Request | None = None
        self._length = 0  # of the body, or -1 if it is chunked
        self._chunks = bytearray()
        self._searched = 0

    @property
    def midway(self) -> bool:
        return bool(self.buffer or self._request)

    @property
    def held(self) -> int:
        return len(self.buffer) + len(self._chunks)

    def next_request(self) -> Request | None:
        """None until all of it is in `buffer`. Raises Refusal, and then the connection cannot be read on."""
        request = self._request = self._request or self._read_head()
        if not request or (self._length and not self._read_body(request)):
            return None
        self._request, self.wants_continue = None, False
        return request

    def _read_head(self) -> Request | None:
        buffer = self.buffer
        if buffer.startswith((b"\r", b"\n")):
            buffer[:] = buffer.lstrip(b"\r\n")
        end = _END_OF_HEAD.search(buffer, self._searched)
        if (length := end.start() if end else len(buffer) - 2) > MAX_HEAD_BYTES:
            line_length = found if (found := buffer.find(b"\n")) >= 0 else len(buffer)
            if line_length > MAX_TARGET_BYTES:
                raise Refusal(414, f"the URL is longer than {MAX_TARGET_BYTES} bytes")
            if length - line_length > MAX_HEAD_BYTES:
                raise Refusal(431, f"the request's headers are larger than {MAX_HEAD_BYTES} bytes")
        if not end:
            self._searched = max(length, 0)
            return None
        head, self._searched = buffer[: length + 1].decode("latin-1"), 0
        del buffer[: end.end()]
        if not (first := _REQUEST_LINE.match(head)):
            raise Refusal(400, "this is not an HTTP/1 request")
        headers, closes, self._length = _headers(head[first.end() :])
        self.keep_alive = not closes and first[3] == "1"
        self.wants_continue = "expect" in headers
        return Request(first[1], first[2], headers.copy())

    def _read_body(self, request: Request) -> bool:
        buffer = self.buffer
        if self._length > 0:
            if len(buffer) < self._length:
                return False
            request.body = bytes(buffer[: self._length])
            del buffer[: self._length]
            return True
        while (line := _CHUNK_SIZE.match(buffer)) or b"\n" in buffer[:256] or len(buffer) >= 256:
            if not line:
                raise Refusal(400, "a chunk has no size")
            size, start = int(line[1], 16), line.end()
            _check_size(len(self._chunks) + size)
            if len(buffer) < start + size + 2:
                break
            if buffer[start + size : start + size + 2] != b"\r\n":
                raise Refusal(400, "a chunk is longer than it says, or trailers follow")
            self._chunks += buffer[start : start + size]
            del buffer[: start + size + 2]
            if not size:
                request.body, self._chunks = bytes(self._chunks), bytearray()
                return True
        return False


@functools.lru_cache(maxsize=8)  # a client that purges URLs sends the same ones each time
def _headers(lines: str) -> tuple[dict[str, str], bool, int]:
    """Also whether they end the connection, and the length of the body."""
    if not _HEADER_LINES.fullmatch(lines):
        raise Refusal(400, "a header is malformed")
    headers: dict[str, str] = {}
    for line in lines.split("\n")[:-1]:
        name, _, value = line.partition(":")
        name, value = name.lower(), value.strip(" \t\r")
        headers[name] = f"{headers[name]},{value}" if name in headers else value
    return headers, "close" in headers.get("connection", "").lower(), _body_length(headers)


def _body_length(headers: dict[str, str]) -> int:
    if "transfer-encoding" in headers:
        if headers["transfer-encoding"].lower() != "chunked" or "content-length" in headers:
            raise Refusal(400, "the body's length is ambiguous")
        return -1
    length = headers.get("content-length", "0")
    if not (length.isascii() and length.isdigit()):
        raise Refusal(400, "Content-Length is not a number")
    return _check_size(int(length.lstrip("0")[:12] or "0"))


def _check_size(size: int) -> int:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"the body is larger than {MAX_BODY_BYTES} bytes")
    return size
