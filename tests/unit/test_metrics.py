"""The agent's metrics, checked against the varnishstat of a real varnishd."""

import json
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families
from shellac.agent.telemetry.metrics import Metrics

from tests.support.observed import UNTROUBLED
from tests.support.waiting import free_port, wait_until

VCL = """vcl 4.1;
import xkey;
backend app_127_0_0_1_{port} {{ .host = "127.0.0.1"; .port = "{port}"; .probe = {{ .url = "/"; .interval = 0.1s; }} }}
backend dead_127_0_0_1_{closed} {{ .host = "127.0.0.1"; .port = "{closed}"; .probe = {{ .url = "/"; }} }}
sub vcl_recv {{ return (synth(200)); }}
"""


class Varnish:
    def __init__(self, folder):
        self.folder, self.port, self.closed = folder, free_port(), free_port()
        (folder / "main.vcl").write_text(VCL.format(port=self.port, closed=self.closed))

    def admin(self, *words):
        return subprocess.check_output(["varnishadm", "-n", self.folder / "run", "-t", "60", *words], text=True)

    def stats(self):
        return json.loads(subprocess.check_output(["varnishstat", "-n", self.folder / "run", "-j"]))

    def status(self):
        ports = {"app": self.port, "dead": self.closed}
        backends = [
            {"name": name, "ready": 1, "endpoints": [{"address": "127.0.0.1", "port": port, "ready": True}]}
            for name, port in ports.items()
        ]
        return UNTROUBLED | (
            {
                "backends": [*backends, {"name": "empty", "ready": 0, "endpoints": []}],
                "peers": [{"ready": True, "connected": False}, {"ready": False, "connected": False}],
                "caching": True,
                "vcl": {"error": None},
                "invalidations": {"pending": 4},
            }
        )


@pytest.fixture(scope="module")
def varnish(tmp_path_factory):
    running = Varnish(tmp_path_factory.mktemp("metrics"))
    command = ["varnishd", "-F", "-j", "none", "-n", running.folder / "run", "-a", f"127.0.0.1:{running.port}"]
    command += ["-f", running.folder / "main.vcl", "-p", "vcc_err_unref=off", "-p", "debug=+vclrel"]
    command += ["-s", "main=malloc,1M", "-s", f"disk=file,{running.folder / 'disk'},10M"]
    with subprocess.Popen(command) as process:
        try:
            running.admin("ping")
            happy = f"VBE.boot.app_127_0_0_1_{running.port}.happy"
            wait_until(lambda: running.stats()["counters"][happy]["value"] & 1, "a good probe", ignore=(KeyError,))
            yield running
        finally:
            process.terminate()


def parse(text):
    """{'name{labels}': value}, with the names exactly as they are written."""
    lines = [line.rpartition(" ") for line in text.decode().splitlines() if not line.startswith("#")]
    samples = {series: float(value) for series, _, value in lines}
    assert len(samples) == len(lines), "a series is written twice"
    return samples


def numbered(stats):
    """The same counters, each with a value of its own, so that a value tells which counter a series came from."""
    for number, counter in enumerate(stats["counters"].values(), 1000):
        counter["value"] = number
    return stats


def test_every_counter_is_exported_once(varnish):
    stats = numbered(varnish.stats())
    exported = parse(Metrics("web", "shop").render(stats, "boot"))
    values = [value for series, value in exported.items() if series.startswith("varnish_") and value >= 1000]
    assert sorted(values) == [counter["value"] for counter in stats["counters"].values()]
    assert len(values) > 300


