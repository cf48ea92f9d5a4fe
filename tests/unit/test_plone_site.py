import subprocess

import pytest
import yaml
from _shellac.spec.config import build_config
from _shellac.spec.config_format import stored
from _shellac.spec.resource import check

from tests.support.cluster import cache_manifest


def manifest(**spec):
    backends = [{"name": "app", "serviceRef": {"name": "site"}}]
    return cache_manifest("web", "default", {"backends": backends, "preset": "plone"} | spec)


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        *(({"plone": {"site": site}}, "spec.plone.site") for site in ('a" + "b', "a?b", "../a", "/", "a\nb")),
        ({"plone": {"site": "Plone"}, "preset": "drupal"}, "spec.plone"),
        ({"plone": {"site": "Plone", "backends": ["zope"]}}, "spec.plone.backends[0]"),
    ],
)
def test_a_mistake_is_refused(spec, field):
    (problem,) = check(manifest(**spec)).problems
    assert f"{field}:" in str(problem)


def test_only_a_spec_that_names_a_site_has_it_in_its_config():
    assert "plone" not in stored(build_config(check(manifest())))["spec"]
    assert stored(build_config(check(manifest(plone={"site": "a"}))))["spec"]["plone"]["site"] == "a"


def test_shellac_test_shows_what_zope_gets(tmp_path):
    base = "/VirtualHostBase/https/a.example/sites/Plone"
    urls = {
        "/": f"{base}/VirtualHostRoot/",
        "/login?next=/a": f"{base}/VirtualHostRoot/login?next=/a",
        "/++api++?a=1": f"{base}/++api++/VirtualHostRoot?a=1",
        "/++api++x": f"{base}/VirtualHostRoot/++api++x",
        f"{base}/VirtualHostRoot/a": f"{base}/VirtualHostRoot/a",
    }
    steps = [{"url": f"https://a.example{url}", "expect": {"originUrl": sent}} for url, sent in urls.items()]
    piped = {"outcome": "pipe", "originUrl": f"{base}/VirtualHostRoot/dav"}
    steps.append({"url": "https://a.example/dav", "method": "PROPFIND", "expect": piped})
    test = {"apiVersion": "shellac.varnish/v1alpha1", "kind": "CacheTest", "tests": [{"name": "urls", "steps": steps}]}
    (tmp_path / "cache.yaml").write_text(yaml.safe_dump_all([manifest(plone={"site": "/sites/Plone/"}), test]))
    done = subprocess.run(["shellac", "test", tmp_path], capture_output=True, text=True, check=False)
    assert "1 passed, 0 failed" in done.stdout, done.stdout + done.stderr
