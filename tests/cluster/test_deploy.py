"""One cache of two pods, through a first deploy, bad edits, canaries and a new token. No test restarts a pod."""

import json
from pathlib import Path

import pytest
from _shellac.cluster.applier import Applier
from _shellac.cluster.connection import connect
from _shellac.objects import vcl_config_map
from _shellac.objects.publication import Publication
from shellac.cli import main

from tests.support import faults
from tests.support.cluster import container_pid, http
from tests.support.manifests import change_cache, token_of
from tests.support.visitor import visitor
from tests.support.waiting import wait_until

BROKEN = 'set resp.http.A = "fine";\nset resp.htp.B = "not fine";\n'
BASE = {
    "replicas": 2,
    "cluster": {"enabled": True},
    "proxyProtocol": {"enabled": True},
    "logging": {"accessLog": {"enabled": True, "format": "seen %U %s"}},
    "monitoring": {"exporter": {"enabled": True}},
    "service": {"metricsPort": 9131},
    "varnishArgs": ["-p", "default_grace=77"],
    "pod": {"env": [{"name": "GREETING", "value": "{{ 7*7 }}"}]},
    "drain": {"delay": "1s"},
}


def marking(version):
    return {"snippets": {"vclDeliver": f'set resp.http.Version = "{version}";'}}


@pytest.fixture(scope="module")
def cache(deploy, origin):
    """A first deploy has no agent to ask, so a bad VCL is found by the new pods, and mended in place."""
    spec = BASE | {"backends": [origin.backend]}
    cache = deploy(spec | {"vcl": {"snippets": {"vclDeliver": BROKEN}}}, check=False)
    assert cache.run.returncode
    assert "spec.vcl.snippets.vclDeliver: line 2: " in cache.run.output
    assert cache.pods() == []
    deploy(spec | {"vcl": marking(1)})
    assert len(cache.pods()) == 2
    first = {pod["metadata"]["uid"] for pod in cache.pods()}
    yield cache
    assert {pod["metadata"]["uid"] for pod in cache.pods()} == first
    assert {each["restartCount"] for pod in cache.pods() for each in pod["status"]["containerStatuses"]} == {0}


@pytest.fixture
def change(cache, origin):
    return lambda **options: change_cache(cache, BASE | {"backends": [origin.backend]}, **options)


def versions(cache):
    return [http("GET", f"http://{address}:8080/").headers.get("Version") for address in cache.addresses()]


def published(cache):
    return cache.kube.get("ConfigMap", "web-vcl", cache.namespace)["data"]


def test_a_change_is_live_on_every_pod_when_deploy_returns_and_the_last_one_is_kept(cache, change):
    change(vcl=marking(1))
    before = published(cache)["active.json"]
    assert change(vcl=marking(2), check_mode=True).done == ["changed ConfigMap web-vcl"]
    assert versions(cache) == ["1", "1"]
    assert change(vcl=marking(2)).done == ["changed ConfigMap web-vcl"]
    assert versions(cache) == ["2", "2"]
    assert "candidate.json" not in published(cache)
    assert json.loads(published(cache)["history.json"])[0] == json.loads(before)
    assert change(vcl=marking(2)).done == []


@pytest.mark.parametrize("check_mode", [False, True])
def test_vcl_that_does_not_compile_changes_nothing(cache, change, check_mode):
    change(vcl=marking(2))
    also = {"replicas": 3, "varnishParameters": {"default_ttl": 1}, "ingress": {"enabled": True}}
    job = change(vcl={"snippets": {"vclDeliver": BROKEN}}, **also, may_fail=True, check_mode=check_mode)
    assert job.failure.startswith("spec.vcl.snippets.vclDeliver: line 2: ")
    assert "resp.htp.B" in job.failure
    assert job.done == []
    assert versions(cache) == ["2", "2"]