def test_names_are_those_of_prometheus_varnish_exporter(varnish):
    stats, server = numbered(varnish.stats()), f"app_127_0_0_1_{varnish.port}"
    exported = parse(Metrics("web", "shop").render(stats, "boot"))
    for counter, series in {
        "MAIN.cache_hit": "varnish_main_cache_hit",
        "MAIN.s_fetch": "varnish_main_fetch_total",
        "MAIN.fetch_304": 'varnish_main_fetch{type="304"}',
        "MAIN.s_sess": "varnish_main_sessions_total",
        "MAIN.sess_conn": 'varnish_main_sessions{type="conn"}',
        "MGT.child_panic": "varnish_mgt_child_panic",
        "SMA.Transient.g_bytes": 'varnish_sma_g_bytes{type="transient"}',
        "SMF.disk.g_space": 'varnish_smf_g_space{type="disk"}',
        "LCK.ban.locks": 'varnish_lock_operations{target="ban"}',
        "LCK.ban.dbg_busy": 'varnish_lck_dbg_busy{id="ban"}',
        "MEMPOOL.req0.live": 'varnish_mempool_live{id="req0"}',
        "XKEY.g_keys": "varnish_main_xkey_g_keys",
        f"VBE.boot.{server}.req": f'varnish_backend_req{{backend="{server}",server="unknown"}}',
    }.items():
        assert exported[series] == stats["counters"][counter]["value"]


def test_reloads_add_no_series(varnish):
    metrics = Metrics("web", "shop")
    before = parse(metrics.render(varnish.stats(), "boot"))
    for name in ("shellac_1_a", "shellac_2_b"):
        varnish.admin("vcl.load", name, varnish.folder / "main.vcl")
        wait_until(lambda name=name: any(key.startswith(f"VBE.{name}.") for key in varnish.stats()["counters"]))
        after = parse(metrics.render(varnish.stats(), name))
        assert after.keys() == before.keys()
    loaded = 'vinyl_vcl_versions_loaded{cache="web",namespace="shop"}'
    wait_until(lambda: parse(metrics.render(varnish.stats(), "boot"))[loaded] == 3, "three VCLs to be counted")


@pytest.mark.parametrize(("probed", "healthy"), [({"app", "dead"}, ["app"]), ({"app"}, ["app", "dead"])])
def test_a_backend_is_healthy_with_a_ready_endpoint_that_fails_no_probe(varnish, probed, healthy):
    exported = parse(Metrics("web", "shop").render(varnish.stats(), "boot", varnish.status(), probed))
    health = 'vinyl_backend_health{{cache="web",namespace="shop",backend="{}"}}'
    assert [name for name in ("app", "dead", "empty") if exported[health.format(name)]] == healthy


def test_events_and_status_are_counted_in_a_format_that_prometheus_reads(varnish):
    metrics = Metrics("web", "shop")
    metrics.varnish_version(varnish.admin("banner"))
    metrics.invalidation("purge", "ok", 0.001)
    metrics.invalidation("ban", "partial", 20)
    metrics.broadcast('odd"\\\n', False, 2)
    metrics.vcl_load(False, 0.2)
    text = metrics.render(varnish.stats(), "boot", varnish.status())
    exported = {series.replace('cache="web",namespace="shop"', ""): value for series, value in parse(text).items()}
    expected = {
        'vinyl_invalidation_total{,type="purge",result="success"}': 1,
        'vinyl_invalidation_total{,type="ban",result="error"}': 1,
        'vinyl_invalidation_duration_seconds_bucket{,le="0.001"}': 1,
        'vinyl_invalidation_duration_seconds_bucket{,le="10.0"}': 1,
        "vinyl_invalidation_duration_seconds_count{}": 2,
        "vinyl_partial_failure_total{}": 1,
        'vinyl_vcl_push_total{,result="error"}': 1,
        "vinyl_vcl_push_duration_seconds_sum{}": 0.2,
        "vinyl_peers_unreachable{}": 1,
        "vinyl_invalidations_pending{}": 4,
        "varnish_up": 1,
    }
    assert {series: exported[series] for series in expected} == expected
    samples = {each.name: each for family in text_string_to_metric_families(text.decode()) for each in family.samples}
    assert samples["vinyl_broadcast_total"].labels["pod"] == 'odd"\\\n'
    version = subprocess.run(["varnishd", "-V"], capture_output=True, text=True).stderr
    assert "-{version} revision {revision}".format(**samples["varnish_version"].labels) in version


def test_without_varnishd_the_agents_own_metrics_remain():
    exported = parse(Metrics("web", "shop").render(None, ""))
    assert exported["varnish_up"] == 0
    assert exported['vinyl_vcl_push_total{cache="web",namespace="shop",result="error"}'] == 0
