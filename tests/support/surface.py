"""What a tree of Shellac offers to its users, read from its files, so that two trees can be compared.

Each reader yields (name, facts). A name that is nested in another, as a field is, has that one as its `parent`.
"""

import ast
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import yaml

_FLAGS = """
import argparse, json
from shellac.cli import COMMANDS, build_parser

def walk(parser, command):
    position = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            continue
        position += not action.option_strings
        for name in action.option_strings or [f"argument {position}"]:
            yield f"{command} {name}", command, action.required and action.nargs != "*", list(action.choices or [])

found = list(walk(build_parser([]), "shellac"))
for name in COMMANDS:
    parser = build_parser([name])._subparsers._group_actions[0].choices[name]
    found += [(f"shellac {name}", "", False, []), *walk(parser, f"shellac {name}")]
print(json.dumps(found))
"""


@dataclass(frozen=True)
class Facts:
    parent: str = ""
    required: bool = False
    choices: tuple = ()  # none means any value


def breaks(released, today):
    """What was written against `released` and would fail with `today`."""
    found = [f"{name} is gone" for name in released if name not in today]
    for name, facts in today.items():
        before = released.get(name)
        if facts.required and not (before and before.required) and (before or facts.parent in released):
            found.append(f"{name} has become required")
        if before and facts.choices:
            lost = [choice for choice in before.choices or ["any value"] if choice not in facts.choices]
            found += [f"{name} no longer takes {choice}" for choice in lost]
    return found


def _load(path):
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _schema(node, name, root, parent="", required=False):
    if "$ref" in node:
        _, section, key = node["$ref"].split("/")
        node = root[section][key]
    alternatives = [each for key in ("anyOf", "oneOf") for each in node.get(key, []) if "properties" in each]
    yield name, Facts(parent, required, tuple(node.get("enum", ())))
    for part in (node, *alternatives):
        for key, child in part.get("properties", {}).items():
            yield from _schema(child, f"{name}.{key}", root, name, key in node.get("required", ()))
    for key in set(node.get("required", ())) - node.get("properties", {}).keys():
        yield f"{name}.{key}", Facts(name, required=True)
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(node.get(key), dict):
            yield from _schema(node[key], name + suffix, root, name)


def fields(tree):
    for crd in map(_load, sorted(tree.glob("operator/chart/files/*.yaml"))):
        if crd.get("kind") == "CustomResourceDefinition":
            for version in crd["spec"]["versions"]:
                name = f"{crd['spec']['group']}/{version['name']} {crd['spec']['names']['kind']}"
                yield from _schema(version["schema"]["openAPIV3Schema"], name, {})


def chart_values(tree):
    schema = json.loads((tree / "operator/chart/values.schema.json").read_text())
    yield from _schema(schema, "values", schema)


def plugin_text(path, name):
    """A plugin's DOCUMENTATION, EXAMPLES or RETURN, as data."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == name:
            return yaml.load(node.value.value, yaml.CSafeLoader) or {}
    return {}


def _options(options, parent):
    for key, option in options.items():
        for name in (key, *option.get("aliases", ())):
            yield f"{parent} {name}", Facts(parent, option.get("required", False), tuple(option.get("choices", ())))
        for nested in ("suboptions", "options", "contains"):
            yield from _options(option.get(nested, {}), f"{parent} {key}")


def documented_options(tree, plugin):
    documentation = plugin_text(plugin, "DOCUMENTATION")
    shared = [name for name in documentation.get("extends_documentation_fragment", ()) if name.startswith("shellac.")]
    fragments = [tree / f"plugins/doc_fragments/{name.rpartition('.')[2]}.py" for name in shared]
    parts = [*(plugin_text(path, "DOCUMENTATION") for path in fragments), documentation]
    return {name: option for part in parts for name, option in part.get("options", {}).items()}


def options(tree):
    for plugin in (path for kind in ("modules", "inventory", "filter") for path in tree.glob(f"plugins/{kind}/*.py")):
        name = f"{plugin.parent.name}/{plugin.stem}"
        yield name, Facts()
        yield from _options(documented_options(tree, plugin), name)


def return_values(tree):
    for module in tree.glob("plugins/modules/*.py"):
        yield from _options(plugin_text(module, "RETURN"), module.stem)


def role_variables(tree):
    for path in tree.glob("roles/*/meta/argument_specs.yml"):
        for entry_point, spec in _load(path)["argument_specs"].items():
            name = f"{path.parents[1].name}/{entry_point}"
            yield name, Facts()
            yield from _options(spec.get("options", {}), name)


def playbooks(tree):
    for path in tree.glob("playbooks/*.yml"):
        yield path.stem, Facts()
        for variable in re.findall(r"\bshellac_\w+", json.dumps(_load(path))):
            yield f"{path.stem} {variable}", Facts()


def flags(tree):
    path = os.pathsep.join(str(tree / folder) for folder in ("operator", "plugins/plugin_utils"))
    command, environment = [sys.executable, "-c", _FLAGS], os.environ | {"PYTHONPATH": path}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    for name, parent, required, choices in json.loads(done.stdout):
        yield name, Facts(parent, required, tuple(choices))


def _calls(folder):
    """The name of each function that is called with a text first, and that text."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and node.args and isinstance(getattr(node.args[0], "value", None), str):
                yield ast.unparse(node.func), node.args[0].value


def routes(tree):
    for program in ("agent", "shim"):
        for function, path in _calls(tree / "operator/shellac" / program):
            if function.startswith("web.") and path.startswith("/"):
                yield f"{program} {function.removeprefix('web.').upper()} {path}", Facts()


def metrics(tree):
    """Those that Shellac names. tests/unit/test_metrics.py has the names that come from Varnish's counters."""
    for function, name in _calls(tree / "operator/shellac"):
        if function.endswith("._family"):
            yield f"vinyl_{name}", Facts()
        elif re.fullmatch(r"(vinyl|varnish)_\w+", name):
            yield name, Facts()


def environment_variables(tree):
    files = [path for folder in ("plugins", "roles", "operator/shellac") for path in (tree / folder).rglob("*")]
    for path in (path for path in files if path.suffix in (".py", ".yml") and path.parent.name != "modules"):
        for name in re.findall(r"""["'](SHELLAC_[A-Z_]+)["']""", path.read_text()):
            yield name, Facts()


READERS = (
    fields,
    options,
    return_values,
    role_variables,
    playbooks,
    flags,
    routes,
    chart_values,
    metrics,
    environment_variables,
)
