"""The operator as Helm installs it: in a pod, under its own RBAC, for all namespaces. The tests share one story."""

import json
import os
import time
from datetime import datetime

import pytest
from _shellac.objects.publication import Publication
from prometheus_client.parser import text_string_to_metric_families
from shellac.cli import main

from tests.support import faults
from tests.support.cluster import Cache, Workload, cache_manifest, http
from tests.support.operator import CHART, helm
from tests.support.waiting import wait_until

# 300 for the whole five minutes.
IDLE_SECONDS = int(os.environ.get("SHELLAC_IDLE_SECONDS", "8"))
UID = 1000680000
WEBHOSTING = "webhosting.timebertt.dev"


class Release(Workload):
    def __init__(self, kube, namespace):
        super().__init__(kube, namespace, namespace, "app.kubernetes.io/name=shellac-operator")

    def install(self, image, **website):
        values = {
            "image": image,
            "varnishImage": os.environ["SHELLAC_VARNISH_IMAGE"],
            "kinds": {"website": True},
            "website": {"nginxImage": os.environ["SHELLAC_NGINX_IMAGE"], **website},
            "resources": {"requests": {"cpu": "10m"}},
            # As OpenShift would assign them. The image has no such user.
            "podSecurityContext": {"runAsUser": UID, "runAsGroup": 0, "fsGroup": UID},
            "webhooks": {"port": 10260},
            "metricsPort": 18080,
            "rbac": {"aggregateRoles": True},
            "deployTasks": {"configMap": "tasks"},
            "extraEnv": [{"name": "GREETING", "value": "hello"}],
            "extraVolumes": [{"name": "ca", "configMap": {"name": "kube-root-ca.crt"}}],
            "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/extra"}],
        }
        note = {
            "dest": "/tmp/deployed-{{ item.namespace }}",
            "content": "{{ lookup('env', 'GREETING') }} {{ item.name }}",
        }
        tasks = {"post.yml": json.dumps([{"ansible.builtin.copy": note, "loop": "{{ shellac_caches }}"}])}
        config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tasks"}, "data": tasks}
        self.kube.apply(config_map, self.namespace)
        options = ("--install", "--take-ownership", f"--namespace={self.namespace}")
        helm("upgrade", self.name, CHART, *options, values=values)
        self.kube.kubectl("rollout", "status", f"deployment/{self.name}-operator", f"--namespace={self.namespace}")

    def uninstall(self):
        helm("uninstall", self.name, f"--namespace={self.namespace}", "--ignore-not-found")

    def logs(self, message, **fields):
        text = self.kube.kubectl("logs", f"deployment/{self.name}-operator", f"--namespace={self.namespace}").stdout
        return [
            line
            for line in map(json.loads, text.splitlines())
            if {"message": message, **fields}.items() <= line.items()
        ]


@pytest.fixture(scope="module")
def release(kube):
    with kube.fresh_namespace("operator", {"pod-security.kubernetes.io/enforce": "restricted"}) as namespace:
        installed = Release(kube, namespace)
        try:
            installed.install(os.environ["SHELLAC_IMAGE"])
            yield installed
        finally:
            installed.uninstall()


@pytest.fixture(scope="module")
def cache(kube, module_namespace, origin, release):
    spec = {"replicas": 3, "cluster": {"enabled": True}, "backends": [origin.backend]}
    kube.kubectl("apply", "--filename=-", input=json.dumps(cache_manifest("web", module_namespace, spec)))
    kube.kubectl("wait", "--for=condition=Ready", "vinylcache/web", "--timeout=180s", f"--namespace={module_namespace}")
    return Cache(kube, module_namespace, "web")


