"""The playbooks `deploy` and `remove` against a real API server, with no CRD and no pods."""

import base64
import functools
import json
import os
import subprocess

import pytest
import yaml
from providers.host import CHECKOUT, link_collection

from tests.support.manifests import manifest
from tests.support.waiting import free_port

IMAGE = {"SHELLAC_IMAGE": "localhost/shellac:test"}
KINDS = "StatefulSet Service ConfigMap Secret ServiceAccount Role RoleBinding NetworkPolicy PodDisruptionBudget"


@pytest.fixture
def run(playbook, tmp_path, namespace):
    def run(*arguments, documents, name="deploy", env=None, **options):
        (tmp_path / "my caches.yaml").write_text(yaml.safe_dump_all(documents))
        variables = {"manifest": "my caches.yaml", "shellac_wait": False, "shellac_namespace": namespace}
        options |= {"variables": variables, "cwd": tmp_path, "env": IMAGE | (env or {})}
        return playbook(f"shellac.varnish.{name}", *arguments, **options)

    return run


def versions(kube, namespace):
    found = ((kind, each) for kind in KINDS.split() for each in kube.list(kind, namespace, "shellac.varnish/cache"))
    return {(kind, each["metadata"]["name"]): each["metadata"]["resourceVersion"] for kind, each in found}


def test_deploy_again_check_and_remove(kube, namespace, run):
    text = "{{ 7*7 }} {% raw %} [1, 2]"
    first = manifest(pod={"annotations": {"note": text}}, vcl={"snippets": {"vclRecv": f"# {text}"}})
    assert run("--check", documents=[first]).changed == 1
    assert versions(kube, namespace) == {}

    output = run("--diff", "-v", documents=[{"kind": "Service"}, first]).output
    made = versions(kube, namespace)
    assert {name for kind, name in made if kind == "Service"} == {"web", "web-traffic", "web-invalidation"}
    assert kube.get("StatefulSet", "web", namespace)["spec"]["template"]["metadata"]["annotations"]["note"] == text
    assert text in kube.get("ConfigMap", "web-vcl", namespace)["data"]["candidate.json"]
    token = kube.get("Secret", "web-token", namespace)["data"]["token"]
    assert token not in output
    assert base64.b64decode(token).decode() not in output
    assert run(documents=[first]).changed == 0

    second = manifest(replicas=4, vcl={"snippets": {"vclRecv": 'set req.http.New = "1";'}})
    lines = [" ".join(line.split()) for line in run("--check", "--diff", documents=[second]).output.splitlines()]
    assert {"- replicas: 1", "+ replicas: 4", '+ set req.http.New = "1";'} <= set(lines)
    assert versions(kube, namespace) == made

    no_longer_valid = manifest(varnishParameters={"cc_command": "x"})
    assert [run(name="remove", documents=[no_longer_valid]).changed for _ in range(2)] == [1, 0]
    assert versions(kube, namespace) == {}


def test_one_invalid_spec_stops_the_run_before_anything_changes(kube, namespace, run):
    bad = manifest("bad", varnishParameters={"cc_command": "{{ 7*7 }}"}, replicas=1)
    done = run(documents=[manifest("good"), bad], check=False)
    assert done.returncode
    assert "my caches.yaml:24: spec.varnishParameters.cc_command: cc_command is not allowed" in done.output
    assert versions(kube, namespace) == {}


def test_many_caches_in_one_run_and_a_failure_stays_its_own(kube, namespace, run):
    theirs = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "c3-traffic"},
        "spec": {"ports": [{"port": 1}]},
    }
    theirs = kube.apply(theirs, namespace)
    done = run(documents=[manifest(f"c{number}") for number in range(12)], check=False)
    assert f"Service {namespace}/c3-traffic exists and belongs to someone else" in done.output
    made = versions(kube, namespace)
    assert {name for kind, name in made if kind == "StatefulSet"} == {f"c{n}" for n in range(12) if n != 3}
    assert not [name for _, name in made if name.startswith("c3")]
    run(name="remove", documents=[manifest("c3")])
    assert kube.get("Service", "c3-traffic", namespace) == theirs


