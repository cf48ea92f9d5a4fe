"""What may stand between a client and the API server: another certificate, a proxy, or a broken load balancer."""

import contextlib
import json
import select
import socket
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from providers.control_plane import kubeconfig_for

from .certificates import authority_without_key_usage


@contextlib.contextmanager
def serving(handler):
    """Yields the port."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def relay(one, other):
    peers = {one: other, other: one}
    with one, other, contextlib.suppress(OSError):
        while True:
            for source in select.select(list(peers), [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                peers[source].sendall(data)


@contextlib.contextmanager
def behind_authority_without_key_usage(kube, folder):
    """Yields a kubeconfig that reaches the real API server through TLS with such an authority."""
    authority, address = authority_without_key_usage(folder), urlsplit(kube.server)
    outer, inner = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context(cafile=kube.ca_file)
    outer.load_cert_chain(folder / "server.crt", folder / "server.key")
    if kube.session.cert:
        inner.load_cert_chain(*kube.session.cert)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                client = outer.wrap_socket(self.request, server_side=True)
                server = socket.create_connection((address.hostname, address.port))
                relay(client, inner.wrap_socket(server, server_hostname=address.hostname))

    with serving(Handler) as port:
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(authority)}
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig_for(cluster, kube.token or "unused")))
        yield folder / "kubeconfig"


@contextlib.contextmanager
def answering(*answers):
    """Yields the URL of a server that gives each (status, content type, body) in turn, and then the last for ever."""
    remaining = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content_type, body = remaining.pop(0) if remaining[1:] else remaining[0]
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_PATCH = answer

        def log_message(self, *_):
            pass

    with serving(Handler) as port:
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def http_proxy(kube):
    """Yields its address and the headers of each CONNECT. Every tunnel leads to the API server."""
    seen, address = [], urlsplit(kube.server)

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            seen.append(self.headers)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            relay(self.connection, socket.create_connection((address.hostname, address.port)))

    with serving(Handler) as port:
        yield f"127.0.0.1:{port}", seen
