"""`shellac convert`, and the translation of a VarnishCluster that it shares with the roles."""

import copy
import json
from pathlib import Path

import pytest
import yaml
from _shellac.contracts.errors import InputError
from _shellac.contracts.topology import Topology, sample_topology
from _shellac.convert.convert import convert
from _shellac.spec import resource, varnishcluster
from _shellac.spec.config import build_config
from _shellac.spec.documents import Document
from _shellac.vcl import render_vcl
from hypothesis import given, settings
from hypothesis import strategies as st
from shellac.cli import main
from shellac.varnishd import compile_check

PEERS = Path(__file__).parents[2] / "examples/peers"


def example(peer):
    return [data for file in sorted((PEERS / peer).iterdir()) for data in yaml.safe_load_all(file.read_text())]


@pytest.fixture
def run(tmp_path, capsys):
    def run(documents, *options):
        (tmp_path / "in.yaml").write_text(yaml.safe_dump_all(documents))
        status = main(["convert", str(tmp_path / "in.yaml"), *options])
        captured = capsys.readouterr()
        return status, list(yaml.safe_load_all(captured.out)), captured.err

    return run


def compile_error(cache, files, topology=None):
    checked = resource.check(cache)
    assert not checked.problems
    config_maps = files and {checked.spec["vcl"]["configMap"]["name"]: files}
    topology = topology or sample_topology(checked.name, checked.spec["backends"])
    return compile_check(render_vcl(build_config(checked, config_maps), topology))


@pytest.mark.parametrize("peer", ["k8s-httpcache", "kube-httpcache", "varnishcluster"])
def test_each_example_becomes_a_cache_whose_vcl_compiles(peer, run):
    status, objects, _ = run(example(peer), "--name", "new", "-n", "shop")
    assert status == 0
    assert objects[-1]["metadata"] == {"name": "new", "namespace": "shop"}
    topology = sample_topology("new", objects[-1]["spec"]["backends"])
    topology = Topology(topology.pod, peers=topology.peers, groups=topology.groups, environment={"SITE": "a"})
    assert compile_error(objects[-1], objects[0].get("data"), topology) is None


def test_k8s_httpcache_flags_become_fields_or_notes(run):
    config_map, deployment = example("k8s-httpcache")
    config_map["data"]["edge.vcl"] += "sub vcl_purge {}"
    assert run([config_map, deployment])[1][0]["spec"]["invalidation"] == {"broadcast": {"enabled": True}}
    deployment["metadata"]["namespace"] = "shop"
    pod = deployment["spec"]["template"]["spec"]
    pod["hostNetwork"] = True
    pod["containers"].append({"name": "log", "image": "log", "volumeMounts": [{"name": "logs", "mountPath": "/l"}]})
    pod["volumes"] += [{"name": "logs", "emptyDir": {}}, {"name": "site", "configMap": {"name": "site"}}]
    pod["containers"][0]["volumeMounts"].append({"name": "site", "mountPath": "/site"})
    pod["containers"][0]["args"] = [
        *(
            "-n",
            "$(OWN_NAMESPACE)",
            "--vcl-template",
            "/config/edge.vcl",
            "-b",
            "web:web:3000",
            "--backend=far:other/api",
        ),
        *("--backend-selector=tier=front,on==yes:http", "--backend-selector=*//a=b", "--template-delims=[[ ]]"),
        *("--values=tuning:tuning", "--secrets=auth:vault/keys", "--values-dir=site:/site", "--broadcast-addr=none"),
        *("--listen-addr=:8443,PROXY", "--log-level=WARN", "--debounce=3s", "--vcl-kept=2"),
        *("--", "-n", "/var/lib/varnish", "-p", "default_keep=1s"),
    ]
    service = {"kind": "Service", "metadata": {"name": "web"}, "spec": {"ports": [{"port": 80, "targetPort": 3000}]}}
    status, (cache,), notes = run([config_map, deployment, service, {"kind": "HorizontalPodAutoscaler"}])
    spec = cache["spec"]
    assert status == 0
    assert spec["backends"] == [
        {"name": "web", "serviceRef": {"name": "web"}, "port": 80},
        {"name": "far", "serviceRef": {"name": "api", "namespace": "other"}},
        {"name": "selected1", "serviceSelector": {"tier": "front", "on": "yes"}, "port": "http"},
    ]
    assert spec["vcl"]["values"] == [
        {"name": "tuning", "configMap": "tuning"},
        {"name": "auth", "secret": "keys"},
        {"name": "site", "file": "/site"},
    ]
    assert spec["vcl"]["delimiters"] == {"left": "[[", "right": "]]"}
    assert spec["varnishArgs"] == ["-p", "default_keep=1s"]
    assert spec["proxyProtocol"] == {"enabled": True, "port": 8443}
    assert (spec["logging"], spec["debounce"]) == ({"level": "warning"}, {"duration": "3s"})
    assert [volume["name"] for volume in spec["pod"]["volumes"]] == ["logs", "site"]
    assert spec["pod"]["labels"] == {"team": "shop"}
    assert "invalidation" not in spec
    lost = ("hostNetwork", "--vcl-kept", "*//a=b", "copy keys there", "-n /var/lib/varnish", "allowed-namespaces")
    assert [word for word in (*lost, "HorizontalPodAutoscaler") if word not in notes] == []


