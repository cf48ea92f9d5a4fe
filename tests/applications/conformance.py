"""The public suite for RFC 9111, from npm."""

import json
import subprocess

from .installed import built, run, with_node

VERSION = "0.4.5"
_LIST_TESTS = """
import suites from './tests/index.mjs'
import surrogates from './tests/surrogate-control.mjs'
console.log(JSON.stringify([...suites, surrogates]))
"""


def environment(**settings):
    return with_node() | {f"npm_package_config_{name}": str(value) for name, value in settings.items()}


def suite_folder():
    def build(folder):
        run("npm", "install", "--ignore-scripts", "--prefix", folder, f"http-cache-tests@{VERSION}", env=environment())

    return built(f"http-cache-tests-{VERSION}", [], build) / "node_modules/http-cache-tests"


def node(*arguments, **settings):
    return json.loads(subprocess.check_output(["node", *arguments], cwd=suite_folder(), env=environment(**settings)))


def kinds():
    """By each test that a proxy can take: whether it is required, and whether it is about Surrogate-Control."""
    return {
        test["id"]: (test.get("kind", "required") == "required", suite["id"] == "surrogate-control")
        for suite in node("--input-type=module", "-e", _LIST_TESTS)
        for test in suite["tests"]
        if not test.get("browser_only")
    }


if __name__ == "__main__":
    suite_folder()