def test_a_canary_that_fails_is_taken_back_and_a_sound_one_spreads(cache, change):
    canary = {"canary": {"enabled": True, "duration": "3s"}}
    change(vcl=marking(2))
    before = published(cache)
    failing = {"snippets": {"vclRecv": "return (synth(503));"}}
    first, last = (f"http://{address}:8080" for address in cache.addresses())
    with visitor(first, expect_failures=True), visitor(last, expect_failures=True) as seen:
        job = change(vcl=failing | {"canary": {"enabled": True, "duration": "5m"}}, may_fail=True)
    assert "spec.vcl.canary: rolled back: " in job.failure
    assert 503 in seen
    assert (published(cache), versions(cache)) == (before, ["2", "2"])

    with visitor(last):
        assert change(vcl=marking(3) | canary, wait=None).hold.reason == "Canary"
        assert (published(cache), versions(cache)) == (before, ["2", "3"])
        change(vcl=marking(3) | canary)
    assert versions(cache) == ["3", "3"]


def test_a_rollback_ends_a_canary_and_goes_no_further_back(cache, change):
    change(vcl=marking(2))
    change(vcl=marking(3) | {"canary": {"enabled": True, "duration": "5m"}}, wait=None)
    assert versions(cache) == ["2", "3"]
    assert main(["rollback", "-n", cache.namespace]) == 0
    assert versions(cache) == ["2", "2"]


def test_a_rollback_withdraws_a_candidate(cache, change):
    change(vcl=marking(3))
    checked = change(vcl=marking(2)).cache
    kept = Publication.read({"data": published(cache)})
    with connect() as api:  # as a deploy leaves it when no running pod can vouch for it
        Applier(api).apply(vcl_config_map(checked, kept.with_candidate(kept.history[0])))
    wait_until(lambda: versions(cache) == ["3", "3"])
    assert main(["rollback", "-n", cache.namespace]) == 0
    assert (versions(cache), "candidate.json" in published(cache)) == (["2", "2"], False)


def test_a_canary_is_taken_back_when_its_varnish_crashes(cache, change):
    change(vcl=marking(2))
    crashing = marking(3) | {"canary": {"enabled": True, "duration": "5m"}}
    assert change(vcl=crashing, wait=None).hold.reason == "Canary"
    faults.kill(cache.pods()[1], "child")
    assert "rolled back: Varnish restarted on web-1" in change(vcl=crashing, may_fail=True).failure
    change(vcl=marking(2))
    assert versions(cache) == ["2", "2"]


def panicking(condition):
    return {"snippets": {"header": "import vtc;", "vclRecv": f'if ({condition}) {{ vtc.panic("on purpose"); }}'}}


@pytest.mark.parametrize("canary", [False, True])
def test_a_config_that_crashes_varnish_at_once_is_never_published(cache, change, canary):
    change(vcl=marking(2))
    crashing = panicking('req.url == "/"') | {"canary": {"enabled": canary}}
    assert "made varnishd crash" in change(vcl=crashing, may_fail=True).failure
    change(vcl=marking(2))
    assert versions(cache) == ["2", "2"]


def test_a_config_that_crashes_one_pod_later_is_taken_from_all(cache, change):
    change(vcl=marking(2))
    change(vcl=(crashing := panicking('req.url == "/crash"')))
    with pytest.raises(OSError):
        http("GET", f"http://{cache.addresses()[0]}:8080/crash")
    wait_until(lambda: "2" in versions(cache), "the pod's return", ignore=(OSError,))
    assert "made varnishd crash" in wait_until(lambda: change(vcl=crashing, may_fail=True).failure, "the failure")
    wait_until(lambda: versions(cache) == ["2", "2"], "the last good config", ignore=(OSError,))
    change(vcl=marking(2))


def test_the_token_is_rotated_with_no_dropped_request(cache, change):
    def answers(bearer):
        headers = {"Authorization": f"Bearer {bearer}"}
        return {http("GET", f"http://{each}:9090/v1/status", headers=headers).status_code for each in cache.addresses()}

    old = token_of(cache)
    with visitor(cache.traffic_url()):
        change(agent={"tokenRevision": "2"}, vcl=marking(4))
        assert token_of(cache) != old
        assert (answers(token_of(cache)), answers("wrong"), answers("")) == ({200}, {401}, {401})
        assert http("PURGE", cache.invalidation_url() + "/page/1").json()["succeeded"] == 2
    assert versions(cache) == ["4", "4"]


