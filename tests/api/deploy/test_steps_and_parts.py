"""The role `deploy` step by step, and the roles that change one part, against a real API server with no pods."""

import json

import pytest
import yaml
from _shellac.cluster.connection import connect
from _shellac.cluster.operations.rollback import roll_back
from _shellac.cluster.operations.running import find_cache
from _shellac.objects.publication import Publication

from tests.support.manifests import APP, deploy_directly, manifest

IMAGE = {"SHELLAC_IMAGE": "localhost/shellac:test"}


@pytest.fixture
def play(playbook, tmp_path, namespace):
    """Runs tasks, and returns what they put into `report`."""

    def play(tasks, *arguments, env=IMAGE, **variables):
        report = {"copy": {"content": "{{ report | default({}) | to_json }}", "dest": str(tmp_path / "report")}}
        variables = {"shellac_namespace": namespace, "shellac_wait": False, **variables}
        body = {"hosts": "localhost", "gather_facts": False, "vars": variables}
        body["tasks"] = [*tasks, report | {"tags": "always", "check_mode": False}]
        (tmp_path / "play.yml").write_text(yaml.safe_dump([body]))
        output = playbook(tmp_path / "play.yml", *arguments, env=env).output
        return json.loads((tmp_path / "report").read_text()), output

    return play


def role(name, tasks_from="main", **variables):
    return {"import_role": {"name": f"shellac.varnish.{name}", "tasks_from": tasks_from}, "vars": variables}


def note(key, value="{{ shellac_result }}"):
    return {"set_fact": {"report": "{{ report | default({}) | combine(entry) }}"}, "vars": {"entry": {key: value}}}


def failing(task, key):
    return {"block": [task], "rescue": [note(key, "{{ ansible_failed_result.msg }}")]}


def test_each_step_works_alone(kube, namespace, play):
    cache = {"shellac_definitions": [manifest(replicas=0)], "shellac_wait": True}
    play([role("deploy")], "--tags", "validate", env={"KUBECONFIG": "/none"}, **cache)
    report, _ = play(
        [
            role("deploy", "try_vcl"),
            note("tried"),
            failing(role("deploy", "wait"), "early"),
            role("deploy", "apply"),
            note("applied"),
        ],
        **cache,
    )
    assert not report["tried"]["changed"]
    assert "has not been applied" in report["early"]
    assert f"created StatefulSet {namespace}/web" in report["applied"]["caches"][0]["changes"]
    # The test plays the StatefulSet controller.
    kube.patch("StatefulSet", "web", namespace, {"status": {"observedGeneration": 1}}, "status")
    report, _ = play([role("deploy"), note("waited") | {"tags": "always"}], "--tags", "wait", **cache)
    assert (report["waited"]["changed"], report["waited"]["caches"][0]["ready"]) == (False, True)


def test_the_users_tasks_run_around_the_deploy_and_a_variable_named_manifest_is_the_plays_own(play, tmp_path):
    look = {"shellac.varnish.cache_info": {"namespace": "{{ shellac_caches[0].namespace }}"}, "register": "found"}
    (tmp_path / "before.yml").write_text(yaml.safe_dump([look, note("before", "{{ found.caches }}")]))
    (tmp_path / "after.yml").write_text(yaml.safe_dump([look, note("after", "{{ found.caches }}"), note("result")]))
    hooks = {"shellac_pre_tasks": "before.yml", "shellac_post_tasks": str(tmp_path / "after.yml")}
    deploy = role("deploy", shellac_name="web", shellac_spec={"backends": [APP]}, **hooks)
    nothing = {"shellac.varnish.cache": {"definitions": []}, "register": "nothing"}
    report, _ = play([deploy, nothing, note("nothing", "{{ nothing.changed }}")], manifest={"of": "the play"})
    assert (report["before"], [each["name"] for each in report["after"]]) == ([], ["web"])
    assert (report["result"]["changed"], report["nothing"]) == (True, False)