def test_role_variables_are_templated_and_the_context_gives_the_namespace(kube, namespace, playbook, tmp_path):
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["contexts"].append({"name": "shop", "context": config["contexts"][0]["context"] | {"namespace": namespace}})
    (tmp_path / "config").write_text(json.dumps(config))
    variables = {"shellac_wait": False, "stage": "production"}
    env = IMAGE | {"K8S_AUTH_KUBECONFIG": str(tmp_path / "config"), "K8S_AUTH_CONTEXT": "shop"}
    playbook(CHECKOUT / "examples/06-role-variables/playbook.yml", variables=variables, env=env)
    assert kube.get("StatefulSet", "web", namespace)["spec"]["replicas"] == 3


def test_an_unreachable_cluster_and_a_missing_permission_are_one_line(kube, namespace, run):
    attempt = functools.partial(run, documents=[manifest("a"), manifest("b")], check=False)
    host = f"https://127.0.0.1:{free_port()}"
    output = attempt(env={"K8S_AUTH_HOST": host}).output
    assert f'"msg": "{namespace}/a, {namespace}/b: cannot reach the cluster at {host}: Connection refused"' in output

    token = kube.service_account_token("default", namespace)
    output += attempt(
        env={"K8S_AUTH_HOST": kube.server, "K8S_AUTH_API_KEY": token, "K8S_AUTH_SSL_CA_CERT": kube.ca_file}
    ).output
    assert 'cannot get resource "configmaps"' in output
    assert "Traceback" not in output


def test_ansible_doc_describes_every_option():
    env = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(link_collection(CHECKOUT / ".cache/collections"))}

    def page(*arguments):
        done = subprocess.run(
            ["ansible-doc", "--json", *arguments], env=env, input=b"", capture_output=True, check=True
        )
        return json.loads(done.stdout)[arguments[-1]]

    options = page("shellac.varnish.cache")["doc"]["options"]
    variables = page("-t", "role", "shellac.varnish.deploy")["entry_points"]["main"]["options"]
    (task,) = yaml.safe_load((CHECKOUT / "roles/deploy/tasks/wait.yml").read_text())
    assert task["shellac.varnish.cache"].keys() <= options.keys()
    passed_on = task["shellac.varnish.cache"].keys() - {"operator_run", "step", "previous_step"}
    assert {f"shellac_{name}" for name in (*passed_on, "pre_tasks", "post_tasks")} == variables.keys()


def test_only_the_config_maps_that_a_cache_names_are_applied_and_they_stay_the_users(kube, namespace, run):
    def config_map(name, **data):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"a": "b"}}, "data": data}

    def stored(name):
        return kube.get("ConfigMap", name, namespace)

    cache = manifest(vcl={"template": "vcl 4.1;", "values": [{"name": "tuning", "configMap": "tuning"}]})
    run(documents=[config_map("tuning", ttl=10, old=True), config_map("other"), cache])
    assert (stored("tuning")["data"], stored("other")) == ({"ttl": "10", "old": "true"}, None)
    run(documents=[config_map("tuning", ttl=20), cache])
    run(name="remove", documents=[config_map("tuning", ttl=[]), cache])
    assert (stored("tuning")["data"], stored("tuning")["metadata"]["labels"]) == ({"ttl": "20"}, {"a": "b"})

    owner = {"apiVersion": "v1", "kind": "Pod", "name": "theirs", "uid": "1", "controller": True}
    kube.patch("ConfigMap", "tuning", namespace, {"metadata": {"ownerReferences": [owner]}})
    assert "belongs to the Pod theirs" in run(documents=[config_map("tuning", ttl=30), cache], check=False).output
    assert stored("tuning")["data"] == {"ttl": "20"}