@pytest.fixture
def count_writes(kube, release, module_namespace):
    """The API server counts every write that the operator attempts, through a policy that only audits."""
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": release.name}}
    everything = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"], "operations": ["*"]}
    user = f"system:serviceaccount:{release.namespace}:{release.name}-operator"
    # Others may be using the cluster, and their caches are not at rest.
    scopes = json.dumps(["", release.namespace, module_namespace])
    elsewhere = f"has(request.namespace) && !(request.namespace in {scopes})"
    policy = {
        "matchConstraints": {"resourceRules": [everything]},
        "validations": [{"expression": f"request.userInfo.username != '{user}' || ({elsewhere})"}],
    }
    binding = {"policyName": release.name, "validationActions": ["Audit"]}
    kube.apply({**header, "kind": "ValidatingAdmissionPolicy", "spec": policy})
    kube.apply({**header, "kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def count():
        lines = kube.request("GET", "/metrics").splitlines()
        ours = [line for line in lines if "admission_policy_check_total{" in line and release.name in line]
        return sum(float(line.split()[-1]) for line in ours if 'enforcement_action="audit"' in line)

    yield count
    kube.delete("ValidatingAdmissionPolicyBinding", release.name)
    kube.delete("ValidatingAdmissionPolicy", release.name)


def pages(cache, path):
    return [http("GET", f"http://{address}:8080{path}", headers={"Host": "shop"}).text for address in cache.addresses()]


def lives(cache):
    return {
        pod["metadata"]["uid"]: [each["containerID"] for each in pod["status"]["containerStatuses"]]
        for pod in cache.pods()
    }


def test_the_webhooks_refuse_and_warn(kube, module_namespace, origin, release):
    def complaints(**spec):
        manifest = json.dumps(cache_manifest("tried", module_namespace, {"backends": [origin.backend], **spec}))
        return kube.kubectl("apply", "--dry-run=server", "--filename=-", input=manifest, check=False).stderr

    refusal = "denied the request: spec.varnishParameters.cc_command"
    wait_until(lambda: refusal in complaints(varnishParameters={"cc_command": "id"}), "the webhooks")
    disk = {"name": "disk", "type": "file", "size": "1Gi", "path": "/data/cache"}
    assert complaints(storage=[disk]).startswith("Warning: spec.storage[0].path")


def test_the_operator_and_own_tasks_run_as_a_user_that_the_image_does_not_know(kube, cache, release):
    wait_until(lambda: release.logs("reconciled", namespace=cache.namespace))
    script = f'id -u; getent passwd "$(id -u)"; ls /etc/extra; cat /tmp/deployed-{cache.namespace}'
    target = (f"deployment/{release.name}-operator", f"--namespace={release.namespace}")
    assert kube.kubectl("exec", *target, "--", "sh", "-c", script).stdout.split() == [
        str(UID),
        "ca.crt",
        "hello",
        "web",
    ]


def test_the_roles_view_and_edit_reach_the_caches(kube, module_namespace, release):
    def may(user, verb, *resource):
        question = ("auth", "can-i", verb, *resource, f"--as={user}", f"--namespace={module_namespace}")
        return kube.kubectl(*question, check=False).stdout.strip() == "yes"

    for role in ("view", "edit"):
        kube.kubectl("create", "rolebinding", role, f"--clusterrole={role}", f"--user={role}", "-n", module_namespace)
    wait_until(lambda: may("view", "list", "vinylcaches") and may("edit", "create", "vinylcaches"))
    assert may("edit", "get", "websites")
    assert may("edit", "patch", "varnishclusters", "--subresource=scale")
    assert not may("view", "patch", "vinylcaches")
    assert not may("edit", "patch", "vinylcaches", "--subresource=status")


def test_a_cache_serves_from_three_pods_and_is_purged_on_all(cache, origin, release):
    origin.set_page("/page", "old")
    assert pages(cache, "/page") == ["old"] * 3
    origin.set_page("/page", "new")
    assert pages(cache, "/page") == ["old"] * 3
    assert http("PURGE", cache.invalidation_url() + "/page", headers={"Host": "shop"}).json()["succeeded"] == 3
    assert pages(cache, "/page") == ["new"] * 3

    text = http("GET", release.service_url(f"{release.name}-operator", 8080) + "/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert [
        each.labels["result"]
        for each in samples
        if each.name == "vinyl_reconcile_total" and each.labels["cache_namespace"] == cache.namespace
    ] == ["success"]


def test_the_status_follows_the_endpoints_with_no_playbook(kube, cache, origin, release):
    def available():
        conditions = kube.get("VinylCache", cache.name, cache.namespace)["status"]["conditions"]
        return next(each["status"] for each in conditions if each["type"] == "BackendsAvailable")

    def queued(run):
        return datetime.fromisoformat(run["time"]).timestamp() - run["run_seconds"] - run["queue_seconds"]

    # The run that makes the first config the last good one can go on after the cache is Ready.
    wait_until(lambda: not Publication.read(kube.get("ConfigMap", "web-vcl", cache.namespace)).candidate)
    start = time.time()
    for selector, expected in (("nobody", "False"), (origin.name, "True")):
        kube.patch("Service", origin.name, cache.namespace, {"spec": {"selector": {"app": selector}}})
        # Sooner than the look that the operator takes every minute anyway.
        wait_until(lambda expected=expected: available() == expected, f"BackendsAvailable={expected}", timeout=45)
    assert [run["reason"] for run in release.logs("reconciled", namespace=cache.namespace) if queued(run) > start] == []


@pytest.mark.timeout(IDLE_SECONDS + 300)
def test_the_operator_writes_nothing_at_rest(kube, cache, count_writes):
    def counts_a_repair():
        kube.delete("Service", "web-invalidation", cache.namespace)
        return wait_until(lambda: kube.get("Service", "web-invalidation", cache.namespace)) and count_writes()

    wait_until(counts_a_repair, "the policy to be in force")

    def record_is_written():
        recorded = kube.get("VinylCache", "web", cache.namespace)["metadata"]["resourceVersion"]
        return int(recorded) > int(
            kube.get("Service", "web-invalidation", cache.namespace)["metadata"]["resourceVersion"]
        )

    wait_until(record_is_written)
    before = count_writes()
    time.sleep(IDLE_SECONDS)
    assert count_writes() == before


def test_maintenance_is_not_undone_and_a_crash_is_reported(kube, cache, release):
    def status():
        return kube.get("VinylCache", cache.name, cache.namespace)["status"]

    def events():
        return [each["message"] for each in kube.list("Event", cache.namespace) if each["reason"] == "VarnishCrashed"]

    where = ["-n", cache.namespace, "-c", cache.name]
    assert main(["maintenance", "on", *where]) == 0
    pod = cache.pods()[0]
    faults.kill(pod, "varnish")
    assert f"varnishd in {pod['metadata']['name']} was killed" in wait_until(events, "an Event")[0]
    wait_until(lambda: status()["message"] == "maintenance mode is on", "the cache to be Ready again")
    assert {http("GET", f"http://{address}:8080/unseen").status_code for address in cache.addresses()} == {503}
    assert main(["maintenance", "off", *where]) == 0


def test_a_website_is_served_through_its_cache_and_follows_its_theme(kube, release):
    with kube.fresh_namespace("project", {f"{WEBHOSTING}/project": "true"}) as project:
        header = {"apiVersion": f"{WEBHOSTING}/v1alpha1"}
        theme = {"kind": "Theme", "metadata": {"name": project}, "spec": {"color": "teal", "fontFamily": "Menlo"}}
        spec = {"theme": project, "cache": {"enabled": True, "replicas": 2}}
        kube.apply(header | theme)
        kube.apply(header | {"kind": "Website", "metadata": {"name": "bakery"}, "spec": spec}, project)

        def served():
            status = kube.get("Website", "bakery", project).get("status", {})
            assert status.get("phase") == "Ready", status
            return status["served"]

        try:
            first = wait_until(served, timeout=180)
            cache, path = Cache(kube, project, "bakery-cache"), f"/{project}/bakery"
            [route] = kube.get("Ingress", "bakery", project)["spec"]["rules"][0]["http"]["paths"]
            assert (route["path"], route["backend"]["service"]["name"]) == (path, "bakery-cache-traffic")
            for page in pages(cache, path):
                assert "<h1>bakery</h1>" in page
                assert "color: teal; font-family: Menlo;" in page
            hit = http("GET", cache.traffic_url() + path, headers={"Host": "shop"})
            assert hit.headers["Server"].startswith("nginx")
            assert len((hit.headers.get("X-Varnish") or hit.headers["X-Vinyl"]).split()) == 2

            # Visitors keep coming, so a purge that came too early would leave the old page cached.
            kube.patch("Theme", project, None, {"spec": {"color": "#b22222"}})
            wait_until(lambda: pages(cache, path) and served() != first, "the new page", timeout=180)
            assert ["color: #b22222;" in page for page in pages(cache, path)] == [True, True]
        finally:
            kube.delete("Theme", project)


def test_a_new_operator_with_the_same_images_restarts_no_cache_pod(kube, cache, release):
    before = lives(cache), kube.get("StatefulSet", "web", cache.namespace)["spec"]
    release.install(os.environ["SHELLAC_IMAGE"], host="sites.example.com")
    wait_until(lambda: release.logs("reconciled", namespace=cache.namespace), "the new operator to look at the cache")
    assert (lives(cache), kube.get("StatefulSet", "web", cache.namespace)["spec"]) == before


def test_uninstalling_leaves_the_cache_serving_and_deletable(kube, cache, origin, release):
    before = lives(cache)
    release.uninstall()
    wait_until(lambda: not kube.list("Pod", release.namespace), "the operator to stop")
    origin.set_page("/later", "fresh")
    assert pages(cache, "/later") == ["fresh"] * 3
    assert lives(cache) == before

    kube.kubectl("delete", "vinylcache/web", "--timeout=60s", f"--namespace={cache.namespace}")
    wait_until(lambda: not kube.get("StatefulSet", "web", cache.namespace), "the garbage collector")
