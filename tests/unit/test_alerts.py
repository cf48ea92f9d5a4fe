"""promtool runs every alert: each fires on its own trouble, and none on health or on a neighbour's trouble."""

import json
import subprocess

import pytest
from _shellac.objects.monitoring import monitoring_objects
from _shellac.spec.resource import check
from providers.host import CHECKOUT

HITS, MISSES, PASSES = (f'vinyl_requests_total outcome="{outcome}"' for outcome in ("hit", "miss", "pass"))
HEALTHY = {
    "up": "1x60",
    "varnish_up": "1x60",
    "varnish_main_uptime": "0+60x60",
    "vinyl_vcl_error": "0x60",
    'vinyl_backend_health backend="app"': "1x60",
    "vinyl_caching": "1x60",
    'vinyl_forward_lag_seconds target="cdn"': "0x45 60 120 0x13",
    "vinyl_certificate_expiry_timestamp_seconds": f"{8 * 86400}x60",
    "vinyl_varnish_crashes_total": "1x60",
    "vinyl_agent_restarts_total": "0x44 1x16",
    "vinyl_fetches_shed_total": "5x60",
    HITS: "0+900x60",
    MISSES: "0+100x60",
    PASSES: "0x60",
    "varnish_main_fetch_total": "0+100x60",
    'vinyl_fetch_failures_total cause="no_response"': "0+1x60",
    'vinyl_fetch_failures_total cause="broken_off"': "0x44 1x16",
    'vinyl_invalidation_total result="error"': "3x60",
    'vinyl_invalidation_refused_total code="400"': "3x60",
    'varnish_main_sessions type="dropped"': "0x60",
    "varnish_main_req_dropped": "0x60",
}
# The series that differ from a healthy pod's, and the alerts that then fire.
TROUBLES = [
    ({}, []),
    ({"varnish_up": "0x60"}, ["Down", "PodDown"]),
    ({"up": "0x60", "varnish_up": "1 stale"}, ["Down", "PodDown"]),
    ({"varnish_up": "1x48 0 0 1x10"}, []),
    ({"varnish_main_uptime": "0+60x10 0+60x10 0+60x10 0+60x30"}, ["Restarting"]),
    ({"varnish_main_uptime": "0+60x10 0+60x50"}, []),
    ({"vinyl_varnish_crashes_total": "0x44 1x16"}, ["Crashed"]),
    ({"vinyl_agent_restarts_total": "0+1x60"}, ["AgentRestarting"]),
    ({"vinyl_fetches_shed_total": "0+1x60"}, ["OriginBusy"]),
    ({"vinyl_vcl_error": "1x60"}, ["VCLSyncFailed"]),
    ({'vinyl_backend_health backend="app"': "0x60"}, ["BackendUnhealthy"]),
    ({'vinyl_fetch_failures_total cause="no_response"': "0+10x60"}, ["FetchesFailing"]),
    ({'vinyl_fetch_failures_total cause="broken_off"': "0+1x60"}, ["ResponsesCutShort"]),
    ({"vinyl_certificate_expiry_timestamp_seconds": f"{6 * 86400}x60"}, ["CertificateExpiring"]),
    ({'vinyl_forward_lag_seconds target="cdn"': "0+60x60"}, ["ForwardingBehind"]),
    ({"vinyl_caching": "0x60"}, ["NotCaching"]),
    ({'vinyl_invalidation_total result="error"': "0+1x60"}, ["InvalidationsFailing"]),
    ({'vinyl_invalidation_refused_total code="400"': "0x44 1x16"}, ["InvalidationsRefused"]),
    ({'varnish_main_sessions type="dropped"': "0+1x60"}, ["Overloaded"]),
    ({"varnish_main_req_dropped": "0+1x60"}, ["Overloaded"]),
    ({HITS: "0+10x60"}, ["LowHitRatio"]),
    ({PASSES: "0+3000x60"}, ["LowHitRatio"]),
    ({HITS: "0x60", MISSES: "0+5x60"}, []),
]


def rule_groups(**spec):
    spec |= {"backends": [{"name": "app", "serviceRef": {"name": "app"}}]}
    spec |= {"tls": {"secretName": "a"}, "invalidation": {"forward": [{"name": "cdn", "webhook": {"url": "http://a"}}]}}
    spec |= {"monitoring": {"prometheusRules": {"enabled": True}}}
    document = {"apiVersion": "vinyl.bluedynamics.eu/v1", "kind": "VinylCache", "metadata": {"name": "web"}}
    (rule,) = monitoring_objects("web", "shop", check({**document, "spec": spec}).spec, {}, {})
    return rule["spec"]


def alert_names(**spec):
    return {rule["alert"] for rule in rule_groups(**spec)["groups"][0]["rules"]}


def pod_series(namespace, cache, trouble):
    for key, values in {**HEALTHY, **trouble}.items():
        name, _, more = key.partition(" ")
        yield {"series": f'{name}{{namespace="{namespace}",cache="{cache}",pod="{cache}-0",{more}}}', "values": values}


def case(series, firing):
    expected = [{"labels": f'{{alertname="VinylCache{name}"}}', "value": 1} for name in firing]
    query = 'count by (alertname) (ALERTS{alertstate="firing",namespace="shop",cache="web"})'
    checks = [{"expr": query, "eval_time": "50m", "exp_samples": expected}]
    return {"interval": "1m", "input_series": series, "promql_expr_test": checks}


@pytest.mark.parametrize(("trouble", "firing"), TROUBLES, ids=lambda value: "-".join(value) or "none")
def test_what_fires(tmp_path, trouble, firing):
    neighbours = [*pod_series("shop", "other", trouble), *pod_series("other", "web", trouble)]
    cases = [
        case([*pod_series("shop", "web", trouble)], firing),
        case([*pod_series("shop", "web", {}), *neighbours], []),
    ]
    (tmp_path / "rules.json").write_text(json.dumps(rule_groups()))
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": cases}))
    done = subprocess.run(["promtool", "test", "rules", tmp_path / "test.json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_case_and_a_runbook_entry():
    assert alert_names() == {f"VinylCache{name}" for _, firing in TROUBLES for name in firing}
    runbook = (CHECKOUT / "docs/how-to/runbook.md").read_text()
    assert [name for name in alert_names() if f"### {name}\n" not in runbook] == []


def test_a_cache_scaled_to_zero_is_not_down():
    assert alert_names() - alert_names(replicas=0) == {"VinylCacheDown"}
