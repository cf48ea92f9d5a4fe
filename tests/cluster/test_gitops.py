"""Caches under an operator that runs as a local process."""

import json

import yaml
from providers.host import CHECKOUT
from shellac.cli import main

from tests.support.cluster import Cache, Origin, http
from tests.support.manifests import change_cache, manifest
from tests.support.operator import installation
from tests.support.visitor import visitor
from tests.support.waiting import wait_until


def test_adoption_status_events_pause_scale_and_hand_back(kube, module_namespace, origin):
    """One pod's life under a playbook, then the operator, then a playbook again, with no restart."""
    namespace, cache = module_namespace, Cache(kube, module_namespace, "web")
    spec = {"backends": [origin.backend], "drain": {"delay": "0s"}}

    def edit(**fields):
        kube.patch("VinylCache", "web", namespace, {"spec": fields})

    def status_when(condition, value, reason=None):
        def reached():
            live = kube.get("VinylCache", "web", namespace)
            found = {each["type"]: each for each in live.get("status", {}).get("conditions", [])}.get(condition, {})
            assert (found.get("observedGeneration"), found.get("status")) == (live["metadata"]["generation"], value), (
                found
            )
            assert reason in (None, found["reason"]), found
            return live["status"]

        return wait_until(reached, f"{condition}={value}", timeout=180, interval=0.25)

    def events():
        return {
            each["reason"]: each["message"]
            for each in kube.list("Event", namespace)
            if each["involvedObject"]["kind"] == "VinylCache"
        }

    change_cache(cache, spec)
    (pod,) = cache.pods()
    with installation(kube, namespace) as operator:
        operator.start_for_pods()
        kube.apply(manifest(**spec), namespace)
        status = status_when("Ready", "True")
        wanted = status["activeVCL"]["hash"]
        assert status["clusterPeers"] == [{"podName": "web-0", "ready": True, "activeVCLHash": wanted}]
        assert (status["phase"], status["backends"]) == ("Ready", [{"name": "app", "healthy": True}])
        kube.kubectl("-n", namespace, "wait", "--for=condition=Ready", "vc/web")
        table = [row.split()[:6] for row in kube.kubectl("-n", namespace, "get", "vc").stdout.splitlines()]
        assert table == [
            ["NAME", "READY", "PHASE", "PODS", "SYNCED", "VCL"],
            ["web", "True", "Ready", "1", "True", wanted],
        ]
        assert "is the operator's" in change_cache(cache, spec, may_fail=True).failure

        edit(vcl={"snippets": {"vclRecv": "# one\nwrong;"}})
        status = status_when("VCLSynced", "False", "VCLRefused")
        assert (status["phase"], status["activeVCL"]["hash"]) == ("Error", wanted)
        assert wait_until(lambda: events().get("VCLRefused")).startswith("spec.vcl.snippets.vclRecv: line 2: ")
        kube.delete("Service", "web-invalidation", namespace)
        wait_until(lambda: kube.get("Service", "web-invalidation", namespace), "a repair in spite of the bad VCL")
        kube.kubectl("-n", namespace, "scale", "vc/web", "--replicas=2")
        cache.wait_for_pods(2)
        scale = kube.path("VinylCache", "web", namespace) + "/scale"
        wait_until(lambda: kube.request("GET", scale)["status"] == {"replicas": 2, "selector": cache.selector})

        edit(paused=True, replicas=1, vcl={"snippets": {"vclRecv": None, "vclDeliver": 'set resp.http.New = "1";'}})
        status_when("Ready", "False", "Paused")
        assert (len(cache.pods()), http("GET", cache.traffic_url()).headers.get("New")) == (2, None)
        edit(paused=False)
        assert status_when("Ready", "True")["activeVCL"]["hash"] != wanted
        assert http("GET", f"http://{pod['status']['podIP']}:8080").headers["New"] == "1"

        kube.patch("Service", origin.name, namespace, {"spec": {"selector": {"app": "nothing"}}})
        assert status_when("BackendsAvailable", "False")["phase"] == "Degraded"
        kube.patch("Service", origin.name, namespace, {"spec": {"selector": {"app": origin.name}}})
        status_when("BackendsAvailable", "True")

        kube.kubectl("-n", namespace, "delete", "vc/web", "--cascade=orphan")
        change_cache(cache, spec)
    assert "ownerReferences" not in kube.get("StatefulSet", "web", namespace)["metadata"]
    assert [each["metadata"]["uid"] for each in cache.pods()] == [pod["metadata"]["uid"]]


