"""A real Prometheus scrapes a cache as its ServiceMonitor says, and answers the dashboard's and the alerts' queries."""

import itertools
import json
import re
import subprocess

import pytest
import yaml

from tests.support.cluster import cache_manifest, http
from tests.support.prometheus import documented_job, scraping
from tests.support.waiting import wait_until

METRICS_PORT = 9187


@pytest.fixture(scope="module")
def spec(origin):
    dashboard = {"enabled": True, "title": 'A "shop" {{ 7*7 }}', "datasource": "Metrics", "labels": {"team": "web"}}
    return {
        "replicas": 2,
        "backends": [origin.backend],
        "monitoring": {"port": METRICS_PORT, "dashboard": dashboard},
        "invalidation": {"forward": [{"name": "hook", "webhook": {"url": f"http://{origin.addresses()[0]}:8080/"}}]},
    }


@pytest.fixture(scope="module")
def cache(deploy, spec):
    return deploy(spec)


@pytest.fixture(scope="module")
def rendered(cache, spec):
    """The cluster has no prometheus-operator, so its two objects come from `shellac render`, chosen by label."""
    wanted = {"enabled": True, "labels": {"release": "ours"}}
    monitoring = {"serviceMonitor": {**wanted, "interval": "1s"}, "prometheusRules": wanted}
    manifest = cache_manifest(cache.name, cache.namespace, {**spec, "monitoring": monitoring})
    text = subprocess.check_output(["shellac", "render", "-"], input=json.dumps(manifest), text=True)
    selected = (
        each for each in yaml.safe_load_all(text) if each and each["metadata"]["labels"].get("release") == "ours"
    )
    return {each["kind"]: each["spec"] for each in selected}


def job_of(monitor):
    """The scrape configuration that prometheus-operator derives from a ServiceMonitor."""
    (endpoint,) = monitor["endpoints"]
    kept = {
        f"service_label_{re.sub(r'[^a-z]', '_', key)}": value
        for key, value in monitor["selector"]["matchLabels"].items()
    }
    kept["endpoint_port_name"] = endpoint["port"]
    steps = [{"action": "keep", "source_labels": [f"__meta_kubernetes_{key}"], "regex": kept[key]} for key in kept]
    steps.append({"source_labels": ["__meta_kubernetes_namespace"], "target_label": "namespace"})
    steps.append({"source_labels": ["__meta_kubernetes_pod_name"], "target_label": "pod"})
    steps += [
        {"target_label": step["targetLabel"], "replacement": step["replacement"]} for step in endpoint["relabelings"]
    ]
    return {
        "job_name": "monitor",
        "scrape_interval": endpoint["interval"],
        "honor_labels": endpoint["honorLabels"],
        "relabel_configs": steps,
    }


@pytest.fixture(scope="module")
def prometheus(kube, cache, rendered, tmp_path_factory):
    jobs = [job_of(rendered["ServiceMonitor"]), documented_job()]
    with scraping(kube, cache.namespace, jobs, tmp_path_factory.mktemp("prometheus")) as query:
        wait_until(lambda: len(query("up == 1")) == 4, "both jobs to scrape both pods")
        yield query


def test_each_pod_is_scraped_on_the_configured_port(prometheus, cache):
    targets = {
        (each["metric"]["job"], each["metric"]["instance"]) for each in prometheus('varnish_up{cache="web"} == 1')
    }
    assert targets == {(job, f"{ip}:{METRICS_PORT}") for job in ("monitor", "shellac") for ip in cache.addresses()}


def test_every_query_of_the_dashboard_returns_data(kube, prometheus, cache):
    config_map = kube.get("ConfigMap", "web-dashboard", cache.namespace)
    (dashboard,) = map(json.loads, config_map["data"].values())
    assert config_map["metadata"]["labels"].items() >= {"grafana_dashboard": "1", "team": "web"}.items()
    assert dashboard["title"] == 'A "shop" {{ 7*7 }}'
    assert dashboard["templating"]["list"][0]["current"]["value"] == "Metrics"
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert len(queries) > 20
    traffic, invalidation = cache.traffic_url(), cache.invalidation_url()

    def all_answered():
        for method, url in (("GET", traffic), ("GET", traffic), ("PURGE", invalidation)):
            assert http(method, f"{url}/page", headers={"Host": "shop.example"}).status_code == 200
        assert [query for query in queries if not prometheus(query)] == []
        return True

    wait_until(all_answered, interval=0.5)


def test_every_series_that_an_alert_reads_exists_and_none_holds_for_a_healthy_cache(prometheus, rendered):
    for rule in rendered["PrometheusRule"]["groups"][0]["rules"]:
        selectors = re.findall(r"\w+\{.*?\}", rule["expr"])
        assert selectors
        needs_tls = rule["alert"] == "VinylCacheCertificateExpiring"  # tests/agent/test_tls.py reads its series.
        assert [selector for selector in selectors if not prometheus(selector)] == (selectors if needs_tls else [])
        if rule["labels"]["severity"] != "info":
            assert prometheus(rule["expr"]) == [], rule["alert"]


def test_a_scrape_agrees_with_varnishstat_in_the_pod(kube, cache):
    pod = cache.pods()[0]
    url = f"http://{pod['status']['podIP']}"
    assert http("GET", f"{url}:8080/counted").status_code == 200
    varnishstat = ["varnishstat", "-n", "/var/lib/varnish/shellac", "-j"]

    def agree():
        output = kube.kubectl(
            "exec", "-n", cache.namespace, pod["metadata"]["name"], "-c", "varnish", "--", *varnishstat
        )
        counters = json.loads(output.stdout)["counters"]
        lines = http("GET", f"{url}:{METRICS_PORT}/metrics").text.splitlines()
        assert counters["MAIN.cache_miss"]["value"] > 0
        assert f"varnish_main_cache_miss {counters['MAIN.cache_miss']['value']}" in lines
        assert f'varnish_sma_g_bytes{{type="main"}} {counters["SMA.main.g_bytes"]["value"]}' in lines
        exported = [line for line in lines if re.match(r"varnish_(?!backend_|up |version)", line)]
        assert len(exported) == sum(not name.startswith("VBE.") for name in counters)
        return True

    wait_until(agree, interval=0.5)


def test_the_backend_alerts_hold_once_the_origin_is_gone(prometheus, rendered, cache, origin):
    rules = {rule["alert"]: rule["expr"] for rule in rendered["PrometheusRule"]["groups"][0]["rules"]}
    traffic, pages = cache.traffic_url(), itertools.count()
    origin.scale(0)

    def both_hold():
        assert http("GET", f"{traffic}/gone/{next(pages)}").status_code == 503
        return prometheus(rules["VinylCacheBackendUnhealthy"]) and prometheus(rules["VinylCacheFetchesFailing"])

    wait_until(both_hold, interval=0.2)
