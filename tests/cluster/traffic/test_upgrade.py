"""From the last release to the checkout by one deploy, under load and purges."""

import contextlib
import functools
import json
import os
from urllib.parse import urlsplit

import pytest
from _shellac.cluster.status import condition_of
from _shellac.contracts.version import VERSION

from tests.support.cluster import Cache, Origin, cache_manifest, deploy_cache, http
from tests.support.history import History
from tests.support.load import Load
from tests.support.manifests import token_of
from tests.support.operator import CHART, helm
from tests.support.released import API_VERSION, released_collections, released_image, released_tree
from tests.support.waiting import wait_until

VARNISH_7, VARNISH_9 = "varnish:7.7", "docker.io/library/varnish:9.0"
# This version puts it into the config, which then has a format that the last release does not read.
NEWER_FIELD = {"varnishParameters": {"default_ttl": "90"}}
pytestmark = pytest.mark.timeout(900)


def spec_for(origin, edition, **more):
    deliver = f'set resp.http.X-Pod = server.identity; set resp.http.X-Edition = "{edition}";'
    common = {"replicas": 3, "cluster": {"enabled": True}, "esi": {"enabled": True}, "backends": [origin.backend]}
    # The load never runs out of new pages to hand on, so each pod would take all the time that it is given.
    common |= {"drain": {"timeout": "16s"}, "warmup": {"timeout": "8s"}}
    return common | {"vcl": {"snippets": {"vclDeliver": deliver}}, **more}


def images(cache):
    return {tuple(each["image"] for each in pod["spec"]["containers"]) for pod in cache.pods()}


def editions(cache):
    return {http("GET", f"http://{address}:8080/").headers["X-Edition"] for address in cache.addresses()}


def hashes(cache):
    headers = {"Authorization": f"Bearer {token_of(cache)}"}
    statuses = (http("GET", f"http://{address}:9090/v1/status", headers=headers) for address in cache.addresses())
    return {each.json()["vcl"]["hash"] for each in statuses}


@contextlib.contextmanager
def under_load(cache, origin):
    with Load(urlsplit(cache.traffic_url()).hostname, 8080) as load, History(cache, origin, pace=10) as history:
        history.go_on(50)
        yield
        history.go_on(50)
        load.keep_going()
    print(f"{sum(load.served)} requests, replies {dict(history.replies)}, reads {dict(history.reads)}")
    assert not load.failures, load.failures[:20]
    assert not history.stale, "\n".join(history.stale)
    assert history.reads["hit"] > 100, "a cache that keeps nothing would pass too"


def by_playbook(kube, namespace, origin):
    """The deploys of the last release and of the checkout."""

    def deploy(edition, env=None, check=True, **more):
        env = {"SHELLAC_VARNISH_IMAGE": ""} | (env or {})
        return deploy_cache(
            kube, namespace, spec_for(origin, edition, **more), version=API_VERSION, env=env, check=check
        )

    released = {"ANSIBLE_COLLECTIONS_PATH": str(released_collections()), "SHELLAC_IMAGE": released_image()}
    return functools.partial(deploy, env=released | {"SHELLAC_VARNISH_IMAGE": VARNISH_7}), deploy


@pytest.mark.xdist_group("upgrade by playbook")
def test_by_playbook(kube, namespace, playbook):
    old_agent, new_agent, origin = released_image(), os.environ["SHELLAC_IMAGE"], Origin(kube, namespace)
    deploy_released, deploy = by_playbook(kube, namespace, origin)
    cache = deploy_released("first")
    (first,) = hashes(cache)
    deploy_released("second")
    assert images(cache) == {(VARNISH_7, old_agent)}

    with under_load(cache, origin):
        before = kube.get("StatefulSet", "web", namespace)["spec"]
        refused = deploy("second", {"SHELLAC_IMAGE": old_agent}, check=False).run
        assert refused.returncode
        assert f"spec.agent.image: the agent image {old_agent} is not Shellac {VERSION}" in refused.output
        assert kube.get("StatefulSet", "web", namespace)["spec"] == before

        deploy("second")
        assert (images(cache), len(cache.pods()), editions(cache)) == ({(VARNISH_7, new_agent)}, 3, {"second"})

        playbook("shellac.varnish.rollback", variables={"shellac_namespace": namespace, "shellac_to": first})
        assert editions(cache) == {"first"}


