"""A second person at work on a cache that has pods."""

from concurrent.futures import ThreadPoolExecutor

from shellac.cli import main

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache, manifest, remove_directly
from tests.support.waiting import wait_until


def test_a_deploy_overtakes_a_canary_and_a_removal_finds_orphaned_pods(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "web")
    spec = {"replicas": 2, "backends": [origin.backend], "drain": {"delay": "0s"}}

    def marking(version, duration):
        canary = {"enabled": True, "duration": duration}
        return {"snippets": {"vclDeliver": f'set resp.http.Version = "{version}";'}, "canary": canary}

    def versions():
        return [http("GET", f"http://{address}:8080/").headers["Version"] for address in cache.addresses()]

    change_cache(cache, spec, vcl=marking(1, "1s"))
    with ThreadPoolExecutor(1) as pool:
        earlier = pool.submit(change_cache, cache, spec, vcl=marking(2, "10m"), may_fail=True)
        wait_until(lambda: sorted(versions()) == ["1", "2"], "the canary")
        change_cache(cache, spec, vcl=marking(3, "1s"))
        assert "overtaken" in earlier.result().failure
    assert versions() == ["3", "3"]

    kube.kubectl("-n", cache.namespace, "delete", "statefulset/web", "--cascade=orphan")
    assert main(["purge", "/", "-n", cache.namespace]) == 0
    assert not remove_directly(kube.kubeconfig, manifest(namespace=cache.namespace), wait=180).failure
    assert not kube.list("Pod", cache.namespace, cache.selector)
