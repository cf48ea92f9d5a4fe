"""`shellac tracer`. The SDK's queue is bounded, so what a slow collector does not take is dropped."""

import argparse
import os
import signal
import sys
import time
from pathlib import Path

from _shellac.contracts import layout
from _shellac.contracts.version import VERSION
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from .transactions import Span, read_spans

_BATCH_MILLISECONDS = 1000
_EXPORT_SECONDS = 5  # A pod that stops waits this long for a collector that is down.


class _GivenIds(IdGenerator):
    """The VCL has chosen them, and told the origin."""

    span: Span

    def generate_trace_id(self) -> int:
        return self.span.trace_id

    def generate_span_id(self) -> int:
        return self.span.span_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--endpoint", required=True, metavar="HOST:PORT", help="the collector")
    parser.add_argument("--protocol", choices=("grpc", "http/protobuf"), default="grpc", help="(default: grpc)")
    parser.add_argument("--insecure", action="store_true", help="use no TLS")
    parser.add_argument("--service-name", required=True, help="the spans' service.name")
    pipe = Path(layout.VARNISH_DIR, layout.SPANS_PIPE)
    parser.add_argument("--pipe", type=Path, default=pipe, help="where varnishlog writes")


def run(args: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # The provider sends what is left at the exit.
    pod = {"k8s.pod.name": os.environ.get("POD_NAME", ""), "k8s.namespace.name": os.environ.get("POD_NAMESPACE", "")}
    ids = _GivenIds()
    provider = TracerProvider(ALWAYS_ON, Resource.create({"service.name": args.service_name, **pod}), id_generator=ids)
    provider.add_span_processor(BatchSpanProcessor(_exporter(args), schedule_delay_millis=_BATCH_MILLISECONDS))
    tracer = provider.get_tracer("shellac", VERSION)
    while True:
        while not args.pipe.exists():
            time.sleep(0.1)
        with args.pipe.open(errors="replace") as lines:
            for ids.span in read_spans(lines):
                _record(tracer, ids.span)


def _exporter(args: argparse.Namespace) -> SpanExporter:
    url = f"{'http' if args.insecure else 'https'}://{args.endpoint}"
    # Each takes tens of megabytes, so only one is loaded.
    if args.protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter(url, timeout=_EXPORT_SECONDS)
    from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

    return over_http.OTLPSpanExporter(f"{url}/v1/traces", timeout=_EXPORT_SECONDS)


def _record(tracer: trace.Tracer, span: Span) -> None:
    parent = trace.NonRecordingSpan(trace.SpanContext(span.trace_id, span.parent_id, is_remote=span.is_request))
    kind = trace.SpanKind.SERVER if span.is_request else trace.SpanKind.CLIENT
    started = tracer.start_span(
        span.name, trace.set_span_in_context(parent), kind, span.attributes, start_time=span.start
    )
    if span.error:
        started.set_status(trace.StatusCode.ERROR, span.error)
    started.end(span.end)
