"""The tracer's container beside real pods, and a receiver that decodes OTLP."""

import contextlib
import secrets
import signal
import time

import pytest
from _shellac.contracts.topology import sample_topology
from _shellac.vcl import render_vcl

from tests.support.certificates import Authority
from tests.support.collector import Collector
from tests.support.lab import new_address
from tests.support.local_cache import fresh
from tests.support.pods import PodCache
from tests.support.sites import Page

CALLER = "00f067aa0ba902b7"
SNIPPETS = {
    "vclRecv": 'if (req.url ~ "^/synth") { return (synth(403)); } if (req.url ~ "^/pipe") { return (pipe); }',
    "vclDeliver": 'if (req.url ~ "^/again" && req.restarts == 0) { return (restart); }',
}


def traced(flags="01"):
    trace = secrets.token_hex(16)
    return trace, {"traceparent": f"00-{trace}-{CALLER}-{flags}"}


def context_of(seen):
    """The trace and the parent that the origin was told."""
    return seen.headers["traceparent"].split("-")[1:3]


@contextlib.contextmanager
def with_tracer(kube, namespace, spec, collector, name, pods=1, **options):
    spec = spec | {"tracing": {"enabled": True, "otlp": collector.otlp} | spec.get("tracing", {})}
    with PodCache(kube, namespace, spec, pods, name, **options) as cache:
        cache.spec = spec
        for pod in cache.pods:
            collector.await_tracer(pod.get)
        yield cache


@pytest.fixture(scope="module")
def collector(kube):
    with Collector(new_address("site")) as running:
        yield running


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site, collector):
    spec = {"backends": [site.backend()], "cluster": {"enabled": True}, "esi": {"enabled": True}}
    with with_tracer(kube, module_namespace, spec | {"vcl": {"snippets": SNIPPETS}}, collector, "web", 2) as running:
        yield running


def test_one_trace_leads_from_the_caller_over_the_hop_to_the_origin(cache, site, collector):
    pod, (trace, headers), began = cache.non_owner(path := fresh()), traced(), time.time()
    pod.get(path, headers)
    (seen,) = site.fetches(path)
    assert context_of(seen)[0] == trace
    request, hop, on_owner, fetch = spans = collector.path_to(*context_of(seen), CALLER)
    assert [f"{each.kind} {each.name}" for each in spans] == ["server GET", "client hop", "server GET", "client fetch"]
    assert began - 0.01 <= request.start <= hop.start <= on_owner.start <= fetch.start < fetch.end < request.end + 1
    wanted = {"service.name": "web", "k8s.pod.name": pod.name, "url.path": path, "server.address": "www.example.com"}
    wanted |= {"http.response.status_code": 200, "shellac.outcome": "miss", "shellac.reason": "fwd=uri-miss; stored"}
    assert wanted.items() <= request.attributes.items()
    assert fetch.attributes["k8s.pod.name"] == cache.owner(path).name
    assert fetch.attributes["network.peer.address"] == site.servers[seen.endpoint].address
    assert not any(each.error for each in spans)


@pytest.mark.parametrize(
    ("prefix", "more", "outcome", "reason"),
    [
        ("/page", {}, "hit", "hit"),
        ("/again", {}, "hit", "hit"),
        ("/page", {"Cookie": "a=b"}, "pass", "fwd=bypass; detail=cookie"),
        ("/synth", {}, "synth", "detail=synth"),
        ("/pipe", {"Connection": "close"}, "pipe", "fwd=bypass"),
    ],
)
def test_a_request_has_one_span_with_its_outcome(cache, collector, prefix, more, outcome, reason):
    (trace, headers), path = traced(), fresh(prefix)
    pod = cache.owner(path) if outcome == "hit" else cache.pods[0]
    pod.get(path, more)
    pod.get(path, headers | more)
    (span,) = (each for each in collector.trace(trace, 2 if outcome == "pass" else 1) if each.kind == "server")
    assert (span.parent, span.attributes["shellac.outcome"], span.attributes["shellac.reason"]) == (
        CALLER,
        outcome,
        reason,
    )


def test_a_fragment_is_a_child_of_its_page(cache, site, collector):
    fragment, (_, headers) = fresh(), traced()
    site.pages[path := fresh()] = Page(
        f'<p><esi:include src="{fragment}"/>', {"Surrogate-Control": 'content="ESI/1.0"'}
    )
    cache.pods[0].get(path, headers)
    spans = collector.path_to(*context_of(site.fetches(fragment)[0]), CALLER)
    assert [each.attributes["url.path"] for each in spans[:2]] == [path, fragment]


