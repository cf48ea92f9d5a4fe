"""The filters, in one real playbook with no cluster, beside the commands that they stand for."""

import json
import shutil

import pytest
import yaml
from providers.host import CHECKOUT
from shellac.cli import main

from tests.support.manifests import manifest
from tests.support.playbooks import run_playbook
from tests.support.surface import plugin_text

TEXT = "{{ 7*7 }} {% if %}"
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}, "data": {"a.vcl": "vcl 4.1; # A"}}
FILES = {
    "cache.yaml": [manifest(pod={"annotations": {"note": TEXT}}, vcl={"snippets": {"vclRecv": f"# {TEXT}"}})],
    "files.yaml": [CONFIG_MAP, manifest(vcl={"configMap": {"name": "files", "entrypoint": "a.vcl"}})],
    "bad.yaml": [manifest(replicas=TEXT)],
    "warned.yaml": [manifest(rules=[{}])],
    "template.yaml": [manifest(vcl={"template": "vcl 4.1;\n<< nobody >>"})],
    "two.yaml": [manifest("a"), manifest("b")],
}
EXPRESSIONS = {
    "vcl": "cache | shellac.varnish.vcl",
    "vcl of data": "cache | from_yaml | shellac.varnish.vcl",
    "vcl of a list": "lookup('file', 'files.yaml') | from_yaml_all | shellac.varnish.vcl",
    "vcl of variables": "written_here | shellac.varnish.vcl",
    "objects": "cache | from_yaml | shellac.varnish.objects(namespace='shop', agent_image='a', varnish_image='v')",
    "valid": "cache | shellac.varnish.validate",
    "bad": "lookup('file', 'bad.yaml') | shellac.varnish.validate",
    "not yaml": "'a: [' | shellac.varnish.validate",
    "no cache": "none | shellac.varnish.validate",
    "template": "lookup('file', 'template.yaml') | shellac.varnish.validate",
    "warned": "lookup('file', 'warned.yaml') | shellac.varnish.validate",
    "strict": "lookup('file', 'warned.yaml') | shellac.varnish.validate(strict=true)",
    "conversion": "lookup('file', 'values.yaml', rstrip=false) | shellac.varnish.convert(name='shop')",
    "converted": "(lookup('file', 'values.yaml') | from_yaml | shellac.varnish.convert).objects | shellac.varnish.vcl",
}
REFUSED = {
    "lookup('file', 'bad.yaml') | shellac.varnish.vcl": "spec.replicas: must be a number",
    "lookup('file', 'two.yaml') | shellac.varnish.objects": "holds 2 caches",
    "(lookup('file', 'files.yaml') | from_yaml_all)[1] | shellac.varnish.vcl": "the ConfigMap files is not among",
    "{'replicaCount': 1} | shellac.varnish.convert": "any chart could have",
    "{'kind': 'VinylCache', 'spec': nobody} | shellac.varnish.validate": "'nobody' is undefined",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filters")
    for name, documents in FILES.items():
        (folder / name).write_text(yaml.safe_dump_all(documents))
    shutil.copy(CHECKOUT / "examples/peers/kube-httpcache/values.yaml", folder)
    variables = {"cache": "{{ lookup('file', 'cache.yaml') }}", "hours": 3}
    variables["written_here"] = manifest(rules=[{"ttl": "{{ hours }}h"}])
    # Through a fact and a variable, where text that Ansible trusted would be templated.
    tasks = [{"set_fact": {"results": {name: f"{{{{ {each} }}}}" for name, each in EXPRESSIONS.items()}}}]
    tasks += [{"copy": {"content": "{{ results | to_json }}", "dest": "results.json"}}]
    tasks += [{"debug": {"msg": f"{{{{ {each} }}}}"}, "ignore_errors": True} for each in REFUSED]
    for plugin in sorted(CHECKOUT.glob("plugins/filter/*.py")):
        tasks += plugin_text(plugin, "EXAMPLES")
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}
    (folder / "play.yml").write_text(yaml.safe_dump([play]))
    (folder / "output").write_text(run_playbook("play.yml", cwd=folder, kubeconfig=folder / "absent").output)
    return folder


@pytest.fixture
def results(folder):
    return json.loads((folder / "results.json").read_text())


@pytest.fixture
def shellac(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SHELLAC_VARNISH_IMAGE", "v")

    def run(*arguments):
        main(arguments)
        return capsys.readouterr()

    return run


def test_vcl(folder, results, shellac):
    printed = shellac("render", "--vcl", "cache.yaml").out
    assert TEXT in printed
    assert results["vcl"] == results["vcl of data"] == (folder / "cache.vcl").read_text() == printed
    assert results["vcl of a list"] == shellac("render", "--vcl", "files.yaml").out
    assert "10800" in results["vcl of variables"]


def test_objects(results, shellac):
    printed = shellac("render", "-n", "shop", "--agent-image", "a", "cache.yaml").out
    assert results["objects"] == list(yaml.safe_load_all(printed))
    assert TEXT in json.dumps(results["objects"])


def test_validate(results, shellac):
    assert results["valid"] == results["warned"] == []
    for name in ("bad", "template"):
        (problem,) = results[name]
        assert problem["message"].replace("input", f"{name}.yaml", 1) + "\n" == shellac("validate", f"{name}.yaml").err
    assert TEXT in results["bad"][0]["cause"]
    assert [(each["severity"], each["field"]) for each in results["strict"]] == [("warning", "spec.rules[0]")]
    assert "not valid YAML" in results["not yaml"][0]["cause"]
    assert "holds no VinylCache" in results["no cache"][0]["cause"]


def test_convert(folder, results, shellac):
    printed, conversion = shellac("convert", "--name", "shop", "values.yaml"), results["conversion"]
    assert conversion["objects"] == [conversion["resource"]] == list(yaml.safe_load_all(printed.out))
    assert yaml.safe_load((folder / "converted.yaml").read_text())["metadata"] == {"name": "shop"}
    assert conversion["notes"] and all(note["cause"] in printed.err for note in conversion["notes"])
    assert "{{ range .Backends }}" in conversion["resource"]["spec"]["vcl"]["template"]
    assert "directors.round_robin" in results["converted"]


def test_bad_input_fails_the_task_with_its_cause(folder):
    failures = [line for line in (folder / "output").read_text().splitlines() if line.startswith("fatal:")]
    assert [cause in line for cause, line in zip(REFUSED.values(), failures, strict=True)] == [True] * len(REFUSED)
