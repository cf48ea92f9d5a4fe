"""Changes that need new pods."""

import subprocess
from datetime import datetime
from pathlib import Path

from tests.support.cluster import Cache, container_pid, http
from tests.support.manifests import change_cache, claim, manifest, remove_directly
from tests.support.visitor import visitor
from tests.support.waiting import wait_until

ON_A_CLAIM = {
    "storage": [{"name": "disk", "type": "file", "size": "16Mi", "path": "/var/lib/varnish-cache/objects"}],
    "volumeClaimTemplates": [claim("ssd", "32Mi")],
    "pod": {"volumeMounts": [{"name": "ssd", "mountPath": "/var/lib/varnish-cache"}]},
    "vcl": {"snippets": {"vclBackendResponse": "set beresp.storage = storage.disk;"}},
}


def identities(cache):
    return [pod["metadata"]["uid"] for pod in cache.pods()]


def test_one_pod_moves_to_a_claim_with_no_dropped_request(kube, module_namespace, origin):
    """This takes a new StatefulSet, an extra pod, and a VCL that the old pods cannot compile."""
    cache, base = Cache(kube, module_namespace, "single"), {"backends": [origin.backend], "drain": {"delay": "3s"}}
    change_cache(cache, base)
    with visitor(cache.traffic_url()):
        change_cache(cache, base, **ON_A_CLAIM)
        wait_until(lambda: not kube.get("Pod", "single-1", module_namespace), "the extra pod to go")
    (pod,) = cache.pods()
    assert "candidate.json" not in kube.get("ConfigMap", "single-vcl", module_namespace)["data"]
    assert {"name": "ssd", "persistentVolumeClaim": {"claimName": "ssd-single-0"}} in pod["spec"]["volumes"]
    origin.set_page("/on-disk", "a body that is nowhere else")
    http("GET", cache.traffic_url() + "/on-disk")
    file = Path(f"/proc/{container_pid(pod, 'varnish')}/root/var/lib/varnish-cache/objects")
    assert b"a body that is nowhere else" in file.read_bytes()

    before = identities(cache)
    change_cache(cache, base, **ON_A_CLAIM | {"volumeClaimTemplates": [claim("ssd", "64Mi")]})
    (template,) = kube.get("StatefulSet", "single", module_namespace)["spec"]["volumeClaimTemplates"]
    assert (template["spec"]["resources"]["requests"]["storage"], identities(cache)) == ("64Mi", before)

    assert not remove_directly(kube.kubeconfig, manifest("single", module_namespace), wait=120).failure
    assert kube.list("Pod", module_namespace, cache.selector) == []
    assert kube.get("PersistentVolumeClaim", "ssd-single-0", module_namespace)


def test_the_three_update_strategies(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "staged")
    base = {"backends": [origin.backend], "drain": {"delay": "0s"}, "replicas": 2}

    def change(version, **strategy):
        change_cache(cache, base, pod={"labels": {"version": version}}, updateStrategy=strategy)
        return [pod["metadata"]["labels"]["version"] for pod in cache.pods()]

    def moment(text):
        return datetime.fromisoformat(text).timestamp()

    assert change("a") == ["a", "a"]
    assert change("b", type="OnDelete") == ["a", "a"]
    status = subprocess.check_output(["shellac", "status", "-n", module_namespace, "-c", "staged"], text=True)
    assert "with a change pending" in status and "have yet to be replaced: staged-0, staged-1" in status
    assert change("b", type="RollingUpdate", rollingUpdate={"partition": 1}) == ["a", "b"]
    assert change("c", type="DelayedRollingUpdate", delayedRollingUpdate={"delaySeconds": 6}) == ["c", "c"]
    last, first = cache.pods()
    (ready,) = (each["lastTransitionTime"] for each in first["status"]["conditions"] if each["type"] == "Ready")
    assert moment(last["metadata"]["creationTimestamp"]) - moment(ready) >= 6
    remove_directly(kube.kubeconfig, manifest("staged", module_namespace))


def test_one_pod_under_an_autoscaler_is_replaced_with_no_dropped_request(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "scaled")
    base = {"backends": [origin.backend], "drain": {"delay": "3s"}, "resources": {"requests": {"cpu": "10m"}}}
    base["autoscaling"] = {"enabled": True, "minReplicas": 1}

    def minimum():
        return kube.get("HorizontalPodAutoscaler", "scaled", module_namespace)["spec"]["minReplicas"]

    change_cache(cache, base)
    (before,) = identities(cache)
    with visitor(cache.traffic_url()):
        change_cache(cache, base, pod={"labels": {"version": "2"}}, wait=None)
        assert minimum() == 2
        change_cache(cache, base, pod={"labels": {"version": "2"}})
    assert (before in identities(cache), minimum()) == (False, 1)
    remove_directly(kube.kubeconfig, manifest("scaled", module_namespace))
