"""Caches under an operator that runs as a local process."""

import os

from tests.support.cluster import Cache, http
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
    environment = {"SHELLAC_AGENT_ACCESS": "direct", "SHELLAC_IMAGE": pod["spec"]["containers"][1]["image"]}
    with installation(kube, namespace) as operator:
        operator.start(env=environment | {"SHELLAC_VARNISH_IMAGE": pod["spec"]["containers"][0]["image"]})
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
        assert "the operator runs this cache" in change_cache(cache, spec, may_fail=True).failure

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
        images = {name: os.environ[name] for name in ("SHELLAC_IMAGE", "SHELLAC_VARNISH_IMAGE")}
        operator.start(env=images | {"SHELLAC_AGENT_ACCESS": "direct"})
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
