"""Origins: servers in this process. For the lab's pods they stand behind a Service and an EndpointSlice."""

import contextlib
import http.server
import socket
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message

from .lab import ip, new_address

PORT = 8000
# For specs whose site goes down. After a refused connection, Varnish would not try again for a moment.
NO_HOLD_DOWN = {"varnishParameters": {"backend_remote_error_holddown": "0"}}


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    endpoint: str


@dataclass
class Page:
    body: str | bytes = ""
    headers: dict = field(default_factory=dict)  # a value of None drops the header, and a list repeats it
    status: int = 200
    hold: threading.Event | None = None  # the response waits for this, before its headers
    hold_body: threading.Event | None = None  # or half-way through its body
    takes_over: Callable | None = None  # is given the handler, and writes the whole response


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def log_message(self, *_):
        pass

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site, seen = self.server.site, Seen(self.command, self.raw_target(), self.headers, body, self.server.name)
        page = site.pages.get(seen.path) or site.pages.get("*") or Page(seen.path)
        page = page(seen) if callable(page) else page
        site.requests.append(seen)
        if page.takes_over:
            self.close_connection = True
            return page.takes_over(self)
        content = page.body.encode() if isinstance(page.body, str) else page.body
        headers = {"Cache-Control": "max-age=3600", "Content-Type": "text/html", "Content-Length": len(content)}
        if page.hold:
            page.hold.wait(60)
        self.send_response(page.status)
        for name, value in (headers | {"X-Endpoint": seen.endpoint} | page.headers).items():
            for line in value if isinstance(value, list) else [] if value is None else [value]:
                self.send_header(name, line)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2])
            if page.hold_body:
                page.hold_body.wait(60)
            self.wfile.write(content[len(content) // 2 :])

    def raw_target(self):
        return self.requestline.split(" ")[1]


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, site, name, address):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.site, self.name, self.address, self.connections = site, name, address, []
        super().__init__((address, site.port), _Handler)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def finish_request(self, request, client_address):
        if self.site.tls:
            request = self.site.tls.wrap_socket(request, server_side=True)
            self.connections.append(request)
        with request:
            super().finish_request(request, client_address)

    def verify_request(self, request, client_address):
        self.connections.append(request)
        return True

    def handle_error(self, *_):
        pass  # Varnish hangs up on responses that it no longer needs

    def stop(self):
        self.shutdown()
        self.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Origin:
    """`pages` maps a target, or "*", to a Page or to a function from a Seen to one. The rest echo their target."""

    def __init__(self, name="site", tls=None, port=PORT):
        self.name, self.tls, self.port = name, tls, port
        self.pages, self.requests, self.servers = {}, [], {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers.values():
            server.stop()

    def backend(self, name="app", **fields):
        return {"name": name, "serviceRef": {"name": self.name}, "port": 80, **fields}

    def serve(self, address):
        """Starts a server, and returns its name."""
        name = f"{self.name}-{len(self.servers)}"
        self.servers[name] = _Server(self, name, address)
        return name

    @contextlib.contextmanager
    def down(self):
        """Connections are refused, while the endpoints stay listed as ready."""
        for server in self.servers.values():
            server.stop()
        try:
            yield
        finally:
            self.servers = {name: _Server(self, name, server.address) for name, server in self.servers.items()}

    @contextlib.contextmanager
    def hanging(self, *targets):
        """These get no answer until the end, and then their pages as they were."""
        hold, before = threading.Event(), dict(self.pages)
        self.pages |= {target: Page("late", {"Cache-Control": "no-store"}, hold=hold) for target in targets}
        try:
            yield
        finally:
            self.pages = before
            hold.set()

    def fetches(self, path):
        return [seen for seen in self.requests if seen.path == path]


class Site(Origin):
    """An origin that a Service and an EndpointSlice list."""

    def __init__(self, kube, namespace, name="site", endpoints=1, ipv6=False, tls=None, port=PORT, **metadata):
        super().__init__(name, tls, port)
        self.kube, self.namespace, self.ipv6, self.listed = kube, namespace, ipv6, {}
        spec = {"clusterIP": "None", "ports": [{"name": "http", "port": 80, "targetPort": port}]}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, **metadata}, "spec": spec}
        kube.apply(service, namespace)
        for _ in range(endpoints):
            self.add()

    def add(self, zone=None, **conditions):
        """Starts a server and lists it; returns its name."""
        address = new_address("site6" if self.ipv6 else "site")
        if self.ipv6:
            ip(f"address add {address}/128 dev lo nodad")
        name = self.serve(address)
        self.listed[name] = {"addresses": [address], "targetRef": {"kind": "Pod", "name": name}}
        self.listed[name] |= {"zone": zone} if zone else {}
        self.mark(name, **conditions)
        return name

    def mark(self, name, ready=True, **conditions):
        self.listed[name]["conditions"] = {"ready": ready, **conditions}
        self.publish()

    def unlist(self, name):
        del self.listed[name]
        self.publish()

    def publish(self):
        ports = [{"name": "http", "port": self.port}]
        self.kube.apply(endpoint_slice(self.name, list(self.listed.values()), ports, self.ipv6), self.namespace)


def endpoint_slice(service, endpoints, ports, ipv6=False):
    return {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": f"{service}-{6 if ipv6 else 4}", "labels": {"kubernetes.io/service-name": service}},
        "addressType": "IPv6" if ipv6 else "IPv4",
        "endpoints": endpoints,
        "ports": ports,
    }
