"""A VCL that is made from the user's ConfigMaps: in the manifest, and under a canary."""

import pytest
from _shellac.spec.documents import dump_yaml
from shellac.cli import main

from tests.support.cluster import Cache, http
from tests.support.manifests import change_cache, manifest
from tests.support.visitor import visitor

OWN_VCL = """\
vcl 4.1;
backend nobody none;
sub vcl_recv { return (synth(<< values.tuning.status >>)); }
sub vcl_synth { set resp.http.Version = "VERSION << values.tuning.name >>"; }
"""
FROM_CONFIG_MAPS = {
    "configMap": {"name": "own", "entrypoint": "main.vcl"},
    "values": [{"name": "tuning", "configMap": "tuning"}],
}


def config_maps(version, name, status="200", text=OWN_VCL):
    contents = {"own": {"main.vcl": text.replace("VERSION", version)}, "tuning": {"status": status, "name": name}}
    return [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": key}, "data": data}
        for key, data in contents.items()
    ]


def versions(cache):
    return [http("GET", f"http://{address}:8080/").headers["Version"] for address in cache.addresses()]


@pytest.fixture(scope="module")
def own(kube, module_namespace):
    return Cache(kube, module_namespace, "own")


def test_config_maps_in_the_manifest_are_written_only_once_their_vcl_is_accepted(own, playbook, tmp_path):
    def deploy(documents, *arguments):
        cache = manifest("own", replicas=2, backends=[], vcl=FROM_CONFIG_MAPS)
        (tmp_path / "own.yaml").write_text(dump_yaml([*documents, cache]))
        variables = {"manifest": "own.yaml", "shellac_namespace": own.namespace}
        return playbook("shellac.varnish.deploy", *arguments, variables=variables, cwd=tmp_path, check=False)

    def stored():
        return [own.kube.get("ConfigMap", name, own.namespace)["data"] for name in ("own", "tuning")]

    assert deploy(config_maps("1", "a")).returncode == 0
    assert versions(own) == ["1 a"] * 2
    before = stored()
    assert "own.yaml:10: data.main.vcl: line 4: " in deploy(config_maps('"', "b")).output
    assert "own.yaml:9: data.main.vcl: line 3: " in deploy(config_maps("1", "b", status="oops")).output
    assert "+  name: b" in deploy(config_maps("1", "b"), "--check", "--diff").output
    assert (stored(), versions(own)) == (before, ["1 a"] * 2)
    assert [deploy(config_maps("2", "b")).changed for _ in range(2)] == [1, 0]
    assert versions(own) == ["2 b"] * 2


def test_an_edit_of_a_config_map_goes_through_the_canary(own, capsys):
    def edit(*arguments, **options):
        for document in config_maps(*arguments, **options):
            own.kube.apply(document, own.namespace)

    def change(duration, **options):
        vcl = FROM_CONFIG_MAPS | {"canary": {"enabled": True, "duration": duration}}
        return change_cache(own, {"replicas": 2, "backends": [], "vcl": vcl}, **options)

    def shellac(*arguments):
        assert main([*arguments, "-n", own.namespace, "-c", "own"]) == 0
        return capsys.readouterr().out

    edit("3", "c")
    change("1s")
    first, last = (f"http://{address}:8080" for address in own.addresses())
    for failing in ({"status": "503"}, {"text": OWN_VCL.replace("<< values.tuning.status >>", "503")}):
        edit("3", "d", **failing)
        assert "Not deployed: the last edit of the ConfigMap tuning" in shellac("status")
        with visitor(first), visitor(last, expect_failures=True) as seen:
            assert "spec.vcl.canary: rolled back: " in change("5m", may_fail=True).failure
        assert (503 in seen, versions(own)) == (True, ["3 c"] * 2)

    edit("4", "e")
    assert change("1s", wait=None).hold.reason == "Canary"
    assert versions(own) == ["3 c", "4 e"]
    change("1s")
    assert (versions(own), "Not deployed" in shellac("status")) == (["4 e"] * 2, False)
    shellac("rollback")
    assert versions(own) == ["3 c"] * 2
    assert own.kube.get("ConfigMap", "tuning", own.namespace)["data"]["name"] == "e"
