"""purgeOnRelease, with Kubernetes' own controllers."""

import pytest

from tests.support.cluster import Origin, deploy_cache, http
from tests.support.waiting import wait_until


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_only_a_release_purges_and_immutable_assets_stay(kube, namespace, kind):
    origin = Origin(kube, namespace, replicas=2, shutdown_delay=0, kind=kind)
    origin.set_page("/asset", "asset", headers={"Cache-Control": "max-age=3600, immutable"})
    spec = {"replicas": 2, "cluster": {"enabled": True}, "backends": [origin.backend | {"purgeOnRelease": True}]}
    cache = deploy_cache(kube, namespace, spec)

    def get(path):
        return [
            http("GET", f"http://{address}:8080{path}", headers={"Host": "a.test"}) for address in cache.addresses()
        ]

    def purges():
        logs = (kube.kubectl("logs", "-n", namespace, f"web-{number}", "-c", "agent").stdout for number in range(2))
        return [log.count("after its release") for log in logs]

    origin.set_page("/page", "old")
    assert {each.text for each in get("/page") + get("/asset")} == {"old", "asset"}
    origin.scale(3)
    replaced = origin.pods()[0]["metadata"]
    kube.kubectl("delete", "pod", replaced["name"], "-n", namespace)
    origin.wait_for_pods(3)
    origin.scale(2)
    assert ({each.text for each in get("/page")}, purges()) == ({"old"}, [0, 0])
    origin.roll_out()
    wait_until(lambda: purges() == [1, 1], "each pod to see the release end")
    assert {each.text for each in get("/page") + get("/asset")} == {"/page", "asset"}