def test_the_operator_takes_an_edit_of_a_config_map_through_the_canary(kube, namespace):
    cache = Cache(kube, namespace, "web")
    vcl = {
        "template": "vcl 4.1; backend b none; sub vcl_recv { return (synth(<< values.tuning.status >>)); }",
        "values": [{"name": "tuning", "configMap": "tuning"}],
        "canary": {"enabled": True, "duration": "4s"},
    }

    def edit(status):
        tuning = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tuning"}, "data": {"status": status}}
        kube.apply(tuning, namespace)

    def statuses():
        return [http("GET", f"http://{address}:8080").status_code for address in cache.addresses()]

    def reason():
        return kube.get("VinylCache", "web", namespace).get("status", {}).get("conditions", [{}])[0].get("reason")

    with installation(kube, namespace) as operator:
        operator.start_for_pods()
        edit("200")
        kube.apply(manifest(replicas=2, backends=[], vcl=vcl), namespace)
        wait_until(lambda: reason() == "Serving", timeout=180)
        first, last = (f"http://{address}:8080" for address in cache.addresses())
        with visitor(first), visitor(last, expect_failures=True) as seen:
            edit("503")
            wait_until(lambda: reason() == "CanaryFailed")
        assert (503 in seen, statuses()) == (True, [200, 200])
        edit("202")
        wait_until(lambda: statuses() == [202, 202] and reason() == "Serving")


def test_a_varnishcluster_serves_follows_an_edit_and_reports_through_the_operator(kube, namespace):
    Origin(kube, namespace, "shop-web", shutdown_delay=0)
    config_map, cluster = (
        yaml.safe_load(path.read_text()) for path in sorted((CHECKOUT / "examples/peers/varnishcluster").iterdir())
    )
    store = Cache(kube, namespace, "store")

    def editions():
        return [http("GET", f"http://{address}:8080/").headers["X-Edition"] for address in store.addresses()]

    def containers():
        return [each["containerID"] for pod in store.pods() for each in pod["status"]["containerStatuses"]]

    def reported(version):
        vcl = kube.get("VarnishCluster", "store", namespace).get("status", {}).get("vcl")
        source = kube.get("ConfigMap", "store-files", namespace)["metadata"]["resourceVersion"]
        return vcl == {"version": version, "configMapVersion": source, "availability": "2 latest / 0 outdated"}

    with installation(kube, namespace) as operator:
        operator.start_for_pods()
        kube.apply(config_map, namespace)
        kube.apply(cluster, namespace)
        store.wait_for_pods(2)
        wait_until(lambda: reported("first"))
        before = containers()
        assert http("GET", store.service_url("store-traffic", 80)).headers["X-Origin-Pod"].startswith("shop-web-")
        assert editions() == ["first"] * 2
        assert [each["name"] for each in store.pods()[0]["spec"]["containers"]] == ["varnish", "agent", "exporter"]
        assert "varnish_main_" in http("GET", store.service_url("store-traffic", 9200) + "/metrics").text
        assert "default_grace=20" in kube.get("VarnishCluster", "store", namespace)["status"]["varnishArgs"]

        config_map["metadata"]["annotations"]["VCLVersion"] = "second"
        config_map["data"]["main.vcl"] = config_map["data"]["main.vcl"].replace('"first"', '"second"')
        kube.apply(config_map, namespace)
        wait_until(lambda: editions() == ["second"] * 2)
        wait_until(lambda: reported("second"))
        assert containers() == before


def test_a_rollback_needs_a_pause_and_says_that_git_undoes_it(kube, namespace, capsys):
    cache, origin = Cache(kube, namespace, "web"), Origin(kube, namespace, shutdown_delay=0)
    spec = {"replicas": 2, "cluster": {"enabled": True}, "backends": [origin.backend]}

    def marking(version):
        return {"snippets": {"vclDeliver": f'set resp.http.Version = "{version}";'}}

    def versions():
        return [http("GET", f"http://{address}:8080/").headers.get("Version") for address in cache.addresses()]

    def shellac(*arguments, status=0):
        capsys.readouterr()
        assert main([*arguments, "-n", namespace]) == status, capsys.readouterr()
        return capsys.readouterr()

    change_cache(cache, spec, vcl=marking(1))
    with installation(kube, namespace) as operator:
        operator.start_for_pods()
        kube.apply(manifest("web", namespace, **spec, vcl=marking(2)))
        wait_until(lambda: versions() == ["2", "2"] and "healthy (run by the operator)" in shellac("status").out)
        assert "Git would undo a rollback within seconds" in shellac("rollback", status=1).err
        assert "Git" not in shellac("purge", "/").out

        assert json.loads(shellac("rollback", "--pause", "-o", "json").out)["git_will_undo"]
        wait_until(lambda: "spec.paused is true" in shellac("status", status=1).out)
        assert versions() == ["1", "1"]
        assert kube.get("ConfigMap", "web-vcl", namespace)["metadata"]["ownerReferences"]
        kube.patch("VinylCache", "web", namespace, {"spec": {"paused": False}})
        wait_until(lambda: versions() == ["2", "2"])
