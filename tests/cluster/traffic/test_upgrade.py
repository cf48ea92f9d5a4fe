"""From release 0.1.0 to the checkout, under load: the collection or the operator, then the agent, then Varnish."""

import contextlib
import json
import os
from urllib.parse import urlsplit

import pytest

from tests.support.cluster import Cache, Origin, cache_manifest, deploy_cache, http
from tests.support.history import History
from tests.support.load import Load
from tests.support.manifests import token_of
from tests.support.operator import CHART, helm
from tests.support.released import released_collections, released_image, released_tree
from tests.support.waiting import wait_until

VARNISH_7, VARNISH_9 = "varnish:7.7", "docker.io/library/varnish:9.0"
ON_WRITE = {"invalidation": {"onWrite": True}}
pytestmark = pytest.mark.timeout(900)


def spec_for(origin, edition, **more):
    deliver = f'set resp.http.X-Pod = server.identity; set resp.http.X-Edition = "{edition}";'
    common = {"replicas": 3, "cluster": {"enabled": True}, "esi": {"enabled": True}, "backends": [origin.backend]}
    # The load never runs out of new pages to hand on, so each pod would take all the time that it is given.
    common |= {"drain": {"timeout": "16s"}, "warmup": {"timeout": "8s"}}
    return common | {"vcl": {"snippets": {"vclDeliver": deliver}}, **more}


def lives(cache):
    statuses = {pod["metadata"]["uid"]: pod["status"]["containerStatuses"] for pod in cache.pods()}
    return {uid: [each["containerID"] for each in containers] for uid, containers in statuses.items()}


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


@pytest.mark.xdist_group("upgrade by playbook")
def test_by_playbook(kube, namespace, playbook):
    old_agent, new_agent, origin = released_image(), os.environ["SHELLAC_IMAGE"], Origin(kube, namespace)
    today = {"SHELLAC_VARNISH_IMAGE": ""}
    released = today | {"ANSIBLE_COLLECTIONS_PATH": str(released_collections()), "SHELLAC_IMAGE": old_agent}

    def deploy(edition, env=today, check=True, **more):
        return deploy_cache(kube, namespace, spec_for(origin, edition, **more), env=env, check=check)

    cache = deploy("first", released)
    (first,) = hashes(cache)
    deploy("second", released)
    before, second = lives(cache), hashes(cache)
    assert images(cache) == {(VARNISH_7, old_agent)}

    with under_load(cache, origin):
        assert "past its end of life" in " ".join(deploy("second").run.output.split())
        assert (lives(cache), hashes(cache)) == (before, second)
        deploy("third")
        assert (lives(cache), editions(cache)) == (before, {"third"})
        for path, newer in (("image", {"image": VARNISH_9}), ("invalidation.onWrite", ON_WRITE)):
            refused = deploy("third", check=False, agent={"image": old_agent}, **newer).run
            assert refused.returncode
            assert f"spec.{path}: the agent {old_agent} is too old for this; name a newer one" in refused.output

        deploy("third", agent={"image": new_agent}, **ON_WRITE)
        assert images(cache) == {(VARNISH_7, new_agent)}
        deploy("third", agent={"image": new_agent}, image=VARNISH_9)
        assert images(cache) == {(VARNISH_9, new_agent)}

        playbook("shellac.varnish.rollback", variables={"shellac_namespace": namespace, "shellac_to": first})
        assert editions(cache) == {"first"}


@pytest.mark.xdist_group("upgrade by operator")
def test_by_operator(kube, namespace):
    old_agent, new_agent, origin = released_image(), os.environ["SHELLAC_IMAGE"], Origin(kube, namespace)
    cache = Cache(kube, namespace, "web")

    def install(chart, **values):
        options = ("--install", "--take-ownership", "--wait", f"--namespace={namespace}")
        values |= {"watchNamespaces": [namespace], "resources": {"requests": {"cpu": "10m"}}}
        helm("upgrade", namespace, chart, *options, values=values)

    def status():
        return kube.get("VinylCache", "web", namespace).get("status", {})

    def apply(edition):
        manifest = json.dumps(cache_manifest("web", namespace, spec_for(origin, edition)))
        generation = json.loads(kube.kubectl("apply", "-f-", "-ojson", input=manifest).stdout)["metadata"]["generation"]
        wait_until(
            lambda: (status().get("observedGeneration"), status().get("phase")) == (generation, "Ready"),
            timeout=180,
            interval=0.5,
        )

    try:
        install(released_tree() / "operator/chart", image=old_agent)
        apply("first")
        before, first = lives(cache), hashes(cache)
        assert "readyPeers" not in status()
        with under_load(cache, origin):
            install(CHART, image=new_agent)
            wait_until(lambda: status().get("readyPeers") == 3, "the new operator's status", 120, 0.5)
            assert (lives(cache), hashes(cache), status()["phase"]) == (before, first, "Ready")
            apply("second")
            assert (lives(cache), editions(cache)) == (before, {"second"})

            install(CHART, image=new_agent, agentImage=new_agent, varnishImage=VARNISH_9)
            wait_until(lambda: images(cache) == {(VARNISH_9, new_agent)} and len(cache.pods()) == 3, "new pods", 300, 1)
            wait_until(lambda: status()["phase"] == "Ready", "the end of the rollout", 60, 0.5)
    finally:
        helm("uninstall", namespace, f"--namespace={namespace}", "--ignore-not-found")
