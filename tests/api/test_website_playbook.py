"""The website playbook as a person runs it. With no pods to wait for, it is done once the objects exist."""

import pytest
import yaml
from _shellac.contracts.errors import InputError
from _shellac.spec.documents import read_manifests
from _shellac.website.manifests import API_VERSION, SPECS, read_websites

from tests.support.operator import CHART, IMAGES

THEME = {"apiVersion": API_VERSION, "kind": "Theme", "metadata": {"name": "calm"}}


def manifest(path, name="bakery", color="teal", **spec):
    website = {"apiVersion": API_VERSION, "kind": "Website", "metadata": {"name": name}}
    website["spec"] = {"theme": "calm", "replicas": 0, **spec}
    path.write_text(yaml.safe_dump_all([THEME | {"spec": {"color": color, "fontFamily": "Menlo"}}, website]))
    return path


def test_a_person_checks_deploys_and_changes_a_website(kube, namespace, playbook, tmp_path):
    def run(*arguments, check=True, **fields):
        variables = {"manifest": manifest(tmp_path / "site.yaml", **fields), "shellac_namespace": namespace}
        variables["shellac_website_host"] = "sites.example.com"
        settings = IMAGES | {"SHELLAC_PLATFORM_ASSIGNS_IDS": "true"}
        return playbook("shellac.varnish.website", *arguments, variables=variables, env=settings, check=check)

    cached = {"cache": {"enabled": True, "replicas": 0}}
    assert "+kind: Deployment" in run("--check", "--diff", **cached).output
    assert not kube.get("Deployment", "bakery", namespace)

    assert run(**cached).changed == 2
    assert kube.get("Ingress", "bakery", namespace)["spec"]["rules"][0]["host"] == "sites.example.com"
    for kind, name in (("Deployment", "bakery"), ("StatefulSet", "bakery-cache")):
        assert "runAsUser" not in kube.get(kind, name, namespace)["spec"]["template"]["spec"]["securityContext"]
    assert run(**cached).changed == 0

    run(color="{{ 7*7 }}")
    assert "49" not in kube.get("ConfigMap", "bakery", namespace)["data"]["index.html"]
    assert "teal" not in kube.get("ConfigMap", "bakery", namespace)["data"]["index.html"]
    assert not kube.get("StatefulSet", "bakery-cache", namespace)

    owner = {"apiVersion": API_VERSION, "kind": "Website", "name": "bakery", "uid": "1", "controller": True}
    kube.patch("Service", "bakery", namespace, {"metadata": {"ownerReferences": [owner]}})
    assert "is the operator's: edit the Website" in run(check=False).output


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "9lives"}, r"site.yaml:\d+: metadata.name: '9lives' must be a letter"),
        ({"replicas": "many"}, r"site.yaml:\d+: spec.replicas: must be a number"),
        ({"cach": {}}, "did you mean cache"),
        ({"color": None}, "spec.color: is required"),
    ],
)
def test_a_bad_manifest_is_refused_by_file_and_field(tmp_path, fields, words):
    with pytest.raises(InputError, match=words):
        read_websites(read_manifests([str(manifest(tmp_path / "site.yaml", **fields))]), "site.yaml", "shop")


@pytest.mark.parametrize("kind", SPECS)
def test_a_manifest_has_the_fields_of_the_crd(kind):
    [version] = yaml.safe_load((CHART / f"files/{kind.lower()}.yaml").read_text())["spec"]["versions"]
    in_crd = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
    assert SPECS[kind].schema(crd=True)["properties"].keys() == in_crd.keys()
