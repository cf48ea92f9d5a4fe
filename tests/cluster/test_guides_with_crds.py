"""The guides that create custom resources work as written."""

import os
import runpy

import pytest
import yaml
from providers.host import CHECKOUT

from tests.support.cluster import Cache, Origin, http
from tests.support.guides import Guide, in_namespace
from tests.support.manifests import change_cache, manifest
from tests.support.operator import chart_objects, helm, install_crd
from tests.support.waiting import wait_until

CRDS = [
    each
    for each in chart_objects("shellac", "shellac-system", {"kinds": {"website": True}})
    if each["kind"] == "CustomResourceDefinition"
]


@pytest.fixture
def reader(kube, namespace, tmp_path):
    return {"folder": tmp_path, "env": in_namespace(kube, namespace, tmp_path)}


@pytest.fixture
def with_crds(kube):
    for crd in CRDS:
        install_crd(kube, crd)


def test_switching_from_ibms_operator(kube, namespace, reader, with_crds):
    Origin(kube, namespace, "shop-web", shutdown_delay=0)
    kube.kubectl("apply", "-n", namespace, "-f", CHECKOUT / "examples/peers/varnishcluster")
    with Guide(
        "docs/how-to/switch-from-varnish-operator.md", **reader, stand_ins={"-n shop": f"-n {namespace}"}
    ) as guide:
        guide.run()
    response = http("GET", Cache(kube, namespace, "shop").service_url("shop-traffic", 80) + "/switched")
    assert (response.text, response.headers["X-Edition"]) == ("/switched", "first")


def module_examples(stand_ins):
    """A playbook of what ansible-doc shows. The module `website` has tests of its own."""
    modules = (path for path in sorted((CHECKOUT / "plugins/modules").glob("*.py")) if path.stem != "website")
    text = "".join(runpy.run_path(str(path))["EXAMPLES"] for path in modules)
    for old, new in stand_ins.items():
        text = text.replace(old, new)
    return yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": yaml.safe_load(text)}])


@pytest.mark.timeout(600)
def test_on_call_the_modules_examples_and_the_runbook(kube, namespace, reader, with_crds, playbook, tmp_path):
    origin, cache = Origin(kube, namespace, shutdown_delay=0), Cache(kube, namespace, "web")
    backends = [origin.backend, origin.backend | {"name": "standby", "weight": 0}]
    spec = {"replicas": 3, "cluster": {"enabled": True}, "drain": {"delay": "0s"}, "backends": backends}
    first = change_cache(cache, spec).observed.status["activeVCL"]["hash"]
    change_cache(cache, spec, rules=[{"ttl": "1h"}])
    origin.set_page("/sitemap.xml", "<urlset><url><loc>https://www.example.com/mapped</loc></url></urlset>")
    (tmp_path / "paths.txt").write_text("/listed\n")
    kube.apply(manifest("web", namespace, **spec, paused=True))  # no operator runs
    origin_pod = origin.pods()[0]["metadata"]["name"]
    stand_ins = {
        "status -A -o json": "status -A -o json || [ $? = 1 -o $? = 4 ]",  # other tests' caches may be starting
        "3fa1": first[:4],
        "vinylcache NAME": "vinylcache web",
        "storefront-7d9c-x2v4q": origin_pod,
        "https://www.example.com/sitemap.xml": f"http://{origin.addresses()[0]}:8080/sitemap.xml",
        ">= 500'": ">= 500' --duration 1s",
        "=shop": f"={namespace}",
    }
    before = {pod["metadata"]["uid"] for pod in cache.pods()}
    with Guide("docs/how-to/on-call.md", **reader, stand_ins=stand_ins) as guide:
        guide.run()
        (tmp_path / "production.shellac.yml").write_text(guide.yaml_block("plugin:"))
    assert not before & {pod["metadata"]["uid"] for pod in cache.pods()}
    assert (origin.fetches()["/mapped"], origin.fetches()["/listed"]) == (1, 1)
    assert kube.get("VinylCache", "web", namespace)["spec"]["paused"] is False
    assert len(list(tmp_path.glob("shellac-*.tar.gz"))) == 1
    inventory = ["-i", tmp_path / "production.shellac.yml", "--list-hosts", CHECKOUT / "tests/cluster/on_call.yml"]
    assert f"web.{namespace}\n" in playbook(*inventory, env=reader["env"]).output

    (tmp_path / "caches").mkdir()
    (tmp_path / "caches/other.yaml").write_text(yaml.safe_dump(manifest("other")))
    replaced = stand_ins | {"namespace: shop": f"namespace: {namespace}", "storefront-0": origin_pod}
    replaced["duration: 5m"] = "duration: 1s"
    (tmp_path / "examples.yml").write_text(module_examples(replaced))
    assert playbook(tmp_path / "examples.yml", "--check", env=reader["env"], cwd=tmp_path).changed >= 9

    with Guide("docs/how-to/runbook.md", **reader, stand_ins={"NAME": "web"}) as guide:
        assert "is active" in guide.run()


@pytest.fixture
def bare_cluster(kube):
    """With no CRD of another test's, which Helm would refuse."""
    kube.kubectl("delete", "crd", "--ignore-not-found", *(crd["metadata"]["name"] for crd in CRDS))
    yield
    helm("uninstall", "shellac", "--namespace=shellac-system", "--ignore-not-found")
    kube.kubectl("delete", "--ignore-not-found", "--wait=false", "namespace", "shellac-system", "project-bakery")


def test_the_operator_and_its_websites(kube, namespace, reader, bare_cluster, tmp_path):
    origin, cache = Origin(kube, namespace, shutdown_delay=0), Cache(kube, namespace, "web")
    (tmp_path / "cache.yaml").write_text(yaml.safe_dump(manifest(backends=[origin.backend], drain={"delay": "0s"})))
    for folder in ("operator", "examples"):
        (tmp_path / folder).symlink_to(CHECKOUT / folder)
    stand_ins = {"registry.example.com/shellac:0.2.0": os.environ["SHELLAC_IMAGE"]}
    with Guide("docs/how-to/operator.md", **reader, stand_ins=stand_ins) as guide:
        guide.run("helm install", "kubectl apply")
        cache.wait_for_pods(2)
        with Guide("docs/reference/status.md", **reader) as status:
            assert "READY" in status.run()
        with Guide("docs/how-to/websites.md", **reader) as websites:
            websites.run()
        assert "<h1>bakery</h1>" in http("GET", Cache(kube, "project-bakery", "bakery-cache").traffic_url()).text
        kube.kubectl("delete", "-n", "project-bakery", "website/bakery", "theme/calm")

        guide.run("helm uninstall")
        wait_until(lambda: not kube.list("Pod", "shellac-system"), "the operator to stop")
        guide.run("shellac_operator_image")
        kube.delete("Service", "web-invalidation", namespace)
        wait_until(lambda: kube.get("Service", "web-invalidation", namespace), "the playbook's operator to repair it")
        guide.run("absent")
    assert kube.list("Deployment", "shellac-system") == []
    assert http("GET", cache.traffic_url() + "/still").text == "/still"
