"""A receiver of real OTLP, by gRPC or HTTP, that keeps the spans."""

import http.server
import secrets
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from .waiting import wait_until

_KINDS = {2: "server", 3: "client"}


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    """`tls` is the files of a certificate and its key. It answers only while `is_awake` is set."""

    def __init__(self, address, protocol="grpc", tls=None):
        self.spans, self.received, self.headers, self.is_awake = [], b"", {}, threading.Event()
        self.keeps = True
        self.is_awake.set()
        port = (self._serve_grpc if protocol == "grpc" else self._serve_http)(address, tls)
        self.port, self.otlp = port, {"endpoint": f"{address}:{port}", "protocol": protocol, "insecure": not tls}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.is_awake.set()
        self._stop()

    def _serve_grpc(self, address, tls):
        server = grpc.server(ThreadPoolExecutor(4))
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(self, server)
        if tls:
            pair = tls[1].read_bytes(), tls[0].read_bytes()
            port = server.add_secure_port(f"{address}:0", grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port(f"{address}:0")
        server.start()
        self._stop = lambda: server.stop(0).wait()
        return port

    def _serve_http(self, address, tls):
        collector = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                assert (self.path, self.headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
                body = self.rfile.read(int(self.headers["Content-Length"]))
                collector.take(trace_service_pb2.ExportTraceServiceRequest.FromString(body), self.headers.items())
                self.send_response(200)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer((address, 0), Handler)
        server.handle_error = lambda *_: None  # The tracer has given up on a collector that slept.
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._stop = lambda: (server.shutdown(), server.server_close())
        return server.server_port

    def Export(self, request, context):
        self.take(request, context.invocation_metadata())
        return trace_service_pb2.ExportTraceServiceResponse()

    def take(self, request, headers):
        self.is_awake.wait()
        if not self.keeps:
            return
        self.received += request.SerializeToString()
        self.headers = {name.lower(): value for name, value in headers}
        self.spans += [
            SimpleNamespace(
                name=span.name,
                kind=_KINDS[span.kind],
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                start=span.start_time_unix_nano / 1e9,
                end=span.end_time_unix_nano / 1e9,
                error=span.status.message,
                attributes=_values(of_pod.resource.attributes) | _values(span.attributes),
            )
            for of_pod in request.resource_spans
            for scope in of_pod.scope_spans
            for span in scope.spans
        ]

    def trace(self, trace, count):
        """Waits for that many spans of a trace. They come in the order of their starts."""

        def arrived():
            found = sorted((span for span in self.spans if span.trace == trace), key=lambda span: span.start)
            assert len(found) >= count, found
            return found

        return wait_until(arrived, f"{count} spans")

    def path_to(self, trace, span_id, root=""):
        """Waits for a span and all that lie between it and `root`. The outermost comes first."""

        def arrived():
            by_id, path = {span.id: span for span in self.spans if span.trace == trace}, []
            while (wanted := path[0].parent if path else span_id) != root:
                assert wanted in by_id, (wanted, by_id)
                path.insert(0, by_id[wanted])
            return path

        return wait_until(arrived, "the spans")

    def await_tracer(self, get):
        """varnishlog begins a moment after varnishd, and reads nothing from before that."""

        trace = secrets.token_hex(16)

        def is_traced():
            get("/first", {"traceparent": f"00-{trace}-{'1' * 16}-01"})
            return any(span.trace == trace and span.parent == "1" * 16 for span in self.spans)

        wait_until(is_traced, "the first span", interval=0.25)