def test_a_deployment_without_its_config_map_is_refused(run):
    status, objects, message = run(example("k8s-httpcache")[1:])
    assert (status, objects) == (1, [])
    assert "the ConfigMap edge-config with the key edge.vcl is not in the input" in message


def test_helm_values_become_fields_or_notes(run):
    values = {
        "cache": {"backendService": "web", "varnishTransientStorage": "malloc", "transientStorageSize": "16M"},
        "cacheExtraArgs": "- -backend-portname=web\n",
        "autoscaling": {"enabled": True, "maxReplicas": 4, "targetMemoryUtilizationPercentage": 50},
        "resources": {"requests": {"cpu": "100m"}},
        "ingress": {"enabled": False, "hosts": ["example.com"]},
        "initContainers": "- name: {{ .Release.Name }}\n",
        "serviceMonitor": True,
        "futureOption": {"size": 3},
    }
    status, (cache,), notes = run([values])
    spec = cache["spec"]
    assert status == 0
    assert spec["backends"] == [{"name": "app", "serviceRef": {"name": "web"}, "port": "web"}]
    assert spec["varnishArgs"] == ["-s", "malloc,128M", "-s", "Transient=malloc,16M"]
    assert (spec["autoscaling"]["minReplicas"], spec["autoscaling"]["maxReplicas"]) == (1, 4)
    assert spec["cluster"]["enabled"]
    assert spec["monitoring"]["serviceMonitor"]["enabled"]
    lost = ("targetMemoryUtilizationPercentage", "futureOption.size", "initContainers", "vclTemplate")
    assert [word for word in lost if word not in notes] == []
    assert "ingress" not in notes


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"replicaCount": 2, "server": {"vclConfig": "vcl 4.1;"}}, "Varnish Software's chart"),
        ({"replicaCount": 2, "varnishSize": "1G", "varnishBackend": "web"}, "no varnishBackend, varnishSize"),
        ({"vclTemplate": "vcl 4.1;", "backend": {"host": "web"}}, "kube-httpcache has no backend"),
        ({"replicaCount": 2, "cache": {"size": "1G"}, "image": {"repository": "varnish"}}, "any chart could have"),
    ],
)
def test_another_charts_values_are_refused_by_name(run, values, said):
    status, objects, message = run([values])
    assert (status, objects) == (1, [])
    assert said in message


def test_the_charts_default_backend_is_not_taken_in_silence(run):
    status, _, notes = run([{"cache": {"storageSize": "1G"}}])
    assert status == 0
    assert "cache.backendService: is not given" in notes


def cluster(**changes):
    document = example("varnishcluster")[1]
    document["metadata"]["namespace"] = "shop"
    for key, value in changes.items():
        document["spec"][key] = document["spec"].get(key, {}) | value if isinstance(value, dict) else value
    return document


