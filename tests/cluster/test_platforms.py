"""Caches on clusters that assign user IDs, hold quotas, or cannot run a pod."""

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache
from tests.support.waiting import wait_until

QUICK = {"drain": {"delay": "0s"}}


def test_a_cache_runs_under_the_ids_that_the_platform_assigns(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "assigned")
    spec = QUICK | {"backends": [origin.backend], "pod": {"platformAssignsIds": True}}
    spec |= {"logging": {"accessLog": {"enabled": True}}, "monitoring": {"exporter": {"enabled": True}}}
    change_cache(cache, spec, replicas=0)
    pod = kube.get("StatefulSet", cache.name, cache.namespace)["spec"]["template"]["spec"]
    contexts = [each["securityContext"] for each in (pod, *pod["initContainers"], *pod["containers"])]
    assert not [each for each in contexts if each.keys() & {"runAsUser", "runAsGroup", "fsGroup"}]

    # As OpenShift's admission does: a UID that no image knows, root's group, and an fsGroup.
    ids = {"securityContext": {"runAsUser": 1000680000, "runAsGroup": 0, "fsGroup": 1000680000}}
    kube.patch("StatefulSet", cache.name, cache.namespace, {"spec": {"template": {"spec": ids}}})
    change_cache(cache, spec)
    for container in ("varnish", "agent"):
        assert (
            kube.kubectl("exec", "-n", cache.namespace, "assigned-0", "-c", container, "--", "id", "-u").stdout
            == "1000680000\n"
        )
    origin.set_page("/assigned", "old")
    assert http("GET", cache.traffic_url() + "/assigned", headers={"Host": "a"}).text == "old"
    origin.set_page("/assigned", "new")
    assert http("PURGE", cache.invalidation_url() + "/assigned", headers={"Host": "a"}).status_code == 200
    assert http("GET", cache.traffic_url() + "/assigned", headers={"Host": "a"}).text == "new"
    assert "varnish_main_cache_miss" in http("GET", f"http://{cache.addresses()[0]}:9131/metrics").text
    logs = ("logs", "-n", cache.namespace, "assigned-0", "-c", "access-log")
    wait_until(lambda: "/assigned" in kube.kubectl(*logs).stdout, "the access log", interval=0.5)


def test_a_quota_fails_the_deploy_at_once_and_raising_it_helps_at_once(kube, namespace):
    def allow(memory):
        quota = {"metadata": {"name": "memory"}, "spec": {"hard": {"limits.memory": memory}}}
        kube.apply({"apiVersion": "v1", "kind": "ResourceQuota", **quota}, namespace)
        wait_until(
            lambda: kube.get("ResourceQuota", "memory", namespace)["status"].get("hard") == quota["spec"]["hard"]
        )

    cache, limits = Cache(kube, namespace, "web"), {"resources": {"limits": {"memory": "256Mi"}}}
    spec = QUICK | limits | {"agent": limits}
    allow("100Mi")
    target = change_cache(cache, spec, may_fail=True)
    assert target.failure.startswith("create Pod web-0 in StatefulSet web failed")
    assert "exceeded quota: memory" in target.failure
    assert target.observed.reason == "FailedCreate"
    allow("1Gi")
    assert change_cache(cache, spec).observed.ready


def test_a_pod_that_cannot_be_pulled_scheduled_or_mounted_says_why(kube, namespace):
    absent = {"volumes": [{"name": "a", "secret": {"secretName": "absent"}}]}
    troubles = {
        "mount": ({"pod": absent | {"volumeMounts": [{"name": "a", "mountPath": "/a"}]}}, 'secret "absent" not found'),
        "node": ({"pod": {"nodeSelector": {"disk": "none"}}}, "cannot be scheduled: 0/"),
    }
    cache = Cache(kube, namespace, "web")
    for name, (spec, _) in troubles.items():
        change_cache(cache, spec, name, wait=None)
    failure = change_cache(cache, {"image": "localhost/absent:1", "imagePullPolicy": "Never"}, may_fail=True).failure
    assert failure.startswith("web-0: cannot get the image localhost/absent:1: Container image")
    for name, (spec, cause) in troubles.items():
        assert cause in change_cache(cache, spec, name, wait=0.01, may_fail=True).failure
