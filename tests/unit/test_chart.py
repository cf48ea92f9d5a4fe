"""The chart as Helm renders it."""

import dataclasses
import json
import re
import subprocess

import pytest
import yaml
from _shellac.cluster import installer
from _shellac.contracts import ports
from _shellac.contracts.errors import InputError
from _shellac.contracts.names import CACHE_LABEL
from _shellac.spec.varnish_versions import DEFAULT_VARNISH_IMAGE
from _shellac.website.objects import DEFAULT_NGINX_IMAGE
from providers.host import CHECKOUT
from shellac.shim.kinds import load_kind, load_kinds

from tests.support.operator import CHART, chart_objects, helm

DOCS = CHECKOUT / "docs"


def render(*arguments, **values):
    objects = chart_objects("shellac", "shellac-system", {"installCRDs": False, **values}, *arguments)
    return {(each["kind"], each["metadata"]["name"]): each for each in objects}


def pod_of(objects):
    return objects["Deployment", "shellac-operator"]["spec"]["template"]


def container_of(objects):
    return pod_of(objects)["spec"]["containers"][0]


def environment_of(objects):
    return {each["name"]: each["value"] for each in container_of(objects)["env"] if "value" in each}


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


DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("image", "registry", "expected"),
    [
        ("localhost:5000/team/shellac:1", "", "localhost:5000/team/shellac:1"),
        ({"repository": "r.example/shellac"}, "", "r.example/shellac:{version}"),
        ({"registry": "r.example", "repository": "team/shellac", "tag": "1.10"}, "", "r.example/team/shellac:1.10"),
        ({"registry": "r.example", "repository": "old.example/shellac", "tag": "1"}, "", "r.example/shellac:1"),
        (
            {"repository": "localhost:5000/shellac", "tag": "1", "digest": DIGEST},
            "",
            f"localhost:5000/shellac:1@{DIGEST}",
        ),
        ({"registry": "r.example", "repository": "shellac", "tag": "1"}, "m.example/hub/", "m.example/hub/shellac:1"),
        (f"localhost/shellac@{DIGEST}", "m.example", f"m.example/shellac@{DIGEST}"),
        ("team/shellac:1", "m.example", "m.example/team/shellac:1"),
        ("m.example/hub/shellac:1", "m.example/hub", "m.example/hub/shellac:1"),
    ],
)
def test_the_image_is_put_together_for_the_operator_and_the_agents(image, registry, expected):
    objects = render(image=image, **{"global": {"imageRegistry": registry}})
    expected = expected.format(version=yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"])
    assert container_of(objects)["image"] == environment_of(objects)["SHELLAC_IMAGE"] == expected


def test_the_global_registry_holds_for_every_image():
    mirror = {"global": {"imageRegistry": "m.example"}}
    assert environment_of(render(**mirror)) == {
        "SHELLAC_IMAGE": "m.example/shellac:test",
        "SHELLAC_DEFAULT_VARNISH_IMAGE": DEFAULT_VARNISH_IMAGE.replace("docker.io", "m.example"),
        "SHELLAC_NGINX_IMAGE": DEFAULT_NGINX_IMAGE.replace("docker.io", "m.example"),
    }
    named = render(**mirror, agentImage="r.example/a:1", varnishImage="r.example/v:1", website={"nginxImage": "n:1"})
    images = [environment_of(named)[f"SHELLAC_{name}_IMAGE"] for name in ("AGENT", "VARNISH", "NGINX")]
    assert images == ["m.example/a:1", "m.example/v:1", "m.example/n:1"]


def test_security_contexts_change_field_by_field():
    restricted = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    assert pod_of(render())["spec"]["securityContext"] == restricted | {"runAsUser": 65532, "runAsGroup": 65532}
    assigned = render(platformAssignsIds=True)
    assert pod_of(assigned)["spec"]["securityContext"] == restricted
    assert environment_of(assigned)["SHELLAC_PLATFORM_ASSIGNS_IDS"] == "true"

    own = render(
        podSecurityContext={"runAsUser": 7, "runAsGroup": None}, securityContext={"readOnlyRootFilesystem": False}
    )
    assert pod_of(own)["spec"]["securityContext"] == restricted | {"runAsUser": 7}
    assert container_of(own)["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": False,
        "capabilities": {"drop": ["ALL"]},
    }


def test_labels_reach_every_object_and_leave_the_selector_alone():
    switches = {name: {"enabled": True} for name in ("networkPolicy", "serviceMonitor", "prometheusRule")}
    objects = render(
        "--api-versions=cert-manager.io/v1",
        **switches,
        installCRDs=True,
        replicas=2,
        rbac={"aggregateRoles": True},
        watchNamespaces=["shop"],
        kinds={"website": True},
        extraKinds={"mine": {"like": "vinylcache"}},
        commonLabels={"team": "007", "tier": "all"},
        podLabels={"tier": "pod", "app.kubernetes.io/name": "other"},
    )
    assert {each["metadata"]["labels"].get("team") for each in objects.values()} == {"007"}
    selector = objects["Deployment", "shellac-operator"]["spec"]["selector"]["matchLabels"]
    assert (selector | {"team": "007", "tier": "pod"}).items() <= pod_of(objects)["metadata"]["labels"].items()
    assert {kind for kind, _ in objects} == {"CustomResourceDefinition", *installer._KINDS}


def test_extra_environment_and_volumes_reach_the_container():
    volume, mount = {"name": "ca", "secret": {"secretName": "ca"}}, {"name": "ca", "mountPath": "/etc/ca"}
    variable = {"name": "SHELLAC_IMAGE", "valueFrom": {"configMapKeyRef": {"name": "images", "key": "agent"}}}
    objects = render(extraEnv=[variable], extraVolumes=[volume], extraVolumeMounts=[mount])
    assert [each for each in container_of(objects)["env"] if each["name"] == "SHELLAC_IMAGE"] == [variable]
    assert volume in pod_of(objects)["spec"]["volumes"]
    assert mount in container_of(objects)["volumeMounts"]


def test_several_replicas_get_a_disruption_budget_and_are_spread():
    budget = ("PodDisruptionBudget", "shellac-operator")
    one, three = render(), render(replicas=3)
    assert budget not in one
    assert "topologySpreadConstraints" not in pod_of(one)["spec"]
    selector = three["Deployment", "shellac-operator"]["spec"]["selector"]
    assert (three[budget]["spec"]["selector"], three[budget]["spec"]["maxUnavailable"]) == (selector, 1)
    spread = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector}
    assert pod_of(three)["spec"]["topologySpreadConstraints"] == [spread | {"topologyKey": "kubernetes.io/hostname"}]

    zones = {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
    own = render(replicas=3, podDisruptionBudget={"maxUnavailable": "50%"}, topologySpreadConstraints=[zones])
    assert own[budget]["spec"]["maxUnavailable"] == "50%"
    assert pod_of(own)["spec"]["topologySpreadConstraints"] == [spread | zones]
    assert budget not in render(replicas=3, podDisruptionBudget={"enabled": False})


def test_the_network_policy_allows_what_the_operator_needs_and_what_is_added():
    def rules(direction, **given):
        objects = render(networkPolicy={"enabled": True, **given}, watchNamespaces=["shop"])
        spec = objects["NetworkPolicy", "shellac-operator"]["spec"]
        assert spec["podSelector"]["matchLabels"].items() <= pod_of(objects)["metadata"]["labels"].items()
        peers = {"ingress": "from", "egress": "to"}[direction]
        return {port["port"]: rule.get(peers) for rule in spec[direction] for port in rule["ports"]}

    assert ("NetworkPolicy", "shellac-operator") not in render()
    assert rules("ingress") == {"metrics": [{"namespaceSelector": {}}], "webhooks": None}
    egress = rules("egress")
    [caches] = egress.pop(ports.API)
    assert caches["podSelector"] == {"matchExpressions": [{"key": CACHE_LABEL, "operator": "Exists"}]}
    assert caches["namespaceSelector"]["matchExpressions"][0]["values"] == ["shop"]
    assert egress == {443: None, 6443: None, 53: None}

    here, there = [{"podSelector": {}}], [{"ipBlock": {"cidr": "10.0.0.0/24"}}]
    assert rules("ingress", metricsFrom=here, webhooksFrom=there) == {"metrics": here, "webhooks": there}
    more = [{"to": here, "ports": [{"port": 25}]}]
    egress = rules("egress", apiServerTo=there, apiServerPorts=[16443], extraEgress=more)
    assert (egress[16443], egress[25], 443 in egress) == (there, here, False)


def test_the_ports_can_move_for_the_hosts_network():
    assert "hostNetwork" not in pod_of(render())["spec"]
    objects = render(hostNetwork=True, metricsPort=18080, webhooks={"port": 10260})
    pod, container = pod_of(objects)["spec"], container_of(objects)
    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert {"--webhook-port=10260", "--metrics-port=18080"} <= set(container["args"])
    listening = {port["name"]: port["containerPort"] for port in container["ports"]}
    service = objects["Service", "shellac-operator"]["spec"]["ports"]
    assert {port["port"]: listening[port["targetPort"]] for port in service} == {443: 10260, 8080: 18080}


@pytest.mark.parametrize("on_host", [False, True])
def test_on_the_hosts_network_it_reaches_agents_past_their_network_policy(on_host):
    objects = render(hostNetwork=on_host)
    granted = any(
        "pods/portforward" in rule["resources"] for each in objects.values() for rule in each.get("rules", [])
    )
    assert (environment_of(objects).get("SHELLAC_AGENT_ACCESS") == "port-forward", granted) == (on_host, on_host)


def test_the_chart_says_how_many_caches_are_upgraded_at_once():
    assert "--upgrades-at-once=3" in container_of(render())["args"]
    assert "--upgrades-at-once=10" in container_of(render(upgradesAtOnce=10))["args"]


@pytest.mark.parametrize("like", ["vinylcache", "varnishcluster"])
def test_a_built_in_kind_can_be_given_another_playbook(tmp_path, like):
    objects = render(extraKinds={"mine": {"like": like, "playbook": "example.caches.deploy"}})
    for unchanged in (("ClusterRole", "shellac-operator"), ("ValidatingWebhookConfiguration", "shellac-webhook")):
        assert objects[unchanged] == render()[unchanged]
    (tmp_path / "mine.yaml").write_text(objects["ConfigMap", "shellac-kinds"]["data"]["mine.yaml"])
    given = [each.removeprefix("--kind=") for each in container_of(objects)["args"] if each.startswith("--kind=")]
    kinds = load_kinds([each.replace("/etc/shellac/kinds", str(tmp_path)) for each in given])
    assert len(kinds) == 2
    assert dataclasses.replace(load_kind(like), playbook="example.caches.deploy") in kinds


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
        ({"image": {"tag": "1"}}, "image.repository"),
        ({"image": {"repository": "localhost/shellac:1"}}, "leave out the tag"),
        ({"image": {"repository": "shellac", "digest": "abc"}}, "digest"),
        ({"image": {"name": "shellac"}}, "name"),
        ({"webhooks": {"port": 8080}}, "must differ from metricsPort"),
        ({"extraKinds": {"mine": {"playbook": "a.b.c"}}}, "extraKinds.mine: give a resource"),
        ({"extraKinds": {"mine": {"like": "nothing"}}}, "nothing is not a built-in kind"),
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
