"""Each way of naming a backend, by where a running pod sends its requests."""

import collections
import contextlib

import pytest
from _shellac.spec.varnishcluster import default_files

from tests.support.pods import PodCache
from tests.support.sites import PORT, Site
from tests.support.waiting import wait_until

UNCACHED = {"Cookie": "a=b"}
IBM_FILES = {
    "main.vcl": 'vcl 4.0; import directors; include "pods.vcl"; sub vcl_recv { set req.backend_hint = all.backend(); }',
    "pods.vcl.tmpl": """\
{{ range .Backends }}backend {{ .PodName }} { .host = "{{ .IP }}"; .port = "{{ $.TargetPort }}"; }
{{ end }}sub vcl_init {
    new all = directors.random();
    {{ range .Backends }}all.add_backend({{ .PodName }}, {{ .Weight }});{{ end }}
}
""",
}
IBM = {"vcl": {"configMap": {"name": "files", "entrypoint": "main.vcl"}}}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, {"backends": [site.backend()]}, zones=["a"]) as running:
        yield running


@pytest.fixture
def new_site(kube, module_namespace):
    with contextlib.ExitStack() as stack:
        yield lambda name, **options: stack.enter_context(Site(kube, module_namespace, name, **options))


def shares(cache, requests=40):
    replies = (cache.get(f"/{number}", UNCACHED) for number in range(requests))
    return collections.Counter(reply.headers["X-Endpoint"] or reply.status for reply in replies)


def wait_for_endpoints(cache, *names):
    wait_until(lambda: set(shares(cache)) == set(names), f"answers from {names}")


def spec_for(backend, **more):
    return {"backends": [backend], "director": {"type": "round_robin"}, **more}


def test_a_selector_follows_the_labels_of_services(cache, new_site, kube, module_namespace):
    new_site("one", labels={"cached": "yes"})
    new_site("two")
    cache.update(spec_for({"name": "app", "serviceSelector": {"cached": "yes"}}))
    wait_for_endpoints(cache, "one-0")
    kube.patch("Service", "two", module_namespace, {"metadata": {"labels": {"cached": "yes"}}})
    wait_for_endpoints(cache, "one-0", "two-0")
    kube.delete("Service", "one", module_namespace)
    wait_for_endpoints(cache, "two-0")


def test_a_template_sees_each_selected_service_with_its_annotations(cache, new_site):
    new_site("blog", labels={"routed": "yes"}, annotations={"example.com/path": "/news"})
    template = """vcl 4.1; backend nobody none;
    << range $name, $service := .Backends >><< with index .Endpoints 0 >>
    backend << $name >> { .host = "<< .Host >>"; .port = "<< .Port >>"; }<< end >>
    sub vcl_recv { if (req.url == "<< index .Annotations "example.com/path" >>") {
        set req.backend_hint = << $name >>;
    } }
    << end >>"""
    cache.update(spec_for({"name": "app", "serviceSelector": {"routed": "yes"}}, vcl={"template": template}))
    assert (cache.get("/news").headers["X-Endpoint"], cache.get("/other").status) == ("blog-0", 503)


def test_an_external_name_is_resolved_again(cache, new_site, kube, module_namespace):
    outside, hosts = new_site("outside", endpoints=2), cache.pods[0].folder / "hosts"
    alias = {"type": "ExternalName", "externalName": "origin.example.test"}
    kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "alias"}, "spec": alias}, module_namespace)
    hosts.write_text(f"{outside.servers['outside-0'].address} origin.example.test\n")
    cache.update(spec_for({"name": "app", "serviceRef": {"name": "alias"}, "port": PORT}))
    wait_for_endpoints(cache, "outside-0")
    hosts.write_text(f"{outside.servers['outside-1'].address} origin.example.test\n")
    statuses = set()

    def has_moved():
        statuses.add((response := cache.get("/", {"Cookie": "a=b"})).status)
        return response.headers["X-Endpoint"] == "outside-1"

    wait_until(has_moved, "the new address", interval=0)
    assert statuses == {200}


@pytest.mark.parametrize("own", [{}, IBM], ids=["generated", "template"])
def test_ipv6_endpoints_serve(cache, new_site, own):
    six = new_site("six", endpoints=2, ipv6=True)
    cache.update(spec_for(six.backend(), **own), {"files": IBM_FILES})
    wait_for_endpoints(cache, "six-0", "six-1")


@pytest.mark.parametrize("own", [{}, IBM], ids=["generated", "template"])
def test_the_local_zone_is_preferred_until_it_falls_below_a_threshold(cache, new_site, own):
    zoned = new_site("zoned", endpoints=0)
    near, _, _, _ = (zoned.add(zone) for zone in "aabb")
    thresholds = [{"threshold": 50, "local": 1, "remote": 1}, {"threshold": 100, "local": 1, "remote": 0}]
    routing = {"type": "thresholds", "thresholds": thresholds}
    cache.update(spec_for(zoned.backend(), zoneRouting=routing, **own), {"files": IBM_FILES})
    wait_for_endpoints(cache, "zoned-0", "zoned-1")
    zoned.mark(near, ready=False)
    wait_for_endpoints(cache, "zoned-1", "zoned-2", "zoned-3")


def test_auto_zone_routing_keeps_most_requests_local(cache, new_site):
    zoned = new_site("auto", endpoints=0)
    near, far = zoned.add("a"), zoned.add("b")
    cache.update(spec_for(zoned.backend(), zoneRouting={"type": "auto"}))
    counts = shares(cache, 300)
    assert 0 < counts[far] < counts[near] / 3  # one in eleven is expected


def test_a_template_outlives_the_loss_of_every_endpoint(cache, new_site):
    lone = new_site("lone")
    cache.update(spec_for(lone.backend(), **IBM), {"files": IBM_FILES})
    wait_for_endpoints(cache, "lone-0")
    lone.unlist("lone-0")
    wait_for_endpoints(cache, 503)
    assert cache.pods[0].status()["ready"]
    wait_for_endpoints(cache, lone.add())


def test_a_varnishclusters_default_vcl_caches_and_reports_on_its_backends(cache, new_site):
    lone = new_site("default")
    cache.update(spec_for(lone.backend(), **IBM), {"files": default_files("main.vcl")})
    outcomes = [cache.get("/default", headers).headers["X-Varnish-Cache"] for headers in (None, None, UNCACHED)]
    assert outcomes == ["MISS", "HIT", "MISS"]
    assert cache.get("/liveness").status == 200
    lone.unlist("default-0")
    wait_until(lambda: cache.get("/liveness").status == 503)
    assert cache.get("/heartbeat").status == 200
