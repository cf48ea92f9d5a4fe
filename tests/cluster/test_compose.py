"""The collection's parts, composed in one playbook."""

import json
from pathlib import Path

import yaml

from tests.support.cluster import Cache, deploy_cache, http
from tests.support.manifests import manifest
from tests.support.waiting import free_port


def test_one_playbook_renders_deploys_and_changes_one_part_at_a_time(
    kube, module_namespace, origin, playbook, tmp_path
):
    config = yaml.safe_load(kube.kubeconfig.read_text())
    (current,) = config["contexts"]
    config["contexts"].append({"name": "trial", "context": current["context"] | {"namespace": module_namespace}})
    config["clusters"].append({"name": "other", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}})
    current["context"] = current["context"] | {"cluster": "other"}
    (tmp_path / "config").write_text(json.dumps(config))
    resource = manifest(backends=[origin.backend], vcl={"snippets": {"vclRecv": "# the first edition"}})
    variables = {"resource": resource, "folder": tmp_path}
    playbook(Path(__file__).with_name("compose.yml"), variables=variables, kubeconfig=tmp_path / "config")

    assert "# the first edition" in (tmp_path / "web.vcl").read_text()
    vcl, workload = [f"changed ConfigMap {module_namespace}/web-vcl"], [f"changed StatefulSet {module_namespace}/web"]
    assert json.loads((tmp_path / "changes.json").read_text()) == [vcl, workload, vcl, [], [], []]
    cache = Cache(kube, module_namespace, "web")
    assert [http("GET", f"http://{address}:8080/").headers["X-Edition"] for address in cache.addresses()] == [
        "second"
    ] * 2
    ban = http("BAN", cache.invalidation_url(), headers={"X-Ban-Expression": "obj.status != 0"})
    assert (ban.status_code, http("PURGE", cache.invalidation_url()).status_code) == (403, 200)

    # The steps of the role, on the same running cache.
    def deploy(name, snippet, *arguments):
        spec = {"backends": [origin.backend], "vcl": {"snippets": {"vclDeliver": snippet}}}
        return deploy_cache(kube, module_namespace, spec, *arguments, name=name, check=False).run

    good, bad = (deploy("web", snippet, "--tags", "try_vcl") for snippet in ("unset resp.http.X-Edition;", "nonsense;"))
    assert (good.returncode, good.changed, bool(bad.returncode)) == (0, 0, True)
    assert "spec.vcl.snippets.vclDeliver" in bad.output
    assert [http("GET", f"http://{address}:8080/").headers["X-Edition"] for address in cache.addresses()] == [
        "second"
    ] * 2

    broken = manifest(namespace=module_namespace, vcl={"snippets": {"vclRecv": "nonsense;"}})
    both = {"shellac_definitions": [broken, manifest("other", module_namespace, replicas=0)]}
    done = playbook("shellac.varnish.deploy", variables=both, check=False)
    assert done.returncode
    assert f"{module_namespace}/web: definitions[0]: spec.vcl.snippets.vclRecv" in done.output
    assert kube.get("StatefulSet", "other", module_namespace)
