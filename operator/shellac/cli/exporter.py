"""`shellac exporter`: the third container that IBM's and cloud-vinyl's specs can ask for.

The agent already has the metrics. This offers them on another port, from a container that holds no token.
"""

import argparse
import contextlib
import http.client
import signal
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from _shellac.contracts import ports


class _Relay(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != "/metrics":
            return self.send_error(404)
        try:
            with contextlib.closing(http.client.HTTPConnection(ports.LOOPBACK, ports.API, timeout=20)) as agent:
                agent.request("GET", "/metrics")
                response = agent.getresponse()
                body = response.read()
        except (OSError, http.client.HTTPException):
            return self.send_error(503, "The agent does not answer")
        self.send_response(response.status)
        self.send_header("Content-Type", response.getheader("Content-Type", "text/plain"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would say nothing."""


class _Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        super().server_bind()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=9131, help="where to listen (default: 9131)")


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # process 1 has no default handlers
    _Server(("", args.port), _Relay).serve_forever()
    return 0
