"""One pod's life under a playbook, then the operator, then a playbook again, with no restart."""

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache, manifest
from tests.support.operator import installation
from tests.support.waiting import wait_until


def test_adoption_status_events_pause_scale_and_hand_back(kube, module_namespace, origin):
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
    environment = {"SHELLAC_AGENT_ACCESS": "direct", "SHELLAC_IMAGE": "localhost/a-later:version"}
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
