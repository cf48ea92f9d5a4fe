"""The guides that need no custom resource work as written. test_guides_with_crds.py has the others."""

import shutil

import pytest
import yaml
from providers.host import CHECKOUT

from tests.support.cluster import Cache, Origin, http
from tests.support.guides import Guide, in_namespace
from tests.support.manifests import manifest
from tests.support.operator import helm
from tests.support.waiting import wait_until

PEERS = CHECKOUT / "examples/peers"


@pytest.fixture(scope="module")
def sites(kube, module_namespace):
    return {name: Origin(kube, module_namespace, name, shutdown_delay=0) for name in ("site", "shop-web", "shop-api")}


@pytest.fixture
def reader(kube, module_namespace, tmp_path):
    return {"folder": tmp_path, "env": in_namespace(kube, module_namespace, tmp_path)}


def test_the_tutorial(namespace):
    with Guide("docs/tutorial.md", env={"NAMESPACE": namespace}) as guide:
        guide.run()


def test_practising_an_incident(namespace):
    """A preset is deployed, broken, diagnosed and rolled back; a stale page is explained and purged."""
    with Guide("docs/how-to/practise-an-incident.md", env={"NAMESPACE": namespace}) as guide:
        guide.run()


def test_from_the_readme_to_a_pipeline_and_a_removal(kube, module_namespace, sites, reader, playbook, tmp_path):
    cache, site = Cache(kube, module_namespace, "web"), sites["site"]
    with Guide("README.md", **reader) as readme:
        readme.leave_out("make demo")  # tests/install runs the demo, and this is `make test`
        readme.leave_out("pip install")  # tests/install
        (tmp_path / "cache.yaml").write_text(readme.yaml_block("VinylCache"))
        readme.run()
    assert len(cache.pods()) == 3

    def is_invalidated_by(action, path):
        def body():
            return http("GET", cache.traffic_url() + path, headers={"Host": "www.example.com"}).text

        site.set_page(path, body() + ", changed")
        before = body()
        action()
        return body() == before + ", changed"

    stand_ins = {"shop": module_namespace}
    with Guide("docs/how-to/invalidate-from-a-pipeline.md", **reader, stand_ins=stand_ins) as guide:
        (tmp_path / "changed-urls.txt").write_text("/listed\n")
        assert is_invalidated_by(lambda: guide.run("shellac purge"), "/listed")
        assert is_invalidated_by(lambda: guide.run("ansible-playbook"), "/news")
        play = {"hosts": "localhost", "gather_facts": False, "tasks": yaml.safe_load(guide.yaml_block("- name:"))}
        (tmp_path / "release.yml").write_text(yaml.safe_dump([play]))
        assert is_invalidated_by(lambda: playbook(tmp_path / "release.yml"), "/static/app.js")

    with Guide("docs/how-to/deploy.md", **reader) as guide:
        assert "changed=0" in guide.run()
    assert (cache.pods(), kube.get("StatefulSet", "web", module_namespace)) == ([], None)


def test_a_backend_in_another_namespace(kube, module_namespace, namespace, reader, playbook, tmp_path):
    Origin(kube, namespace, "api", shutdown_delay=0)
    stand_ins = {"platform": namespace, "shop,": f"{module_namespace},"}
    with Guide("docs/how-to/backends.md", **reader, stand_ins=stand_ins) as guide:
        guide.run()
        spec = yaml.safe_load(guide.yaml_block("namespace: platform"))
    (tmp_path / "far.yaml").write_text(yaml.safe_dump(manifest("far", module_namespace, **spec)))
    playbook("shellac.varnish.deploy", variables={"manifest": tmp_path / "far.yaml"})
    assert http("GET", Cache(kube, module_namespace, "far").traffic_url() + "/a").text == "/a"


@pytest.fixture
def switched(kube, module_namespace, sites):
    """Gives the first response of the cache that a guide has deployed."""
    names = []

    def visit(name, port=8080):
        names.append(name)
        url = Cache(kube, module_namespace, name).service_url(f"{name}-traffic", port)
        response = http("GET", f"{url}/switched")
        assert response.text == "/switched"
        return response

    yield visit
    for name in names:
        kube.delete("StatefulSet", name, module_namespace)
        kube.kubectl(
            "delete", "pods", "-n", module_namespace, "-l", f"shellac.varnish/cache={name}", "--grace-period=1"
        )


def test_switching_from_cloud_vinyl(reader, switched, tmp_path):
    shutil.copy(CHECKOUT / "examples/01-minimal/cache.yaml", tmp_path)
    (tmp_path / "shop2.yaml").write_text((tmp_path / "cache.yaml").read_text().replace("name: web", "name: shop2"))
    with Guide("docs/how-to/switch-from-cloud-vinyl.md", **reader) as guide:
        guide.run()
    assert switched("shop2").headers["X-Origin-Pod"].startswith("site-")


def test_switching_from_k8s_httpcache(kube, module_namespace, reader, switched):
    kube.kubectl("apply", "-n", module_namespace, "-f", PEERS / "k8s-httpcache")
    kube.kubectl("expose", "-n", module_namespace, "deployment/edge", "--port=80", "--target-port=8080")
    stand_ins = {"-n shop": f"-n {module_namespace}", "--name shop": "--name second"}
    with Guide("docs/how-to/switch-from-k8s-httpcache.md", **reader, stand_ins=stand_ins) as guide:
        guide.run()
    assert wait_until(lambda: switched("second", 80).headers.get("X-Owner")).startswith("second-")


def test_switching_from_kube_httpcache(module_namespace, reader, switched, tmp_path):
    (chart := tmp_path / "chart").mkdir()  # only the release's values matter
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: front\nversion: 1.0.0\n")
    helm("install", "front", chart, f"--namespace={module_namespace}", f"--values={PEERS}/kube-httpcache/values.yaml")
    stand_ins = {"-n shop": f"-n {module_namespace}"}
    with Guide("docs/how-to/switch-from-kube-httpcache.md", **reader, stand_ins=stand_ins) as guide:
        guide.run()
    assert switched("shop", 80).headers["X-Site"] == "shop"