def test_each_role_changes_its_own_part(kube, namespace, play):
    spec = {"replicas": 2, "rules": [{"ttl": "1h"}], "vcl": {"snippets": {"vclRecv": "# {{ one }}", "vclHit": "# hit"}}}
    deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec))
    template = kube.get("StatefulSet", "web", namespace)["spec"]["template"]
    parts = {
        "vcl": {"shellac_vcl": {"snippets": {"vclHit": None, "vclMiss": "# miss"}}},
        "statefulset": {"shellac_replicas": 4},
        "agent": {"shellac_logging": {"level": "debug"}},
        "invalidation_proxy": {"shellac_invalidation": {"hosts": ["a.example"]}},
    }

    def changes(prefix):
        return [task for name, given in parts.items() for task in (role(name, **given), note(prefix + name))]

    # The shell's images are not the cache's, and a patch must not take them up.
    others = {"SHELLAC_VARNISH_IMAGE": "localhost/other", "SHELLAC_AGENT_IMAGE": "localhost/other"}
    report, output = play(changes(""), "--check", "--diff", env=others)
    assert [report[name]["changed"] for name in parts] == [True] * 4
    assert {"- replicas: 2", "+ replicas: 4", "+ # miss"} <= {" ".join(line.split()) for line in output.splitlines()}
    assert kube.get("StatefulSet", "web", namespace)["spec"]["replicas"] == 2

    info = {"shellac.varnish.cache_info": {"namespace": namespace}, "register": "found"}
    report, _ = play([*changes(""), *changes("again "), info, note("spec", "{{ found.caches[0].spec }}")], env=others)
    for name in parts:
        changed = {each.split("/")[1] for each in report[name]["caches"][0]["changes"]}
        assert (changed, report[f"again {name}"]["changed"]) == ({"web" if name == "statefulset" else "web-vcl"}, False)
    assert kube.get("StatefulSet", "web", namespace)["spec"]["template"] == template
    assert report["spec"]["vcl"]["snippets"] == {"vclRecv": "# {{ one }}", "vclMiss": "# miss"}
    assert (report["spec"]["replicas"], report["spec"]["rules"]) == (4, [{"ttl": "1h"}])
    assert (report["spec"]["logging"]["level"], report["spec"]["invalidation"]["hosts"]) == ("debug", ["a.example"])


def test_a_patch_undoes_neither_a_rollback_nor_a_scaling_by_hand(kube, namespace, play):
    def published():
        return Publication.read(kube.get("ConfigMap", "web-vcl", namespace))

    for spec in ({"rules": [{"ttl": "1h"}]}, {"rules": [{"ttl": "2h"}], "vcl": {"snippets": {"vclRecv": "# bad"}}}):
        deploy_directly(kube.kubeconfig, manifest(namespace=namespace, **spec))
        # No pod is there to prove the candidate.
        data = published().with_active(published().candidate).data() | {"candidate.json": None}
        kube.patch("ConfigMap", "web-vcl", namespace, {"data": data})
    (good,) = published().history
    with connect(kubeconfig=str(kube.kubeconfig)) as api:
        api.namespace = namespace
        roll_back(find_cache(api, "web"), None)
    kube.kubectl("scale", "statefulset/web", "--replicas=5", "-n", namespace)
    play([role("statefulset", shellac_pod={"labels": {"team": "a"}})])
    assert (published().configs, kube.get("StatefulSet", "web", namespace)["spec"]["replicas"]) == ([good], 5)


def test_what_a_patch_refuses(kube, namespace, play):
    for name in ("web", "owned", "old"):
        deploy_directly(kube.kubeconfig, manifest(name, namespace))
    owner = {"apiVersion": "vinyl.bluedynamics.eu/v1", "kind": "VinylCache", "name": "owned", "uid": "1"}
    kube.patch("StatefulSet", "owned", namespace, {"metadata": {"ownerReferences": [owner | {"controller": True}]}})
    kube.patch("ConfigMap", "old-state", namespace, {"data": {"spec": None}})
    names = ("web", "owned", "old", "none")
    report, _ = play([failing(role("vcl", shellac_name=name, shellac_preset="plome"), name) for name in names])
    assert "spec.preset: 'plome' is not one of" in report["web"]
    assert f"kubectl edit vinylcache owned -n {namespace}" in report["owned"]
    assert "deploy its manifest once" in report["old"]
    assert "has no cache none" in report["none"]
