"""What each earlier release stored for a cache opens whole."""

import json

import pytest
from _shellac.cluster.deploy.images import Images
from _shellac.contracts.topology import sample_topology
from _shellac.objects.publication import Publication
from _shellac.spec.config_format import stored
from _shellac.vcl import render_vcl

from tests.support.manifests import claim, deploy_directly, manifest
from tests.support.playbooks import run_playbook
from tests.support.released import API_VERSION, BY_FORMAT, released_collections, released_tree

SPEC = {"replicas": 3, "cluster": {"enabled": True}, "preset": "drupal", "volumeClaimTemplates": [claim("ssd", "1Gi")]}


@pytest.mark.parametrize("commit", BY_FORMAT.values())
def test_one_deploy_takes_over_what_a_release_stored(kube, namespace, tmp_path, commit):
    def get(kind, suffix=""):
        return kube.get(kind, f"web{suffix}", namespace)

    def kept():
        spec = get("StatefulSet")["spec"]
        varnish = spec["template"]["spec"]["containers"][0]["image"]
        identity = get("StatefulSet")["metadata"]["uid"], spec["volumeClaimTemplates"], spec["replicas"]
        return (
            identity,
            varnish,
            get("Secret", "-token")["data"]["token"],
            get("ConfigMap", "-fence")["metadata"]["uid"],
        )

    released_tree(commit)
    document = manifest(namespace=namespace, **SPEC) | {"apiVersion": API_VERSION}
    (tmp_path / "cache.json").write_text(json.dumps(document))
    env = {"ANSIBLE_COLLECTIONS_PATH": str(released_collections(commit)), "KUBECONFIG": str(kube.kubeconfig)}
    env |= {"SHELLAC_IMAGE": "localhost/shellac:old", "SHELLAC_VARNISH_IMAGE": "varnish:7.7"}
    variables = {"manifest": str(tmp_path / "cache.json"), "shellac_wait": False}
    run_playbook("shellac.varnish.deploy", variables=variables, env=env)
    before, text = kept(), get("ConfigMap", "-vcl")["data"]["candidate.json"]

    # With no pod, no config ever became the active one.
    opened = Publication.read({"data": {"active.json": text, "history.json": f"[{text}]"}})
    assert [stored(each) for each in (opened.active, *opened.history)] == [json.loads(text)] * 2
    assert render_vcl(opened.active, sample_topology("web", opened.active["spec"]["backends"])).text

    # Even a patch, which otherwise keeps the agent, brings that of this version.
    deploy_directly(kube.kubeconfig, document, Images(default_agent="localhost/shellac:new", keeps_agent=True))
    assert kept() == before
    assert get("StatefulSet")["spec"]["template"]["spec"]["containers"][1]["image"] == "localhost/shellac:new"
