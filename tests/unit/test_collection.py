"""What Galaxy, AWX and `module_defaults` need to find in the collection."""

import importlib
import re
import sys
import tomllib

import pytest
import yaml
from _shellac.website.objects import DEFAULT_NGINX_IMAGE
from providers.host import CHECKOUT, link_collection

from tests.support.surface import documented_options

MODULES = sorted(CHECKOUT.glob("plugins/modules/*.py"))
ROLES = sorted(CHECKOUT.glob("roles/*"))
PLUGINS = "ansible_collections.shellac.varnish.plugins"


def load(path):
    return yaml.safe_load(path.read_text())


def test_every_module_is_in_the_action_group():
    assert sorted(load(CHECKOUT / "meta/runtime.yml")["action_groups"]["all"]) == [path.stem for path in MODULES]


@pytest.mark.parametrize("module", MODULES, ids=lambda path: path.stem)
def test_a_module_takes_the_options_that_it_documents_and_all_those_of_the_group(module, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(link_collection()), *sys.path])
    shared = importlib.import_module(f"{PLUGINS}.plugin_utils._shellac.ansible.action").CONNECTION_ARGUMENTS
    taken = shared | importlib.import_module(f"{PLUGINS}.action.{module.stem}").ActionModule.ARGUMENTS

    def essence(options):
        return {name: [each.get(key) for key in ("type", "aliases", "choices")] for name, each in options.items()}

    assert essence(documented_options(CHECKOUT, module)) == essence(taken)


def test_the_documented_steps_and_nginx_image_are_those_of_the_code(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(link_collection()), *sys.path])
    steps = importlib.import_module(f"{PLUGINS}.plugin_utils._shellac.ansible.cache_results").STEPS
    cache, website = (documented_options(CHECKOUT, CHECKOUT / f"plugins/modules/{n}.py") for n in ("cache", "website"))
    assert (cache["step"]["choices"], website["nginx_image"]["default"]) == (steps, DEFAULT_NGINX_IMAGE)


@pytest.mark.parametrize("role", ROLES, ids=lambda path: path.name)
def test_a_role_has_metadata_and_a_readme_whose_example_uses_its_variables(role):
    assert load(role / "meta/main.yml")["galaxy_info"].keys() >= {"description", "author"}
    variables = load(role / "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert variables.get("shellac_kubeconfig", {"type": "raw"})["type"] == "raw", "it may be a mapping"
    example = re.search(r"```yaml\n(.*?)```", (role / "README.md").read_text(), re.DOTALL)
    assert example and yaml.safe_load(example[1]) and f"shellac.varnish.{role.name}" in example[1]
    assert set(re.findall(r"\b(shellac_\w+):", example[1])) <= variables.keys()


def test_the_collection_and_the_package_ask_for_the_same_versions():
    package = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    requirements = CHECKOUT / load(CHECKOUT / "meta/execution-environment.yml")["dependencies"]["python"]
    collection = [line for line in requirements.read_text().splitlines() if not line.startswith("#")]
    collection.append("ansible-core" + load(CHECKOUT / "meta/runtime.yml")["requires_ansible"].replace(".0", ""))
    assert set(collection) <= set(package)
