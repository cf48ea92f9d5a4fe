"""No purge is lost to a sick agent, and none gets a false 200 while the members are in doubt."""

import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import faults
from tests.support.cluster import deploy_cache, http
from tests.support.manifests import token_of
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.timeout(400), pytest.mark.xdist_group("purges")]


def bodies(scene, path):
    return {
        http("GET", f"http://{each}:8080{path}", headers={"Host": "a.test"}).text for each in scene.cache.addresses()
    }


def changed(scene, path):
    scene.origin.set_page(path, "old")
    for _ in range(2):
        assert bodies(scene, path) == {"old"}
    scene.origin.set_page(path, "new")
    return path


def purge_through_each_pod(scene, prefix):
    """The replies. After a 200 no pod has the old page."""
    replies = []
    for address in scene.cache.addresses():
        path = changed(scene, f"{prefix}/{address}")
        replies.append(http("PURGE", f"http://{address}:8090{path}").status_code)
        assert replies[-1] != 200 or bodies(scene, path) == {"new"}
    return sorted(replies)


def replace(scene, *numbers):
    before = {scene.pod(number)["metadata"]["uid"] for number in numbers}
    for number in numbers:
        scene.kube.delete("Pod", f"web-{number}", scene.namespace)
    wait_until(lambda: len({pod["metadata"]["uid"] for pod in scene.cache.pods()} - before) == 3, "new pods", 180)


def status(scene):
    return subprocess.run(["shellac", "status", "-n", scene.namespace], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=lambda number: number.name)
def test_a_client_that_never_retries_loses_no_purge(scene, number):
    paths, service = [changed(scene, f"/{number.name}/{each}") for each in range(40)], scene.cache.invalidation_url()
    os.kill(faults.agent_process(scene.pod(1)), number)
    with ThreadPoolExecutor(len(paths)) as pool:
        replies = []
        for path in paths:
            replies.append(pool.submit(http, "PURGE", service + path, timeout=90))
            time.sleep(0.1)  # ten a second
    assert {reply.result().status_code for reply in replies} == {200}
    scene.settle()
    assert [path for path in paths if bodies(scene, path) != {"new"}] == []


def test_with_its_service_deleted_a_cache_gives_no_200_and_says_why(scene):
    scene.kube.delete("Service", "web", scene.namespace)
    replace(scene, 2)
    assert purge_through_each_pod(scene, "/unlisted") == [207] * 3
    assert "is degraded" in (said := status(scene).stdout) and "not an endpoint of the cache's headless Service" in said
    scene.deploy()
    scene.settle()
    assert purge_through_each_pod(scene, "/listed") == [200] * 3


def test_a_copy_that_is_restored_into_another_namespace_stays_apart(scene, namespace):
    kube, path = scene.kube, changed(scene, "/original")
    (piece,) = kube.list("EndpointSlice", scene.namespace, "kubernetes.io/service-name=web")
    spec = scene.spec | {"replicas": 1}
    copy = deploy_cache(kube, namespace, spec)
    kube.patch("Secret", "web-token", namespace, {"stringData": {"token": scene.token}})
    # With no label that names its controller, the slice stays.
    metadata = {"name": piece["metadata"]["name"], "labels": {"kubernetes.io/service-name": "web"}}
    kube.apply(piece | {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata}, namespace)
    faults.kill(copy.pods()[0], "agent process")  # The next agent has the token and the slice from its start.
    url, headers = f"http://{copy.addresses()[0]}:9090/v1/invalidate", {"Authorization": f"Bearer {token_of(copy)}"}
    reply = wait_until(lambda: http("POST", url, headers=headers, json={"all": True}), ignore=(OSError,))
    assert (reply.status_code, reply.json()["total"]) == (200, 1)
    assert bodies(scene, path) == {"old"}


def test_a_pod_that_cannot_read_the_new_token_is_no_majority(scene, round_number):
    scene.kube.delete("ServiceAccount", "web", scene.namespace)

    def is_refused():
        """A watch that is open would last for another minute."""
        faults.kill(scene.pod(0), "agent process")
        address = scene.pod(0)["status"]["podIP"]
        return wait_until(lambda: scene.statuses([address])[0]["apiError"], timeout=15, ignore=(OSError,))

    wait_until(is_refused)
    scene.spec |= {"agent": {"tokenRevision": str(round_number)}}
    held = scene.spec | {"updateStrategy": {"type": "OnDelete"}}  # The deploy would replace web-0 too.
    deploy_cache(scene.kube, scene.namespace, held, "-e", "shellac_wait=false")
    assert token_of(scene.cache) != scene.token
    scene.token = token_of(scene.cache)
    replace(scene, 1, 2)
    assert purge_through_each_pod(scene, "/locked-out") == [200, 200, 207]
    assert (
        "is degraded" in (said := status(scene).stdout) and "web-0: the agent does not know the cache's token" in said
    )
    scene.deploy()
    scene.settle()
    assert purge_through_each_pod(scene, "/let-in") == [200] * 3
