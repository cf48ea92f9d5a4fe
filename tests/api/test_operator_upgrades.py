"""A new operator gives its agent to a few caches at a time. The test plays the StatefulSet's controller and kubelet."""

import json

import pytest
from _shellac.cluster.status import condition_of
from _shellac.contracts.version import VERSION

from tests.support.operator import installation, is_settled, zero_pod_cache
from tests.support.waiting import wait_until

NAMES = [f"c{number}" for number in range(6)]
NEW = {"SHELLAC_IMAGE": "localhost/shellac:new"}


class Fleet:
    def __init__(self, kube, namespace):
        self.kube, self.namespace = kube, namespace

    def edit(self, name, **spec):
        self.kube.apply(zero_pod_cache(name, **{"replicas": 2, **spec}), self.namespace)
        wait_until(lambda: is_settled(self.get("VinylCache", name)), f"a run for {name}", 90)

    def get(self, kind, name):
        return self.kube.get(kind, name, self.namespace)

    def upgraded(self):
        sets = self.kube.list("StatefulSet", self.namespace)
        return {each["metadata"]["name"] for each in sets if NEW["SHELLAC_IMAGE"] in json.dumps(each["spec"])}

    def waiting(self, reason, *words):
        caches = self.kube.list("VinylCache", self.namespace)
        found = {each["metadata"]["name"]: condition_of(each["status"], "UpgradePending") for each in caches}
        return {
            name
            for name, each in found.items()
            if each.get("reason") == reason and all(f"{self.namespace}/{word}" in each["message"] for word in words)
        }

    def report(self, name, updated, available):
        generation = self.get("StatefulSet", name)["metadata"]["generation"]
        counts = {"replicas": 2, "updatedReplicas": updated, "readyReplicas": available, "availableReplicas": available}
        status = {"status": counts | {"observedGeneration": generation}}
        self.kube.patch("StatefulSet", name, self.namespace, status, "status")

    def fail(self, name):
        template = self.get("StatefulSet", name)["spec"]["template"]
        metadata = template["metadata"] | {"name": f"{name}-1"}
        self.kube.apply(template | {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}, self.namespace)
        ended = {"exitCode": 2, "message": f"shellac: error: unrecognized arguments: --release {VERSION}"}
        agent = {"name": "agent", "image": "a", "imageID": "", "ready": False, "restartCount": 0}
        status = {"containerStatuses": [agent | {"state": {"terminated": ended}}]}
        self.kube.patch("Pod", f"{name}-1", self.namespace, {"status": status}, "status")
        self.report(name, updated=1, available=1)


@pytest.mark.timeout(400)
def test_an_upgrade_goes_in_waves_and_stops_at_the_first_failure(kube, namespace):
    fleet = Fleet(kube, namespace)

    def restart(count):
        for replica in operator.replicas:
            replica.stop()
        for replica in [operator.launch(env=NEW) for _ in range(count)]:
            replica.wait()

    with installation(kube, namespace, upgradesAtOnce=2) as operator:
        operator.start()
        for name in NAMES:
            kube.apply(zero_pod_cache(name, replicas=2), namespace)
        wait_until(lambda: all(map(is_settled, kube.list("VinylCache", namespace))), "the caches", 90)
        for name in NAMES:
            fleet.report(name, updated=2, available=2)

        restart(2)
        wait_until(lambda: len(fleet.waiting("WaitingForTurn")) == 5 and fleet.upgraded(), "the first turn", 90)
        (first,) = fleet.upgraded()
        fleet.fail(first)
        status = wait_until(lambda: (s := fleet.get("VinylCache", first)["status"])["replicas"] and s)
        assert f"localhost/shellac:new is not Shellac {VERSION}" in status["message"]
        restart(1)
        wait_until(lambda: len(fleet.waiting("UpgradeStopped", first)) == 5, "the others to say why they wait", 90)

        # One that waits is scaled, repaired and given its rules. One whose author asks for new pods gets them.
        waits, hurries, *_ = sorted(set(NAMES) - {first})
        before = fleet.get("StatefulSet", waits)["spec"]
        fleet.edit(waits, replicas=3, rules=[{"match": {"pathPrefix": "/later"}, "ttl": "1h"}])
        assert fleet.get("StatefulSet", waits)["spec"] == before | {"replicas": 3}
        assert "/later" in fleet.get("ConfigMap", f"{waits}-vcl")["data"]["candidate.json"]
        kube.delete("Service", f"{waits}-traffic", namespace)
        wait_until(lambda: fleet.get("Service", f"{waits}-traffic"), "the repair")
        fleet.edit(waits)
        fleet.edit(hurries, pod={"labels": {"a": "b"}})
        assert fleet.upgraded() == {first, hurries}

        fleet.report(first, updated=2, available=2)
        wait_until(lambda: len(fleet.upgraded()) >= 4, "the second wave", 90)
        second = fleet.upgraded() - {first, hurries}
        wait_until(lambda: len(fleet.waiting("WaitingForTurn", *second)) == 2, "the rest to wait for it", 90)
        assert (len(second), len(fleet.upgraded())) == (2, 4)

        kube.delete("VinylCache", second.pop(), namespace)
        fleet.edit(second.pop(), paused=True)
        wait_until(lambda: fleet.upgraded() == set(NAMES) and not fleet.waiting("WaitingForTurn"), "the last wave", 90)
