"""Help, documentation and errors of the commands and modules for a running cache."""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from providers.host import CHECKOUT, link_collection
from shellac.cli import COMMANDS, build_parser, main

from tests.support.waiting import free_port

ONLINE = {"status": [], "explain": ["http://a/"], "purge": ["/"], "backend": ["out", "app"], "maintenance": ["on"]}
ONLINE |= {name: [] for name in ("warm", "rollback", "restart", "varnishlog", "bundle")}
MODULES = ["cache_info", "url_info", "varnishlog_info", "support_bundle"]
MODULES += ["invalidate", "rollback", "restart", "backend", "maintenance", "warm"]
REFERENCE = (CHECKOUT / "docs/reference/command-line.md").read_text()


@pytest.mark.parametrize("command", ONLINE)
def test_an_unreachable_cluster_is_one_line(command, monkeypatch, capsys):
    monkeypatch.setenv("K8S_AUTH_HOST", host := f"https://127.0.0.1:{free_port()}")
    assert main([command, *ONLINE[command]]) == 3
    assert capsys.readouterr().err == f"cannot reach the cluster at {host}: Connection refused\n"


def test_the_context_chooses_the_cluster(tmp_path, monkeypatch, capsys):
    servers = {name: f"https://127.0.0.1:{free_port()}" for name in ("one", "two")}
    config = {"current-context": "one", "users": [{"name": "me", "user": {"token": "t"}}]}
    config["clusters"] = [{"name": name, "cluster": {"server": server}} for name, server in servers.items()]
    config["contexts"] = [{"name": name, "context": {"cluster": name, "user": "me"}} for name in servers]
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("K8S_AUTH_KUBECONFIG", str(tmp_path / "config"))
    for arguments, name in (([], "one"), (["--context", "two"], "two")):
        main(["status", *arguments])
        assert servers[name] in capsys.readouterr().err


def test_every_example_in_the_help_parses():
    modules = (importlib.import_module(module) for module, _ in COMMANDS.values())
    for text in (module.EXAMPLES for module in modules if hasattr(module, "EXAMPLES")):
        lines = re.findall(r"\bshellac (.*?)(?: +[#|]| >[ /]|\)|$)", text, re.M)
        assert lines
        for words in map(shlex.split, lines):
            build_parser(words).parse_args(words)


def test_the_reference_names_every_command_and_option(capsys):
    assert [name for name in COMMANDS if f"`{name}" not in REFERENCE] == []
    for name in [*ONLINE, "test"]:
        with pytest.raises(SystemExit):
            main([name, "--help"])
        options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help"}
        assert [option for option in options if option not in REFERENCE] == []


def test_a_shell_completes_options(tmp_path):
    line = "shellac rollback --pa"
    request = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    subprocess.run(
        ["shellac"], env=os.environ | request | {"_ARGCOMPLETE_STDOUT_FILENAME": str(tmp_path / "out")}, check=True
    )
    assert (tmp_path / "out").read_text().strip() == "--pause"


def test_ansible_doc_describes_each_option_as_the_action_takes_it(monkeypatch):
    names = [f"shellac.varnish.{name}" for name in MODULES]
    done = subprocess.run(["ansible-doc", "--json", *names], stdin=subprocess.DEVNULL, capture_output=True, check=True)
    pages = json.loads(done.stdout)
    monkeypatch.setattr(sys, "path", [str(link_collection()), *sys.path])
    shared = importlib.import_module("ansible_collections.shellac.varnish.plugins.plugin_utils._shellac.ansible.action")
    for name, page in zip(MODULES, map(pages.get, names), strict=True):
        action = importlib.import_module(f"ansible_collections.shellac.varnish.plugins.action.{name}").ActionModule
        documented = page["doc"]["options"]
        assert documented.keys() == action.ARGUMENTS.keys() | shared.CONNECTION_ARGUMENTS.keys()
        for key, taken in action.ARGUMENTS.items():
            assert {k: v for k, v in documented[key].items() if k != "description"} == taken, (name, key)
        assert f"shellac.varnish.{name}:" in page["examples"]
        assert page["return"]