def test_each_try_of_a_fetch_says_why_it_failed(cache, site, collector):
    (trace, headers), path = traced(), fresh()
    site.pages[path] = Page(takes_over=lambda _: None)
    assert cache.owner(path).get(path, headers).status == 503
    request, *tries = collector.trace(trace, 4)
    assert (request.error, len({each.id for each in tries}), {each.parent for each in tries}) == (
        "503",
        3,
        {request.id},
    )
    assert all(each.error and "http.response.status_code" not in each.attributes for each in tries)


def test_no_secret_of_the_visitors_is_exported(cache, site, collector):
    trace, headers = traced()
    headers |= {"Cookie": "id=hush", "Authorization": "Bearer hush", "Referer": "/?hush", "baggage": "user=hush"}
    site.pages["/login;jsessionid=hush?token=hush"] = Page(headers={"Set-Cookie": "id=hush", "Location": "/?hush"})
    cache.pods[0].get("/login;jsessionid=hush?token=hush", headers)
    assert collector.trace(trace, 2)[0].attributes["url.path"] == "/login"
    assert b"hush" not in collector.received


@pytest.mark.parametrize("given", [None, "nonsense", f"00-{'0' * 32}-{CALLER}-01", f"ff-{'1' * 32}-{CALLER}-01"])
def test_a_request_with_no_valid_parent_starts_a_trace(cache, site, collector, given):
    cache.pods[0].get(path := fresh(), {"traceparent": given, "tracestate": "a=b"} if given else {})
    (seen,) = site.fetches(path)
    assert collector.path_to(*context_of(seen))[0].attributes["url.path"] == path
    assert context_of(seen)[0] not in str(given) and not seen.headers["tracestate"]


def test_the_callers_decision_holds_and_the_ratio_decides_the_rest(cache, site, collector):
    pod = cache.pods[0]

    def sampled(count):
        paths = [fresh() for _ in range(count)]
        return sum(pod.get(path).status and bool(site.fetches(path)[0].headers["traceparent"]) for path in paths)

    unwanted, headers = traced("00")
    pod.get(path := fresh(), headers)
    assert site.fetches(path)[0].headers["traceparent"] == headers["traceparent"]
    try:
        cache.update(cache.spec | {"tracing": cache.spec["tracing"] | {"sampleRatio": 0.25}})
        assert 15 < sampled(200) < 90  # It is over five standard deviations to either end.
        cache.update(cache.spec | {"tracing": cache.spec["tracing"] | {"sampleRatio": 0}})
        assert sampled(20) == 0
        wanted, headers = traced()
        pod.get(path, headers)
        assert collector.trace(wanted, 1)
        assert not [span for span in collector.spans if span.trace == unwanted]
    finally:
        cache.update(cache.spec)


def test_visitors_notice_neither_a_silent_collector_nor_a_dead_tracer(cache, collector):
    pod = cache.pods[0]
    collector.is_awake.clear()
    try:
        with pod.frozen("tracer"):  # The pipe fills up.
            assert {pod.get("/popular").status for _ in range(500)} == {200}
        assert {pod.get("/popular").status for _ in range(100)} == {200}
        pod.kill("tracer")
        assert pod.get("/popular").status == 200
    finally:
        collector.is_awake.set()
        pod.start("tracer")
    collector.await_tracer(pod.get)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_tls_and_a_token_with_vcl_of_ones_own(kube, module_namespace, site, tmp_path, protocol):
    authority, address = Authority(tmp_path), new_address("site")
    variables = {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(authority.file), "OTEL_EXPORTER_OTLP_HEADERS": "x-key=k"}
    backend = f'backend app {{ .host = "{site.servers["site-0"].address}"; .port = "{site.port}"; }}'
    with Collector(address, protocol, authority.issue("collector")) as collector:
        spec = {
            "vcl": {"fullOverride": f'vcl 4.0;\ninclude "shellac.vcl";\n{backend}'},
            "pod": {"env": [{"name": name, "value": value} for name, value in variables.items()]},
            "tracing": {"serviceName": "shop", "otlp": collector.otlp | {"endpoint": f"collector:{collector.port}"}},
        }
        hosts = {"hosts": f"127.0.0.1 localhost\n{address} collector\n"}
        with with_tracer(kube, module_namespace, spec, collector, protocol[:4], mounted=hosts) as cache:
            cache.get(path := fresh())
            request, _ = collector.path_to(*context_of(site.fetches(path)[0]))
            assert (request.attributes["service.name"], collector.headers["x-key"]) == ("shop", "k")
            cache.pods[0].signal("tracer", signal.SIGTERM)
            assert cache.pods[0].processes["tracer"].wait(30) == 0


def test_without_it_the_vcl_has_nothing_of_it(cache):
    config = cache.config(cache.spec | {"tracing": cache.spec["tracing"] | {"enabled": False}})
    text = render_vcl(config, sample_topology("web", config["spec"]["backends"])).text
    assert ("trace" in text.replace("TRACE", ""), "span" in text) == (False, False)
