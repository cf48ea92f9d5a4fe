"""A task goes to the cluster that the play meant, which is the one that kubernetes.core goes to.

The contexts `current` and `trial` lead to one API server, as two users who each may use one namespace.
"""

import json
import os
import re
import signal
import subprocess
import sys
import types

import pytest
import yaml
from providers.control_plane import kubeconfig_for
from providers.host import link_collection

from tests.support.certificates import authority_without_key_usage
from tests.support.environments import kubernetes_core
from tests.support.manifests import APP, deploy_directly, manifest
from tests.support.playbooks import run_playbook
from tests.support.python313 import python313
from tests.support.waiting import wait_until

# Stands in for ssh. The host `bastion` has a kubeconfig in its login environment, and `gone` does not answer.
SSH = """#!/bin/sh
for word; do host=$command; command=$word; done
unset KUBECONFIG
case $host in
  bastion) export KUBECONFIG={trial} ;;
  gone) echo "ssh: connect to host gone: Connection refused" >&2; exit 255 ;;
esac
HOME={home} exec sh -c "$command"
"""


@pytest.fixture(scope="module")
def site(kube, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("plays"), yaml.safe_load(kube.kubeconfig.read_text())
    with kube.fresh_namespace("current") as current, kube.fresh_namespace("trial") as trial:
        namespaces, config["users"], config["contexts"] = {"current": current, "trial": trial}, [], []
        for name, namespace in namespaces.items():
            subjects = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
            role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
            header = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "all"}}
            kube.apply(header | {"subjects": subjects, "roleRef": role}, namespace)
            config["users"].append({"name": name, "user": {"token": kube.service_account_token("default", namespace)}})
            context = {"cluster": "local", "user": name, "namespace": namespace}
            config["contexts"].append({"name": name, "context": context})
            deploy_directly(kube.kubeconfig, manifest("idle", namespace, replicas=0))
        configs = {name: config | {"current-context": name} for name in namespaces}
        for name in namespaces:
            (folder / name).write_text(json.dumps(configs[name]))
        (folder / "ssh").write_text(SSH.format(trial=folder / "trial", home=folder))
        (folder / "ssh").chmod(0o755)
        (folder / "collections/ansible_collections/kubernetes").mkdir(parents=True)
        (folder / "collections/ansible_collections/kubernetes/core").symlink_to(kubernetes_core())
        env = {"ANSIBLE_COLLECTIONS_PATH": f"{link_collection()}:{folder / 'collections'}"}
        env |= {"ANSIBLE_SSH_EXECUTABLE": str(folder / "ssh"), "SHELLAC_IMAGE": "localhost/shellac:test"}
        env |= {"KUBECONFIG": str(folder / "current")}

        def run(*plays, arguments=(), more_env=None, check=True):
            plays = [{"hosts": "localhost", "gather_facts": False, **play} for play in plays]
            (folder / "play.yml").write_text(yaml.safe_dump(plays, sort_keys=False))
            return run_playbook(folder / "play.yml", *arguments, env=env | (more_env or {}), check=check).output

        def holders(name):
            return [each for each, namespace in namespaces.items() if kube.get("StatefulSet", name, namespace)]

        tokens = {user["name"]: user["user"]["token"] for user in config["users"]}
        yield types.SimpleNamespace(
            folder=folder, configs=configs, tokens=tokens, env=env, run=run, holders=holders, **namespaces
        )


def cache(name, **options):
    return {"shellac.varnish.cache": {"name": name, "spec": {"backends": [APP]}, "wait": False, **options}}


def reported(label, task):
    """Prints `LABEL: MESSAGE` for a task, whether it fails or not."""
    result = {"debug": {"msg": f"{label}: {{{{ result.msg | default('no message') }}}} END"}}
    return [task | {"register": "result", "ignore_errors": True}, result]


def messages(output):
    return dict(re.findall(r'"msg": "(.+?): (.*) END"', output))


