"""A VinylCache is one resource under two versions."""

import pytest

from tests.support.operator import installation, is_settled, zero_pod_cache
from tests.support.waiting import wait_until

VERSIONS = ("vinyl.bluedynamics.eu/v1", "vinyl.bluedynamics.eu/v1alpha1")


@pytest.fixture(scope="module")
def operator(kube, module_namespace):
    with installation(kube, module_namespace) as installed:
        yield installed.start()


@pytest.mark.parametrize(("first", "second"), [VERSIONS, VERSIONS[::-1]])
def test_what_was_written_in_one_is_read_and_changed_in_the_other(kube, module_namespace, operator, first, second):
    name = first.rpartition("/")[2]

    def settled(version):
        path = f"/apis/{version}/namespaces/{module_namespace}/vinylcaches/{name}"
        wait_until(lambda: is_settled(kube.request("GET", path)), "a reconcile")
        return kube.request("GET", path)

    kube.apply(zero_pod_cache(name, flavor="vinyl", preset="api") | {"apiVersion": first}, module_namespace)
    live = settled(second)
    assert (live["apiVersion"], live["spec"]["preset"]) == (second, "api")
    status = live["status"]
    assert (status["phase"], status["conditions"][0]["reason"]) == ("Stopped", "ScaledToZero")
    assert status["invalidationURL"] == f"http://{name}-invalidation.{module_namespace}:8090"
    assert status["runtime"] == {
        "flavor": "vinyl",
        "version": "9.1.0",
        "daemon": "ghcr.io/bluedynamics/vinyl-cache:9.1.0",
    }

    kube.apply(zero_pod_cache(name, version="9.0.1") | {"apiVersion": second}, module_namespace)
    live = settled(first)
    assert ("preset" in live["spec"], live["status"]["runtime"]["daemon"]) == (False, "docker.io/library/varnish:9.0.1")
