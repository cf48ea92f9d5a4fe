"""The peers' configurations and users' templates, from the examples, serving traffic on the cluster."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.cluster import Cache, Origin, cache_manifest, http
from tests.support.nodes import zone_of
from tests.support.playbooks import run_playbook
from tests.support.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
SECRET = "correct-horse-battery"
SMALL = {"resources": {"requests": {"cpu": "10m"}}, "drain": {"delay": "0s"}}

MIXED_TEMPLATE = """\
vcl 4.1;
backend nobody none;
<% for name, backend in backends.items() %>
<% for endpoint in backend.endpoints[:1] %>
backend << name >> { .host = "<< endpoint.address >>"; .port = "<< endpoint.port >>"; }
sub vcl_recv { if (req.http.X-To == "<< name >>") { set req.backend_hint = << name >>; return (pass); } }
<% endfor %>
<% endfor %>
sub vcl_backend_fetch {
    set bereq.http.X-Key = << secrets.auth.key | vcl_string >>;
    set bereq.http.X-Site = "<< values.site.name >> in << zone >>, << env.STAGE >>";
}
"""
BARE_CLUSTER = {
    "apiVersion": "caching.ibm.com/v1alpha1",
    "kind": "VarnishCluster",
    "metadata": {"name": "bare"},
    "spec": {
        "vcl": {"configMapName": "bare-files", "entrypointFileName": "entry.vcl"},
        "backend": {"selector": {"app": "shop-api"}, "port": 8080},
        "service": {"port": 81},
    },
}


def converted(peer):
    output = subprocess.check_output(["shellac", "convert", EXAMPLES / "peers" / peer], text=True)
    *companions, cache = yaml.safe_load_all(output)
    return [*companions, {**cache, "spec": cache["spec"] | SMALL}]


def mixed_cache(namespace, other):
    spec = {
        "backends": [
            {"name": "external", "serviceRef": {"name": "alias"}, "port": 8080},
            {"name": "willing", "serviceRef": {"name": "far", "namespace": other}},
            {"name": "unwilling", "serviceRef": {"name": "private", "namespace": other}},
        ],
        "vcl": {
            "template": MIXED_TEMPLATE,
            "values": [{"name": "auth", "secret": "auth"}, {"name": "site", "file": "/site/site.yaml"}],
        },
        "pod": {
            "env": [{"name": "STAGE", "value": "live"}],
            "volumes": [{"name": "site", "configMap": {"name": "site"}}],
            "volumeMounts": [{"name": "site", "mountPath": "/site"}],
        },
    }
    return cache_manifest("mixed", namespace, spec | SMALL)


def plain(kind, name, **content):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **content}


@pytest.fixture(scope="module")
def other(kube):
    with kube.fresh_namespace() as namespace:
        yield namespace


@pytest.fixture(scope="module")
def origins(kube, module_namespace, other):
    places = {"shop-web": module_namespace, "shop-api": module_namespace, "far": other}
    return {name: Origin(kube, namespace, name, shutdown_delay=0) for name, namespace in places.items()}


@pytest.fixture(scope="module")
def deployed(kube, module_namespace, other, origins, tmp_path_factory):
    """One run of the playbook for all of the caches."""
    kube.kubectl(
        "annotate", "-n", other, "service/far", f"shellac.varnish/allowed-namespaces=else,more {module_namespace}"
    )
    kube.apply(plain("Service", "private", spec={"selector": {"app": "far"}, "ports": [{"port": 8080}]}), other)
    alias = {"type": "ExternalName", "externalName": f"shop-api.{module_namespace}.svc.cluster.local"}
    documents = [
        *(item for peer in ("k8s-httpcache", "kube-httpcache", "varnishcluster") for item in converted(peer)),
        *yaml.safe_load_all((EXAMPLES / "templates/jinja.yaml").read_text()),
        plain("Service", "alias", spec=alias),
        plain("Secret", "auth", stringData={"key": SECRET}),
        plain("ConfigMap", "site", data={"site.yaml": "name: shop"}),
        mixed_cache(module_namespace, other),
        BARE_CLUSTER,
    ]
    for document in documents:
        if document["kind"] in ("Service", "Secret") or document["metadata"]["name"] == "site":
            kube.apply(document, module_namespace)
    manifest = tmp_path_factory.mktemp("own-vcl") / "caches.yaml"
    manifest.write_text(yaml.safe_dump_all(documents))
    variables = {"manifest": manifest, "shellac_namespace": module_namespace}
    return run_playbook("shellac.varnish.deploy", "--diff", "-vv", variables=variables)


@pytest.fixture
def cache(kube, module_namespace, deployed):
    return lambda name: Cache(kube, module_namespace, name)


def from_origin(response):
    return response.headers.get("X-Origin-Pod", "").rsplit("-", 2)[0]


def test_a_k8s_httpcache_template_serves_two_backends_through_three_sharded_pods(cache, origins):
    edge = cache("edge-shellac")
    edge.wait_for_pods(3)

    def owners(path):
        responses = [
            http("GET", f"http://{address}:8080{path}", headers={"Host": "shop"}) for address in edge.addresses()
        ]
        assert [(each.text, from_origin(each)) for each in responses] == [(path, path.split("/")[1])] * 3
        return {each.headers["X-Owner"] for each in responses}

    wait_until(lambda: all(len(owners(f"/shop-web/settle/{number}")) == 1 for number in range(30)), "one ring")
    paths = [f"/{service}/{number}" for service in ("shop-web", "shop-api") for number in range(20)]
    assert {frozenset(owners(path)) for path in paths} == {frozenset([f"edge-shellac-{n}"]) for n in range(3)}
    fetches = origins["shop-web"].fetches() + origins["shop-api"].fetches()
    assert {fetches[path] for path in paths} == {1}
    assert http("GET", f"{edge.traffic_url()}/shop-api/x").text == "/shop-api/x"

    origins["shop-web"].set_page(paths[0], "new")
    assert http("PURGE", edge.invalidation_url() + paths[0], headers={"Host": "shop"}).status_code == 200
    assert http("GET", edge.traffic_url() + paths[0], headers={"Host": "shop"}).text == "new"


def test_the_deployments_arguments_reach_varnishd(cache, kube, module_namespace):
    def admin(*words):
        command = ["varnishadm", "-n", "/var/lib/varnish/shellac", *words]
        return kube.kubectl("exec", "-n", module_namespace, "edge-shellac-0", "-c", "varnish", "--", *command).stdout

    assert "Value is: 45.000" in admin("param.show", "default_ttl")
    assert "Value is: 70.000" in admin("param.show", "timeout_idle")


def test_converted_helm_values_serve_and_the_signaller_reaches_every_pod(cache, origins):
    front = cache("front-shellac")

    def bodies():
        return [http("GET", f"http://{address}:8080/banned").text for address in front.addresses()]

    assert http("GET", front.service_url("front-shellac-traffic", 80)).headers["X-Site"] == "shop"
    assert bodies() == ["/banned"] * 2
    origins["shop-web"].set_page("/banned", "new")
    assert bodies() == ["/banned"] * 2
    assert http("BAN", front.invalidation_url(), headers={"X-Url": "/banned"}).status_code == 200
    assert bodies() == ["new"] * 2


def test_a_converted_varnishcluster_serves(cache):
    response = http("GET", cache("store-shellac").service_url("store-shellac-traffic", 80) + "/converted")
    assert (response.text, response.headers["X-Edition"]) == ("/converted", "first")


def test_the_playbook_gives_a_varnishcluster_a_working_config_map(cache, kube, module_namespace):
    bare = cache("bare")
    url = bare.service_url("bare-traffic", 81)
    assert [http("GET", url).headers["X-Varnish-Cache"] for _ in range(2)] == ["MISS", "HIT"]
    assert sorted(kube.get("ConfigMap", "bare-files", module_namespace)["data"]) == ["backends.vcl.tmpl", "entry.vcl"]
    assert "varnish_main_" in http("GET", bare.service_url("bare-traffic", 9131) + "/metrics").text


def restarts(cache):
    return [
        (pod["metadata"]["uid"], [each["restartCount"] for each in pod["status"]["containerStatuses"]])
        for pod in cache.pods()
    ]


def test_the_jinja_example_follows_its_config_map_with_no_restart(cache, kube, module_namespace):
    templated = cache("templated")
    url, before = templated.traffic_url(), restarts(templated)

    def ttl():
        return http("GET", url, headers={"Cookie": "a=b"}).headers["X-TTL"]

    assert ttl() == "300.000"
    kube.patch("ConfigMap", "tuning", module_namespace, {"data": {"ttl": "45"}})
    wait_until(lambda: ttl() == "45.000")
    assert restarts(templated) == before


def test_an_external_name_a_mounted_file_a_secret_and_the_environment_reach_the_origin(kube, cache):
    response = http("GET", cache("mixed").traffic_url() + "/echo", headers={"X-To": "external"})
    assert from_origin(response) == "shop-api"
    (zone,) = (zone_of(kube, pod) for pod in cache("mixed").pods())
    assert (response.json()["x-key"], response.json()["x-site"]) == (SECRET, f"shop in {zone}, live")


def test_the_secret_is_in_no_config_map_log_or_diff(cache, deployed, kube, module_namespace):
    logs = kube.kubectl("logs", "-n", module_namespace, "mixed-0", "--all-containers").stdout
    objects = [kube.list(kind, module_namespace) for kind in ("ConfigMap", "StatefulSet", "Pod", "Event")]
    assert "secrets.auth.key" in json.dumps(objects)
    assert SECRET not in str([logs, deployed.output, objects])


def test_another_namespace_serves_only_while_its_service_consents(cache, kube, module_namespace, other):
    url = cache("mixed").traffic_url()

    def status(backend):
        return http("GET", url, headers={"X-To": backend}).status_code

    def may(*request):
        account = cache("mixed").pods()[0]["spec"]["serviceAccountName"]
        user = f"--as=system:serviceaccount:{module_namespace}:{account}"
        return kube.kubectl("auth", "can-i", "-n", other, user, *request, check=False).returncode == 0

    assert (status("willing"), status("unwilling")) == (200, 503)
    assert may("get", "services/far")
    assert not any(
        may(*request) for request in (("get", "services/private"), ("list", "pods"), ("list", "endpointslices"))
    )
    kube.kubectl("annotate", "-n", other, "service/far", "shellac.varnish/allowed-namespaces=else", "--overwrite")
    wait_until(lambda: status("willing") == 503)