def test_side_by_side_with_kubernetes_core(kube, site):
    folder, token = site.folder, site.tokens["trial"]
    (folder / "password").write_text("password")
    (folder / "files").mkdir()
    encrypt = ["ansible-vault", "encrypt", "--vault-password-file=password", "--output=files/sealed", "trial"]
    subprocess.run(encrypt, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "-", "status": {"token": "%s"}}
    (folder / "plugin").write_text(f"printf '{json.dumps(credential)}' $PROFILE")
    plugin = {"apiVersion": credential["apiVersion"], "command": "/bin/sh", "args": [str(folder / "plugin")]}
    # kubernetes.core masks every text of a mapping in its messages, so this one does not hold the user's name.
    mapping = kubeconfig_for(site.configs["trial"]["clusters"][0]["cluster"], token)
    by_plugin = mapping | {"users": [{"name": "local", "user": {"exec": plugin}}]}
    admin = {"kubeconfig": str(kube.kubeconfig), "impersonate_user": f"system:serviceaccount:{site.trial}:default"}
    cases = {  # the options, the task's environment, and who the API server sees
        "nothing": ({}, {}, "current"),
        "context from the environment": ({}, {"K8S_AUTH_CONTEXT": "trial"}, "trial"),
        "the option wins": ({"context": "current"}, {"K8S_AUTH_CONTEXT": "trial"}, "current"),
        "KUBECONFIG": ({}, {"KUBECONFIG": str(folder / "trial")}, "trial"),
        "K8S_AUTH wins": (
            {},
            {"KUBECONFIG": str(folder / "current"), "K8S_AUTH_KUBECONFIG": str(folder / "trial")},
            "trial",
        ),
        "two files": ({"kubeconfig": f"{folder / 'current'}:{folder / 'trial'}", "context": "trial"}, {}, "trial"),
        "a mapping": ({"kubeconfig": mapping}, {}, "trial"),
        "a vault beside the play": ({"kubeconfig": "sealed"}, {}, "trial"),
        "a plugin's environment": ({"kubeconfig": by_plugin}, {"PROFILE": token}, "trial"),
        "impersonation": (admin, {}, "trial"),
    }
    tasks = []
    for label, (options, environment, _) in cases.items():
        # Neither user may read this namespace, and the refusal says who asked.
        options = options | {"namespace": "default"}
        ours = {"shellac.varnish.cache_info": options | {"name": "a"}}
        theirs = {"kubernetes.core.k8s_info": options | {"kind": "ConfigMap"}}
        for side, task in (("ours", ours), ("theirs", theirs)):
            tasks += reported(f"{side} {label}", task | {"environment": environment})
    play = {"tasks": tasks, "vars": {"ansible_python_interpreter": sys.executable}}
    output = site.run(play, arguments=["--vault-password-file", folder / "password"], more_env={"TMPDIR": str(folder)})
    seen = {label: re.findall(r"serviceaccount:([a-z]+)-", text)[:1] for label, text in messages(output).items()}
    assert seen == {f"{side} {label}": [case[2]] for label, case in cases.items() for side in ("ours", "theirs")}, (
        output
    )
    assert token not in output


def test_the_plays_environment_chooses_cluster_and_images_and_ends_with_its_task(kube, site):
    environment = {"K8S_AUTH_CONTEXT": "{{ stage }}", "SHELLAC_VARNISH_IMAGE": "localhost/varnish:chosen"}
    each = cache("loop-{{ item | length }}") | {
        "environment": "{{ item }}",
        "loop": [{"K8S_AUTH_CONTEXT": "trial"}, {}],
    }
    variables = {"shellac_name": "kept", "manifest": "the play's own"}
    removal = {"import_role": {"name": "shellac.varnish.remove"}, "vars": variables}
    deploy_directly(kube.kubeconfig, manifest("kept", site.current))
    site.run(
        {"vars": {"stage": "trial"}, "environment": environment, "tasks": [cache("env"), removal]}, {"tasks": [each]}
    )
    assert [site.holders(name) for name in ("env", "kept", "loop-1", "loop-0")] == [["trial"], ["current"]] * 2
    assert "localhost/varnish:chosen" in str(kube.get("StatefulSet", "env", site.trial))


@pytest.mark.parametrize("python", [lambda: sys.executable, python313], ids=["oldest-ansible", "newest-ansible"])
def test_module_defaults_hold_in_the_roles(site, python):
    def role(name, cache_name, **variables):
        variables |= {"shellac_name": cache_name} | ({"shellac_spec": {"backends": [APP]}} if name == "deploy" else {})
        return {"include_role": {"name": f"shellac.varnish.{name}"}, "vars": variables}

    group = {"group/shellac.varnish.all": {"context": "{{ stage }}"}, "shellac.varnish.cache": {"wait": False}}
    tasks = [
        role("deploy", "by-default"),
        role("deploy", "by-variable", shellac_context="current"),
        role("remove", "by-variable"),
        cache("erased", context="{{ omit }}"),
    ]
    path = f"{os.path.dirname(python())}:{os.environ['PATH']}"
    play = {"vars": {"stage": "trial"}, "module_defaults": group, "environment": {"A": "b"}, "tasks": tasks}
    site.run(play, more_env={"PATH": path})
    assert [site.holders(name) for name in ("by-default", "by-variable", "erased")] == [["trial"], *[["current"]] * 2]
    site.run(play | {"tasks": [role("remove", "by-default")]}, more_env={"PATH": path})
    assert site.holders("by-default") == []


