import re

import pytest
import yaml
from _shellac_core.config import build_config
from _shellac_core.resource import check
from _shellac_core.schema.vinylcache import SPEC
from _shellac_core.topology import sample_topology
from _shellac_core.vcl import render_vcl
from providers.host import CHECKOUT
from shellac.varnishd import compile_check

from tests.support.cluster import cache_manifest

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
BACKENDS = {"backends": [{"name": "app", "serviceRef": {"name": "site"}}]}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def specs():
    """Whole manifests, and excerpts that hold nothing but fields of a spec."""
    for page in PAGES:
        for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
            for document in yaml.safe_load_all(text) if language == "yaml" else ():
                if isinstance(document, dict) and document.get("kind", "VinylCache") == "VinylCache":
                    spec = document.get("spec", document)
                    if "spec" in document or spec.keys() <= SPEC.fields.keys():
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
    if "configMap" not in checked.spec["vcl"]:
        rendered = render_vcl(build_config(checked), sample_topology("web", checked.spec["backends"]))
        assert not rendered.complete or compile_check(rendered) is None
