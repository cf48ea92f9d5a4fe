"""What only a cluster with controllers and a kubelet shows: claims that are deleted, and streams into a pod."""

import pytest

from tests.support import fronts
from tests.support.cluster import Cache
from tests.support.manifests import change_cache, claim, manifest, remove_directly
from tests.support.python313 import run_python313
from tests.support.waiting import wait_until

SPEC = {
    "drain": {"delay": "0s"},
    "volumeClaimTemplates": [claim("ssd", "16Mi")],
    "pod": {"volumeMounts": [{"name": "ssd", "mountPath": "/ssd"}]},
}
STREAMS = """
import sys, threading
from _shellac.cluster.agents import Agents
from _shellac.cluster.connection import connect
from _shellac.cluster.operations.execution import run_tool
from _shellac.cluster.operations.running import find_cache

with connect(kubeconfig=sys.argv[1]) as api:
    api.namespace = sys.argv[2]
    cache = find_cache(api, "web")
    pod = cache.pods()[0]
    print(Agents.of(api, api.namespace, "web").request(pod, "GET", "/v1/status")[0])
    print(*run_tool(cache, pod, "varnishstat", ["-1", "-f", "MAIN.uptime"], threading.Event()))
"""


@pytest.fixture(scope="module")
def cache(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "web")
    cache.spec = SPEC | {"backends": [origin.backend]}
    change_cache(cache, cache.spec, replicas=2, persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"})
    return cache


def test_port_forward_and_exec_on_python_313_with_an_authority_that_has_no_key_usage(kube, cache, tmp_path):
    with fronts.behind_authority_without_key_usage(kube, tmp_path) as kubeconfig:
        output = run_python313(STREAMS, kubeconfig, cache.namespace, env={"SHELLAC_AGENT_ACCESS": "port-forward"})
    assert output.split()[:2] == ["200", "MAIN.uptime"]


def test_claims_go_when_their_policy_says_so(kube, cache):
    def claims():
        return {each["metadata"]["name"]: each for each in kube.list("PersistentVolumeClaim", cache.namespace)}

    assert claims().keys() == {"ssd-web-0", "ssd-web-1"}
    change_cache(cache, cache.spec, replicas=1, persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"})
    wait_until(lambda: claims().keys() == {"ssd-web-0"}, "the claim of the pod that was scaled away to go")

    change_cache(cache, cache.spec, replicas=1, persistentVolumeClaimRetentionPolicy={"whenDeleted": "Delete"})
    wait_until(lambda: claims()["ssd-web-0"]["metadata"].get("ownerReferences"), "the StatefulSet to own the claim")
    assert not remove_directly(kube.kubeconfig, manifest("web", cache.namespace), wait=60).failure
    wait_until(lambda: not claims(), "the last claim to go")