def test_a_task_for_another_host_goes_ahead_only_if_that_means_no_other_cluster(site):
    purge = {"shellac.varnish.invalidate": {"name": "idle", "urls": []}}
    its_own = {"environment": {"KUBECONFIG": "~/trial"}}
    # A proxy and a PATH for the web servers must not be applied to the controller.
    for_the_host = {"environment": {"https_proxy": "http://127.0.0.1:1", "no_proxy": "none.invalid"}}
    plays = [
        {"tasks": reported("delegated", cache("a") | {"delegate_to": "bastion"})},
        {"hosts": "bastion", "tasks": reported("login", cache("a")) + reported("purge there", purge)},
        {"hosts": "web", "tasks": reported("environment", cache("a") | its_own)},
        {"hosts": "gone", "tasks": reported("gone", cache("a")) + reported("purge gone", purge)},
        {"hosts": "web", "tasks": reported("purge", purge | for_the_host)},
        {"hosts": "bastion", "tasks": [cache("b") | {"delegate_to": "localhost"}]},
        {"hosts": "bastion", "tasks": [cache("c", kubeconfig=site.configs["trial"])]},
        {"hosts": "web", "tasks": [cache("d") | {"environment": {"K8S_AUTH_CONTEXT": "trial"}}]},
    ]
    said = messages(site.run(*plays, arguments=["-i", "bastion,web,gone,localhost"]))
    assert said["delegated"].startswith("this task cannot be delegated to bastion. Shellac works from the controller")
    for label, host in (("login", "bastion"), ("purge there", "bastion"), ("environment", "web")):
        assert said[label].startswith(f"{host} has a kubeconfig that differs from the controller's")
    assert said["gone"].startswith("gone cannot be asked")
    assert said["purge"] == said["purge gone"] == f"Nothing to invalidate on {site.current}/idle."
    assert [site.holders(name) for name in "abcd"] == [[], ["current"], ["trial"], ["trial"]]


def test_empty_lists_change_nothing_and_check_mode_refuses_a_bad_ban(site):
    def task(module, **options):
        return {f"shellac.varnish.{module}": {"name": "idle", **options}}

    tasks = [task("invalidate", urls=[]), task("invalidate", tags=[], bans=[]), task("warm", urls=[])]
    tasks += reported("forgotten", task("invalidate"))
    tasks += reported("ban", task("invalidate", bans="req.url ~ (") | {"check_mode": True})
    output = site.run({"tasks": tasks})
    assert re.search(r"changed=0 .* ignored=2", output)
    assert messages(output)["forgotten"].startswith("nothing to invalidate")
    assert messages(output)["ban"].startswith("bans: ( is not a regular expression")


def test_ctrl_c_leaves_no_key_behind(kube, site, tmp_path):
    authority_without_key_usage(tmp_path)
    config = yaml.safe_load(kube.kubeconfig.read_text())
    for key, file in (("client-certificate-data", "server.crt"), ("client-key-data", "server.key")):
        config["users"][0]["user"][key] = subprocess.check_output(["base64", "-w0", tmp_path / file], text=True)
    (tmp_path / "config").write_text(json.dumps(config))
    # One task applies and waits. A signal that comes between two tasks can leave Ansible itself hanging.
    task = cache("waiting", namespace=site.current, wait=True, wait_timeout=60)
    play = {"hosts": "localhost", "gather_facts": False, "tasks": [task]}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | site.env | {"KUBECONFIG": str(tmp_path / "config"), "TMPDIR": str(temporary)}
    command = ["ansible-playbook", tmp_path / "play.yml"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=env | {"ANSIBLE_LOCAL_TEMP": str(temporary)}, **quiet) as process:
        try:
            wait_until(lambda: site.holders("waiting"), "the deploy to wait for its pods", timeout=30)
        finally:
            process.send_signal(signal.SIGINT)
    assert [path for path in temporary.rglob("*") if path.is_file() and b"PRIVATE KEY" in path.read_bytes()] == []
    assert list(temporary.glob("shellac-*")) == []


def test_a_missing_python_package_is_named(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['kubernetes'] = None")
    (tmp_path / "a.shellac.yml").write_text("plugin: shellac.varnish.caches")
    env = {"PYTHONPATH": str(tmp_path)}
    output = site.run({"tasks": [cache("a")]}, arguments=["-i", tmp_path / "a.shellac.yml"], more_env=env, check=False)
    before, _, after = output.partition("Unable to parse")
    assert all("Shellac needs the Python package kubernetes" in part for part in (before, after)), output
    assert not re.search("Traceback|probably a bug|Unexpected", output), output
