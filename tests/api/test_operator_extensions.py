"""What people add to the operator with nothing but YAML: tasks around a deploy, and the role of a kind."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.argo import health
from tests.support.operator import install_crd, installation, is_settled, zero_pod_cache
from tests.support.waiting import wait_until

HERE = Path(__file__).parent


def failures(kube, namespace, name):
    events = [each for each in kube.list("Event", namespace) if each["involvedObject"]["name"] == name]
    return [each["message"] for each in events if each["reason"] == "RunFailed"]


def refusing(name, message):
    check = {"that": f"item.name != '{name}'", "fail_msg": message}
    return {"name": "Check", "ansible.builtin.assert": check, "loop": "{{ shellac_caches }}"}


def test_own_tasks_run_around_a_deploy_follow_an_edit_and_fail_one_cache_only(kube, namespace, tmp_path):
    folder, journal = tmp_path / "tasks", tmp_path / "journal"
    folder.mkdir()
    journal.touch()

    def noting(what, entries):
        line = f"{{{{ {{'what': '{what}', 'caches': {entries}}} | to_json }}}}"
        return {"ansible.builtin.command": {"cmd": f"tee -a {journal}", "stdin": line}}

    def write(name, *tasks):
        (tmp_path / name).write_text("\ufeff" + yaml.safe_dump(list(tasks)).replace("\n", "\r\n"))
        (tmp_path / name).rename(folder / name)

    def noted(what, name):
        lines = [json.loads(line) for line in journal.read_text().split("\n")[:-1]]
        return [cache for line in lines for cache in line["caches"] if (line["what"], cache["name"]) == (what, name)]

    def is_done(name):
        return kube.get("VinylCache", name, namespace).get("status", {}).get("operator", {}).get("settled")

    write("pre.yml", noting("pre", "shellac_caches"), refusing("early", "not in a freeze"))
    write("post.yaml", refusing("late", "the smoke test failed"), noting("post", "shellac_result.caches"))
    with installation(kube, namespace, kinds={"varnishcluster": False}, workers=1) as operator:
        for name in ("early", "good", "late"):
            kube.apply(zero_pod_cache(name), namespace)
        replica = operator.start(f"--deploy-tasks={folder}")

        wait_until(lambda: is_done("good"))
        assert {"kind": "VinylCache", "name": "good", "namespace": namespace}.items() <= noted("pre", "good")[0].items()
        assert noted("post", "good")
        assert wait_until(lambda: failures(kube, namespace, "early"))[0] == "Check: not in a freeze"
        assert wait_until(lambda: failures(kube, namespace, "late"))[0] == "Check: the smoke test failed"
        assert not kube.get("StatefulSet", "early", namespace)
        assert kube.get("StatefulSet", "late", namespace)
        assert not is_done("late")
        assert not failures(kube, namespace, "good")

        write("post.yaml", noting("edited", "shellac_result.caches"))
        (folder / "pre.yml").unlink()
        wait_until(lambda: noted("edited", "good") and is_done("early") and is_done("late"))
        assert f"created StatefulSet {namespace}/early" in noted("edited", "early")[0]["changes"]
        assert noted("edited", "good")[0]["changes"] == []
        assert replica.metric("vinyl_reconcile_failing") == 0


def test_a_built_in_kind_runs_another_playbook_and_argo_reads_its_status(kube, namespace, tmp_path):
    mark = {"ansible.builtin.file": {"path": str(tmp_path / "ran"), "state": "touch"}}
    plays = [{"hosts": "localhost", "gather_facts": False, "tasks": [mark], "roles": ["shellac.varnish.deploy"]}]
    (tmp_path / "own.yml").write_text(yaml.safe_dump(plays))
    registration = {"like": "vinylcache", "playbook": str(tmp_path / "own.yml")}
    specs = {"Healthy": {}, "Suspended": {"paused": True}, "Degraded": {"varnishParameters": {"cc_command": "x"}}}
    with installation(kube, namespace, extraKinds={"own": registration}) as operator:
        for expected, spec in specs.items():
            assert health(kube.apply(zero_pod_cache(expected.lower(), **spec), namespace))[0] == "Progressing"
        operator.start()
        for expected in specs:
            wait_until(lambda expected=expected: is_settled(kube.get("VinylCache", expected.lower(), namespace)))
            assert health(kube.get("VinylCache", expected.lower(), namespace))[0] == expected
        wait_until((tmp_path / "ran").exists)


@pytest.fixture
def notes(kube, namespace):
    crd = (HERE / "chore/crd.yaml").read_text().replace("chore", "note").replace("Chore", "Note")
    install_crd(kube, yaml.safe_load(crd))
    registration = {
        "resource": {"apiVersion": "tests.example.com/v1", "kind": "Note", "plural": "notes"},
        "playbook": str(HERE / "note/playbook.yml"),
        "owns": [{"apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps"}],
        "dependsOn": [{"apiVersion": "v1", "kind": "Secret", "plural": "secrets"}],
    }
    kinds = {"vinylcache": False, "varnishcluster": False}
    with installation(kube, namespace, kinds=kinds, extraKinds={"note": registration}) as operator:
        yield operator


def test_a_role_in_yaml_reports_its_result(kube, namespace, notes):
    absent = {"kind": "Secret", "namespace": namespace, "name": "key"}
    specs = {
        "good": {"text": "{{ 7*7 }}", "reads": [absent]},
        "empty": {"text": ""},
        "odd": {"text": "a", "reads": [{}]},
    }
    for name, spec in specs.items():
        note = {"apiVersion": "tests.example.com/v1", "kind": "Note", "metadata": {"name": name}, "spec": spec}
        kube.apply(note, namespace)
    replica = notes.start()

    wait_until(lambda: is_settled(kube.get("Note", "good", namespace)))
    assert kube.get("Note", "good", namespace)["status"]["length"] == 9
    assert kube.get("ConfigMap", "good", namespace)["data"] == {"text": "{{ 7*7 }}"}
    assert "depends_on: an entry has no kind" in wait_until(lambda: failures(kube, namespace, "odd"))[0]
    kube.delete("Note", "odd", namespace)

    kube.delete("ConfigMap", "good", namespace)
    wait_until(lambda: replica.logs("reconciled", reason=f"ConfigMap/{namespace}/good changed"))
    assert kube.get("ConfigMap", "good", namespace)
    kube.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}}, namespace)
    wait_until(lambda: replica.logs("reconciled", reason=f"Secret/{namespace}/key changed"))
    kube.delete("Note", "good", namespace)
    assert [line["error"] for line in replica.logs("reconcile failed", resource="empty")] == ["the text is empty"]
