"""Two teams share an operator. One does its worst to its own objects, and the other's cache is not disturbed."""

import json

import pytest

from tests.support.operator import installation, is_settled, zero_pod_cache
from tests.support.teams import LOOP, RBAC, Team
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def shared(kube, module_namespace):
    with (
        kube.fresh_namespace("good") as good,
        kube.fresh_namespace("bad") as bad,
        installation(kube, module_namespace, watchNamespaces=[good, bad]) as operator,
    ):
        operator.start()
        yield operator, Team(kube, good), Team(kube, bad)


@pytest.mark.parametrize("record", ["NAME-state", "the status"])
def test_a_record_that_names_anothers_objects_reaches_none(shared, record):
    operator, good, bad = shared
    name = "web-" + record[-5:]
    theirs, before = good.apply(name)["status"]["operator"]["objects"], good.versions(name)
    bad.apply(name)
    if record == "NAME-state":
        bad.apply(name, paused=True)
        listed = [["apps/v1", "StatefulSet", good.namespace, name], [f"{RBAC}/v1", "Role", good.namespace, name]]
        bad.kube.patch("ConfigMap", f"{name}-state", bad.namespace, {"data": {"objects": json.dumps(listed)}})
        bad.apply(name, backends=[], vcl={"configMap": {"name": "absent", "entrypoint": "a"}})
    else:
        # A replica reads the record when it takes the resource up.
        operator.replicas[-1].stop()
        bad.kube.patch("VinylCache", name, bad.namespace, {"status": {"operator": {"objects": theirs}}}, "status")
        operator.start()

    def knows_what_exists():
        count = sum(len(team.kube.list("VinylCache", team.namespace)) for team in (good, bad))
        return operator.replicas[-1].metric("vinyl_operator_resources") == count

    wait_until(knows_what_exists)
    bad.kube.delete("VinylCache", name, bad.namespace)
    wait_until(knows_what_exists, "the operator to be done with it")
    assert good.versions(name) == before
    good.kube.delete("Service", f"{name}-traffic", good.namespace)
    wait_until(lambda: good.kube.get("Service", f"{name}-traffic", good.namespace), "the repair")


def test_a_paused_resource_takes_its_grant_with_it(shared):
    _, good, bad = shared
    metadata = {"name": "shared", "annotations": {"shellac.varnish/allowed-namespaces": bad.namespace}}
    good.kube.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": [{"port": 80}]}}, good.namespace
    )
    spec = {"backends": [{"name": "far", "serviceRef": {"name": "shared", "namespace": good.namespace}}]}
    bad.apply("far", **spec)
    assert len(good.versions("far")) == 2
    generation = bad.apply("far", **spec, paused=True)["metadata"]["generation"]
    wait_until(lambda: shared[0].logs("reconciled", resource="far", generation=generation))
    bad.kube.delete("VinylCache", "far", bad.namespace)
    wait_until(lambda: not good.versions("far"), "the Role and the RoleBinding to go")


def test_templates_that_loop_are_refused_and_wait_behind_another_teams_edit(shared):
    _, good, bad = shared
    good.apply("edited")
    names = [f"loop-{number}" for number in range(10)]
    for name in names:
        bad.kube.apply(zero_pod_cache(name, vcl={"template": LOOP, "syntax": "jinja"}), bad.namespace)
    good.apply("edited", rules=[{"ttl": "1m"}])
    looping = [each for each in bad.kube.list("VinylCache", bad.namespace) if each["metadata"]["name"] in names]
    assert sum(map(is_settled, looping)) < 8
    status = bad.settled(names[0])["status"]
    assert (status["phase"], "rendering takes more than 2 s" in status["message"]) == ("Error", True)
    for name in names:
        bad.kube.delete("VinylCache", name, bad.namespace)
