"""The chart as Helm renders it."""

import json
import re
import subprocess

import pytest
import yaml
from _shellac.contracts.errors import InputError
from providers.host import CHECKOUT
from shellac.shim.kinds import load_kind

from tests.support.operator import CHART, chart_objects, helm

DOCS = CHECKOUT / "docs"


def render(*arguments, **values):
    objects = chart_objects("shellac", "shellac-system", {"installCRDs": False, **values}, *arguments)
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def pod_of(objects):
    return objects["Deployment", "shellac-operator"]["spec"]["template"]


def test_cert_manager_is_used_where_it_is_present():
    without, present = render(), render("--api-versions=cert-manager.io/v1")
    assert present.keys() - without.keys() == {("Issuer", "shellac-webhook"), ("Certificate", "shellac-webhook")}
    certificate = present["Certificate", "shellac-webhook"]["spec"]
    arguments = pod_of(present)["spec"]["containers"][0]["args"]
    assert f"--webhook-name={certificate['secretName']}" in arguments
    assert not any("self-signed" in each for each in arguments)
    assert "webhookconfigurations" not in json.dumps(present["ClusterRole", "shellac-operator"])
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        configuration = present[kind, "shellac-webhook"]
        assert configuration["metadata"]["annotations"] == {
            "cert-manager.io/inject-ca-from": "shellac-system/shellac-webhook"
        }
        service = configuration["webhooks"][0]["clientConfig"]["service"]
        assert certificate["dnsNames"] == [f"{service['name']}.{service['namespace']}.svc"]

    issuer = {"name": "company", "kind": "ClusterIssuer"}
    own = render(webhooks={"certificate": "cert-manager", "issuerRef": issuer})
    assert own["Certificate", "shellac-webhook"]["spec"]["issuerRef"] == issuer
    assert ("Issuer", "shellac-webhook") not in own


def test_a_list_of_namespaces_leaves_no_cluster_wide_right_to_their_objects():
    rules = render(watchNamespaces=["shop"])["ClusterRole", "shellac-operator"]["rules"]
    assert [rule["resourceNames"] for rule in rules] == [["shellac-webhook"]]
    everything = json.dumps(render(kinds={"website": True})["ClusterRole", "shellac-operator"])
    assert not re.search(r'"(\*|escalate|bind|impersonate)"', everything)


def test_pod_settings_reach_the_pod():
    settings = {
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "priorityClassName": "high",
        "imagePullSecrets": [{"name": "pull"}],
    }
    pod = pod_of(render(**settings, agentImage="localhost/agent:1", podAnnotations={"a": "b"}))
    assert settings.items() <= pod["spec"].items()
    assert pod["metadata"]["annotations"]["a"] == "b"
    assert {"name": "SHELLAC_AGENT_IMAGE", "value": "localhost/agent:1"} in pod["spec"]["containers"][0]["env"]


def test_the_service_monitor_finds_the_metrics_port():
    objects = render(serviceMonitor={"enabled": True, "labels": {"release": "prometheus"}})
    monitor, service = objects["ServiceMonitor", "shellac-operator"], objects["Service", "shellac-operator"]
    assert monitor["metadata"]["labels"]["release"] == "prometheus"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["spec"]["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"image": ""}, "make image"),
        ({"replica": 2}, "replica"),
        ({"logging": {"level": "loud"}}, "level"),
        ({"kinds": {"website": True, "vinylcache": False}}, "needs kinds.vinylcache"),
    ],
)
def test_bad_values_are_refused_by_name(values, words):
    done = helm("template", "shellac", CHART, values={"image": "localhost/shellac:test", **values}, check=False)
    assert done.returncode
    assert words in done.stderr


def test_every_value_is_documented():
    manual = (DOCS / "reference/chart.md").read_text()
    for name, value in yaml.safe_load((CHART / "values.yaml").read_text()).items():
        nested = isinstance(value, dict) and value and name != "resources"
        for path in [f"{name}.{key}" for key in value] if nested else [name]:
            assert f"`{path}`" in manual


@pytest.mark.parametrize(
    ("file", "kind", "values_of"),
    [
        ("argocd/applications.yaml", "Application", lambda spec: spec["source"]["helm"]["valuesObject"]),
        ("flux/shellac.yaml", "HelmRelease", lambda spec: spec["values"]),
        ("k3s/shellac.yaml", "HelmChart", lambda spec: yaml.safe_load(spec["valuesContent"])),
    ],
)
def test_the_gitops_examples_render_the_same_every_time(file, kind, values_of):
    documents = yaml.safe_load_all((CHECKOUT / "examples/gitops" / file).read_text())
    values = values_of(next(each for each in documents if each["kind"] == kind)["spec"])
    objects = render(**values)
    assert pod_of(objects)["spec"]["containers"][0]["image"] == values["image"]
    assert objects == render(**values)


FIRING = {
    "ShellacOperatorDown": {"vinyl_operator_shards": "1x20 stale"},
    "ShellacReconcileFailing": {'vinyl_reconcile_failing{cache="web"}': "_x20 1x40"},
    "ShellacQueueSlow": {
        'vinyl_reconcile_queue_seconds_bucket{le="5"}': "0+10x20 200x40",
        'vinyl_reconcile_queue_seconds_bucket{le="10"}': "0+10x61",
        'vinyl_reconcile_queue_seconds_bucket{le="+Inf"}': "0+10x61",
    },
}


def test_each_alert_fires_only_when_it_should_and_is_explained(tmp_path):
    rules = render(prometheusRule={"enabled": True})["PrometheusRule", "shellac-operator"]["spec"]
    alerts = [rule["alert"] for rule in rules["groups"][0]["rules"]]
    cases = []
    for alert in alerts:
        assert f"### {alert}\n" in (DOCS / "reference/operator.md").read_text()
        query = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}})'
        checks = [
            {"expr": query, "eval_time": "20m", "exp_samples": []},
            {"expr": query, "eval_time": "55m", "exp_samples": [{"labels": "{}", "value": 1}]},
        ]
        series = [{"series": name, "values": values} for name, values in FIRING[alert].items()]
        cases.append({"interval": "1m", "input_series": series, "promql_expr_test": checks})
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": cases}))
    subprocess.run(["promtool", "test", "rules", tmp_path / "test.yaml"], check=True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[]", "must be one mapping"),
        ("playbook: a.b.c", "resource: is required"),
        ("like: vinylcache\nown: []", "own: unknown field"),
        ("like: vinylcache\nowns: [{kind: Pod}]", r"owns\[0\].apiVersion: is required"),
        ("like: vinylcache\nobserver: a.b", "observer: must be written as module:function"),
        ("like: nothing", "the built-in kinds are"),
    ],
)
def test_a_bad_registration_is_refused_by_field(tmp_path, text, words):
    (tmp_path / "kind.yaml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_kind(str(tmp_path / "kind.yaml"))