@pytest.mark.xdist_group("upgrade of one pod")
def test_one_pod_with_a_canary_and_a_field_that_the_old_agent_lacks(kube, namespace):
    old_agent, new_agent, origin = released_image(), os.environ["SHELLAC_IMAGE"], Origin(kube, namespace)
    deploy_released, deploy = by_playbook(kube, namespace, origin)
    cache = deploy_released("first", replicas=1)
    vcl = spec_for(origin, "second")["vcl"] | {"canary": {"enabled": True, "duration": "5s"}}
    changes = {"replicas": 1, "vcl": vcl, **NEWER_FIELD}

    with under_load(cache, origin):
        assert "the new VCL runs on web-1 alone" in deploy("second", **changes).run.output
        assert (images(cache), len(cache.pods()), editions(cache)) == ({(VARNISH_7, new_agent)}, 1, {"second"})

        # No pod runs this image now, so only a new one can tell its version.
        refused = deploy("second", check=False, agent={"image": old_agent}, **changes).run
        assert refused.returncode
        assert f"web-1: the agent image {old_agent} is not Shellac {VERSION}" in refused.output
        assert images(cache) == {(VARNISH_7, new_agent)}


@pytest.mark.xdist_group("upgrade by operator")
def test_by_operator(kube, namespace):
    old_agent, new_agent, origin = released_image(), os.environ["SHELLAC_IMAGE"], Origin(kube, namespace)
    caches = [Cache(kube, namespace, name) for name in ("web", "small")]
    waited = set()

    def install(chart, **values):
        options = ("--install", "--take-ownership", "--wait", f"--namespace={namespace}")
        values |= {"watchNamespaces": [namespace], "resources": {"requests": {"cpu": "10m"}}}
        helm("upgrade", namespace, chart, *options, values=values)

    def stored(version=API_VERSION):
        return kube.request("GET", f"/apis/{version}/namespaces/{namespace}/vinylcaches")["items"]

    def are_ready_with(agent):
        statuses = {each["metadata"]["name"]: each.get("status", {}) for each in stored()}
        waited.update((name, each["phase"]) for name, each in statuses.items() if condition_of(each, "UpgradePending"))
        ready = all(each.get("phase") == "Ready" for each in statuses.values())
        return ready and all(images(cache) == {(VARNISH_9, agent)} for cache in caches)

    try:
        install(released_tree() / "operator/chart", image=old_agent)
        for cache, replicas in zip(caches, (3, 1), strict=True):
            manifest = cache_manifest(
                cache.name, namespace, spec_for(origin, "first", replicas=replicas, **NEWER_FIELD), API_VERSION
            )
            kube.kubectl("apply", "-f-", input=json.dumps(manifest))
        wait_until(lambda: are_ready_with(old_agent), "the caches", 180, 0.5)
        with under_load(caches[0], origin):
            install(CHART, image=new_agent)
            wait_until(lambda: are_ready_with(new_agent), "the end of the upgrade", 400, 0.5)
        assert [each["spec"] for each in stored("vinyl.bluedynamics.eu/v1")] == [each["spec"] for each in stored()]
        assert [len(cache.pods()) for cache in caches] == [3, 1]
        assert waited in ({("web", "Ready")}, {("small", "Ready")})

        # An image that does not work costs one pod of one cache, and the next upgrade takes it back.
        def has_stopped():
            found = (condition_of(each["status"], "UpgradePending") for each in kube.list("VinylCache", namespace))
            return any(each.get("reason") == "UpgradeStopped" for each in found)

        install(CHART, image=new_agent, agentImage=old_agent)
        wait_until(has_stopped, "the upgrade to stop", 180, 0.5)
        assert sum(old_agent in json.dumps(each) for each in kube.list("StatefulSet", namespace)) == 1
        assert all(images(cache) == {(VARNISH_9, new_agent)} for cache in caches)
        install(CHART, image=new_agent, agentImage=new_agent)
        wait_until(lambda: are_ready_with(new_agent) and not has_stopped(), "the repair", 180, 0.5)
    finally:
        helm("uninstall", namespace, f"--namespace={namespace}", "--ignore-not-found")
