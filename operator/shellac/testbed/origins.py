"""Stand-ins for a cache's backends. Each has a loopback port of its own, which is how a test tells them apart."""

import contextlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from _shellac.contracts.ports import LOOPBACK
from _shellac.diagnostics.cache_tests import DEFAULT_ORIGIN
from _shellac.invalidation.model import wire_text


@dataclass(frozen=True)
class Fetch:
    url: str
    headers: dict[str, str]


def header_values(message: Message) -> dict[str, str]:
    """By name in lower case, with repeated headers joined."""
    joined = {name.lower(): ", ".join(message.get_all(name, [])) for name in message}
    return {name: value.encode("latin-1").decode(errors="replace") for name, value in joined.items()}


class Origins(contextlib.ExitStack):
    def __init__(self, probe_statuses: Mapping[str, int]) -> None:
        super().__init__()
        self.response: Mapping[str, Any] = DEFAULT_ORIGIN
        self.pages: dict[str, Mapping[str, Any]] = {}  # earlier steps' responses, which serve as ESI fragments
        self.fetches: list[Fetch] = []
        self.names: dict[int, str] = {}  # by port
        self.probe_statuses = probe_statuses

    def port_of(self, backend: str) -> int:
        if backend not in self.names.values():
            server = self.enter_context(ThreadingHTTPServer((LOOPBACK, 0), self._handler(backend)))
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            self.callback(server.shutdown)
            self.names[server.server_port] = backend
        return next(port for port, name in self.names.items() if name == backend)

    def _respond(self, backend: str, fetch: Fetch) -> Mapping[str, Any]:
        if not fetch.headers.keys() & {"x-varnish", "x-vinyl", "x-forwarded-for"}:  # a probe
            return DEFAULT_ORIGIN | {"status": self.probe_statuses.get(backend, 200)}
        self.fetches.append(fetch)
        is_fragment = any(f'src="{fetch.url}"' in page["body"] for page in self.pages.values())
        return self.pages.get(fetch.url, DEFAULT_ORIGIN) if is_fragment else self.response

    def _handler(self, backend: str) -> type[BaseHTTPRequestHandler]:
        respond = self._respond

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def __getattr__(self, name: str) -> Any:
                if not name.startswith("do_"):
                    raise AttributeError(name)
                return self.answer

            def answer(self) -> None:
                response = respond(backend, Fetch(self.path, header_values(self.headers)))
                if response["down"]:
                    self.close_connection = True
                    return
                body = b"" if response["status"] in (204, 304) else response["body"].encode()
                given = {name.title(): value for name, value in response["headers"].items()}
                framing = {"Content-Length": str(len(body)), "Connection": "close"}
                self.send_response_only(response["status"])
                for name, value in ({"Content-Type": "text/html"} | given | framing).items():
                    self.send_header(name, wire_text(value))
                with contextlib.suppress(OSError):
                    self.end_headers()
                    self.wfile.write(b"" if self.command == "HEAD" else body)

            def log_message(self, *_: Any) -> None:
                pass

        return Handler