def test_a_varnishcluster_is_checked_as_the_cache_that_it_means():
    routing = {"type": "thresholds", "thresholds": [{"local": 3, "remote": 1, "threshold": 50}]}
    checked = resource.check(
        cluster(
            backend={"zoneBalancing": routing, "namespaces": ["shop"]},
            varnish={"imagePullSecret": "pull", "admAuth": {"secretName": "adm"}, "image": "ibmcom/varnish:0.31"},
            updateStrategy={"type": "DelayedRollingUpdate", "delayedRollingUpdate": {"delaySeconds": 7}},
            monitoring={"prometheusServiceMonitor": {"enabled": True, "scrapeInterval": "1m"}},
            logLevel="warn",
            logFormat="console",
        )
    )
    spec = checked.spec
    assert not checked.problems
    assert [warning.field for warning in checked.warnings] == ["spec.varnish.admAuth", "spec.varnish.image"]
    assert spec["zoneRouting"] == routing
    assert spec["pod"]["imagePullSecrets"] == [{"name": "pull"}]
    assert spec["updateStrategy"]["delayedRollingUpdate"] == {"delaySeconds": 7}
    assert spec["monitoring"]["serviceMonitor"]["interval"] == 60
    assert (spec["logging"]["level"], spec["logging"]["format"]) == ("warning", "text")


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"varnish": {"args": ["-p", "default_ttl=1", "-a", ":80"]}}, "spec.varnish.args[2]"),
        ({"backend": {"namespaces": ["shop", "bank"]}}, "spec.backend.namespaces[1]"),
        ({"backend": {"selector": {}}}, "spec.backend.selector"),
        (
            {"monitoring": {"prometheusServiceMonitor": {"scrapeInterval": "soon"}}},
            "spec.monitoring.prometheusServiceMonitor.scrapeInterval",
        ),
    ],
)
def test_a_problem_names_the_varnishclusters_own_field(changes, field):
    assert [problem.field for problem in resource.check(cluster(**changes)).problems] == [field]


@pytest.mark.parametrize("topology", [None, Topology("store-0")], ids=["endpoints", "none"])
def test_the_default_vcl_compiles(topology):
    assert compile_error(cluster(), varnishcluster.default_files("main.vcl"), topology) is None


def places(data):
    for key in range(len(data)) if isinstance(data, list) else data if isinstance(data, dict) else ():
        yield data, key
        yield from places(data[key])


INPUTS = [example(peer) for peer in ("k8s-httpcache", "kube-httpcache", "varnishcluster")]
ODD_VALUES = [None, "", "x", "-", 0, True, 1.5, [], [None], ["x"], [[]], [{}], {}, {"name": []}, {"enabled": "x"}]


@settings(max_examples=600, deadline=None)
@given(st.sampled_from(INPUTS), st.integers(0, 10**6), st.sampled_from(ODD_VALUES))
def test_damaged_input_is_converted_or_refused_but_never_crashes(documents, number, value):
    documents = copy.deepcopy(documents)
    choices = [place for data in documents for place in places(data)]
    owner, key = choices[number % len(choices)]
    owner[key] = copy.deepcopy(value)
    try:
        (conversion,) = convert([Document(data, "in.yaml") for data in documents], "in.yaml")
    except InputError as error:
        assert all(problem.file == "in.yaml" and problem.cause for problem in error.problems)
    else:
        assert json.loads(json.dumps(conversion.objects))[-1]["kind"] == "VinylCache"


def test_a_template_that_includes_its_neighbours_gets_a_config_map_of_its_own(run):
    config_map, deployment = example("k8s-httpcache")
    config_map["data"]["edge.vcl"] += 'include "/config/more.vcl";'
    config_map["data"]["more.vcl"] = "sub vcl_deliver { unset resp.http.Via; }"
    status, (files, cache), _ = run([config_map, deployment])
    assert status == 0
    assert cache["spec"]["vcl"]["configMap"] == {"name": files["metadata"]["name"], "entrypoint": "edge.vcl"}
    assert compile_error(cache, files["data"]) is None
