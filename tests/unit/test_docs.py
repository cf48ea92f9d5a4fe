import re
import shutil
import subprocess

import pytest
import yaml
from _shellac.contracts.topology import sample_topology
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.spec.schema.vinylcache import SPEC
from _shellac.spec.written import written_spec
from _shellac.vcl import render_vcl
from providers.host import CHECKOUT
from shellac.varnishd import compile_check

from tests.support.cluster import cache_manifest
from tests.support.guides import Guide
from tests.support.operator import chart_objects

PAGES = [
    *(CHECKOUT / f"{name}.md" for name in ("README", "CONTRIBUTING", "SECURITY")),
    *sorted((CHECKOUT / "docs").rglob("*.md")),
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BACKENDS = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}]}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def specs():
    """Whole manifests, and excerpts with any field of a spec, so that a misspelt one beside it fails."""
    for page in PAGES:
        for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
            if language == "vcl":
                yield pytest.param(
                    {"vcl": {"fullOverride": text.replace("site.default.svc", "192.0.2.1")}}, id=page.stem
                )
            for document in yaml.safe_load_all(text) if language == "yaml" else ():
                if isinstance(document, dict) and document.get("kind", "VinylCache") == "VinylCache":
                    spec = document.get("spec", document)
                    if "spec" in document or spec.keys() & SPEC.fields.keys():
                        yield pytest.param(BACKENDS | spec, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!\w+:)([^) ]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists() and (not anchor or anchor in anchors(linked)), target


@pytest.mark.parametrize("spec", list(specs()))
def test_a_spec_in_the_docs_is_valid_and_its_vcl_compiles(spec):
    checked = check(cache_manifest("web", "default", spec))
    assert [str(problem) for problem in checked.problems] == []
    as_stored = check(cache_manifest("web", "default", written_spec(cache_manifest("web", "default", spec))))
    assert build_config(as_stored)["hash"] == build_config(checked)["hash"]
    assert "configMap" not in checked.spec["vcl"], "the VCL is not on the page, so it cannot be compiled"
    rendered = render_vcl(build_config(checked), sample_topology("web", checked.spec["backends"]))
    assert rendered.complete, "the template prints values that only a cluster has, so it cannot be compiled"
    assert compile_check(rendered) is None


def test_every_page_with_commands_has_a_test_that_runs_them():
    tests = "".join(path.read_text() for path in (CHECKOUT / "tests").rglob("test_*.py"))
    run = set(re.findall(r'Guide\(\s*"([^"]+)"', tests))
    assert {str(page.relative_to(CHECKOUT)) for page in PAGES if "```sh" in page.read_text()} - run == set()


def test_the_guide_to_testing_a_cache(tmp_path):
    example = CHECKOUT / "examples/03-rules-and-snippets/cache.yaml"
    with Guide("docs/how-to/test-your-cache.md", tmp_path) as guide:
        (tmp_path / "manifests").mkdir()
        for folder in (tmp_path, tmp_path / "manifests"):
            shutil.copy(example, folder)
            (folder / "cache.test.yaml").write_text(guide.yaml_block("CacheTest"))
        assert guide.run().count("1 passed, 0 failed") == 2


def test_the_chart_takes_the_registration_of_the_guide_to_adding_a_kind():
    values = yaml.safe_load(Guide("docs/how-to/add-a-kind.md").yaml_block("extraKinds"))
    roles = [each for each in chart_objects("shellac", "shellac-system", values) if each["kind"] == "ClusterRole"]
    assert {"queues", "deployments"} <= {name for role in roles for rule in role["rules"] for name in rule["resources"]}


def test_the_guide_to_moving_from_a_virtual_machine(tmp_path):
    steps = [
        {"url": "/a.css?b&a", "headers": {"Cookie": "x=1"}, "expect": {"ttl": "1d", "originUrl": "/a.css?a&b"}},
        {"url": "/a.css?a&b", "expect": {"outcome": "hit", "backend": "app"}},
        {"url": "/a.css?b&a", "purge": {"urls": ["/a.css?b&a"]}, "expect": {"outcome": "miss"}},
        {"url": "/admin", "expect": {"outcome": "pass"}},
        {"url": "/", "method": "PURGE", "expect": {"status": 403}},
    ]
    suite = {"apiVersion": "shellac.varnish/v1alpha1", "kind": "CacheTest", "tests": [{"name": "a", "steps": steps}]}
    with Guide("docs/how-to/switch-from-a-virtual-machine.md", tmp_path) as guide:
        shutil.copytree(CHECKOUT / "examples/peers/virtual-machine", tmp_path / "vcl")
        (tmp_path / "vcl/backends.vcl").write_text(guide.block("jinja", "backend"))
        (tmp_path / "cache.yaml").write_text(guide.block("yml", "VinylCache"))
        guide.run()
    (tmp_path / "cache.test.yaml").write_text(yaml.safe_dump(suite))
    assert "1 passed, 0 failed" in subprocess.check_output(["shellac", "test", tmp_path], text=True)


def test_what_the_guide_says_of_kustomize(tmp_path):
    base = cache_manifest("web", "default", BACKENDS | {"rules": [{"ttl": "1h"}]})
    (tmp_path / "cache.yaml").write_text(yaml.safe_dump(base))

    def rules_after(patch):
        patches = [{"target": {"kind": "VinylCache"}, "patch": yaml.safe_dump(patch)}]
        (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump({"resources": ["cache.yaml"], "patches": patches}))
        return yaml.safe_load(subprocess.check_output(["kubectl", "kustomize", tmp_path]))["spec"]["rules"]

    rule = {"pass": True}
    assert rules_after(base | {"spec": {"rules": [rule]}}) == [rule]
    assert rules_after([{"op": "add", "path": "/spec/rules/0", "value": rule}]) == [rule, {"ttl": "1h"}]


def test_the_list_of_crawlers_is_that_of_the_pinned_package():
    shipped = (CHECKOUT / "plugins/plugin_utils/_shellac/vcl/crawlers.json").read_bytes()
    assert subprocess.check_output([CHECKOUT / ".ci/crawlers"]) == shipped
