"""The demo's manifest serves cached pages from three pods and purges them on all three, whichever way it is applied."""

import contextlib

import pytest
from providers.host import CHECKOUT

from tests.support.cluster import Cache, http

DEMO = CHECKOUT / "examples/demo"
SITE = {"Host": "demo.example"}


@contextlib.contextmanager
def by_playbook(kube, playbook, namespace):
    playbook("shellac.varnish.deploy", "-e", f"manifest={DEMO / 'cache.yaml'}", "-e", f"shellac_namespace={namespace}")
    yield


@contextlib.contextmanager
def by_operator(kube, playbook, namespace):
    settings = {"shellac_operator_namespace": namespace, "shellac_operator_values": {"watchNamespaces": [namespace]}}
    try:
        playbook("shellac.varnish.operator", variables=settings)
        kube.kubectl("apply", "-n", namespace, "-f", DEMO / "cache.yaml")
        kube.kubectl("wait", "-n", namespace, "vinylcache/web", "--for=condition=Ready", "--timeout=180s")
        yield
    finally:
        playbook("shellac.varnish.operator", variables={**settings, "shellac_operator_state": "absent"})


@pytest.mark.parametrize("applied", [by_playbook, by_operator])
def test_three_pods_cache_and_purge(kube, playbook, namespace, applied):
    def publish(text):
        kube.kubectl("exec", "-n", namespace, "deploy/site", "--", "sh", "-c", f"printf {text} >/pages/index.html")

    def fetches():
        return kube.kubectl("logs", "-n", namespace, "deploy/site").stdout.count('"GET / ')

    def pages():
        urls = [cache.traffic_url(), *(f"http://{address}:8080" for address in cache.addresses())]
        return [http("GET", url, headers=SITE).text for url in urls]

    kube.kubectl("apply", "-n", namespace, "-f", DEMO / "site.yaml")
    cache = Cache(kube, namespace, "web")
    with applied(kube, playbook, namespace):
        kube.kubectl("rollout", "status", "-n", namespace, "deploy/site", "--timeout=120s")
        publish("old")
        assert pages() == ["old"] * 4
        publish("new")
        assert (pages(), fetches()) == (["old"] * 4, 1)

        reply = http("PURGE", cache.invalidation_url(), headers=SITE).json()
        assert (reply["status"], reply["total"], reply["succeeded"]) == ("ok", 3, 3)
        assert (pages(), fetches()) == (["new"] * 4, 2)