def test_arguments_environment_access_log_and_exporter_are_in_effect(cache):
    pod = cache.pods()[0]
    process = Path(f"/proc/{container_pid(pod, 'varnish')}")
    assert b"\0default_grace=77\0" in (process / "cmdline").read_bytes()
    assert b"GREETING={{ 7*7 }}\0" in (process / "environ").read_bytes()
    assert "Uid:\t65532" in (process / "status").read_text()

    paths = [f"/logged/{number}" for number in range(8)]
    for path in paths:
        http("GET", f"http://{pod['status']['podIP']}:8080{path}")

    def logged():
        logs = (cache.kube.path("Pod", each["metadata"]["name"], cache.namespace) + "/log" for each in cache.pods())
        lines = "".join(cache.kube.request("GET", log, container="access-log") for log in logs).splitlines()
        return sorted(line for line in lines if "/logged/" in line) == [f"seen {path} 200" for path in paths]

    wait_until(logged, "each request to be logged once, whichever pod owns it")
    metrics = cache.service_url("web-traffic", 9131) + "/metrics"
    assert "varnish_main_client_req" in http("GET", metrics).text
    assert http("GET", metrics.replace("/metrics", "/v1/status")).status_code == 404


def listening(pod):
    """The ports that other machines can reach."""
    network = Path(f"/proc/{container_pid(pod, 'varnish')}/net")
    rows = [row.split() for name in ("tcp", "tcp6") for row in (network / name).read_text().splitlines()[1:]]
    bound = [row[1].split(":") for row in rows if row[3] == "0A"]
    return {int(port, 16) for address, port in bound if not address.endswith(("0100007F", "01000000"))}


def test_network_policies_match_the_real_pods_and_their_ports(kube, cache, origin):
    change_cache(cache, {"backends": [origin.backend], "replicas": 1}, name="web-2", wait=None)
    wait_until(lambda: kube.get("Pod", "web-2-0", cache.namespace))

    def selected(labels):
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return {each["metadata"]["name"] for each in kube.list("Pod", cache.namespace, selector)}

    pod, reachable = cache.pods()[0], {}
    named = {port["name"]: port["containerPort"] for each in pod["spec"]["containers"] for port in each["ports"]}
    for name, pods in [("web", {"web-0", "web-1"}), ("web-2", {"web-2-0"})]:
        label = f"shellac.varnish/cache={name}"
        selectors = [each["spec"]["selector"] for each in kube.list("Service", cache.namespace, label)]
        selectors += [
            each["spec"]["podSelector"]["matchLabels"] for each in kube.list("NetworkPolicy", cache.namespace, label)
        ]
        assert list(map(selected, selectors)) == [pods] * 6
    for policy in kube.list("NetworkPolicy", cache.namespace, "shellac.varnish/cache=web"):
        for rule in policy["spec"]["ingress"]:
            (source,) = rule.get("from", [{}])
            who = "cluster" if "namespaceSelector" in source else "own pods" if source else "anyone"
            who = "namespace" if source == {"podSelector": {}} else who
            assert who != "own pods" or selected(source["podSelector"]["matchLabels"]) == {"web-0", "web-1"}
            reachable.setdefault(who, set()).update(named.get(each["port"], each["port"]) for each in rule["ports"])
    kube.delete("StatefulSet", "web-2", cache.namespace)
    assert set().union(*reachable.values()) == listening(pod)
    assert reachable["anyone"] == {8080, 8081, 8092, 9131}
    assert reachable["namespace"] == {8090} and 8090 not in reachable["cluster"]
    assert reachable["own pods"] - reachable["anyone"] - reachable["cluster"] == {8082, 8091}
