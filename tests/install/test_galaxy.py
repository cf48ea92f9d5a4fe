"""Galaxy's importer, the documentation's linter and the builder of AWX's images accept the released collection."""

import json
import os
import re
import subprocess
import tarfile
import tomllib
import zipfile

import pytest
from providers.host import CHECKOUT

from tests.support.environments import galaxy_tools

VERSION = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
# The owner chooses the real ones.
STAND_INS = {"LICENSE": "MIT", "REPOSITORY": "https://example.com/shellac"}
pytestmark = pytest.mark.timeout(900)


def run(*command, folder, **variables):
    env = os.environ | {"ANSIBLE_COLLECTIONS_PATH": str(folder / "none"), "ANSIBLE_HOME": str(folder / "home")}
    env |= {"PATH": f"{galaxy_tools()}:{os.environ['PATH']}", "PYTHONWARNINGS": "ignore"} | variables
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=folder, env=env, text=True, **streams)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("galaxy")
    run(CHECKOUT / ".ci/release", VERSION, folder, folder=folder, **STAND_INS)
    with tarfile.open(folder / f"shellac-varnish-{VERSION}.tar.gz") as tarball:
        tarball.extractall(folder / "ansible_collections/shellac/varnish")
    return folder


def test_galaxy_imports_it_with_no_warning(release):
    output = run("python", "-m", "galaxy_importer.main", f"shellac-varnish-{VERSION}.tar.gz", folder=release)
    assert "ansible-lint run complete" in output and not re.search("WARNING|ERROR", output), output
    result = json.loads((release / "importer_result.json").read_text())
    assert (result["metadata"]["license"], result["metadata"]["repository"]) == (["MIT"], STAND_INS["REPOSITORY"])
    found = {(each["content_type"], each["name"]) for each in result["contents"]}
    assert found >= {("module", "cache"), ("filter", "vcl"), ("inventory", "caches"), ("role", "deploy")}


def test_antsibull_docs_finds_nothing_wrong(release):
    options = "--plugin-docs", "--validate-collection-refs=self", "--disallow-unknown-collection-refs"
    assert (
        run("antsibull-docs", "lint-collection-docs", *options, "ansible_collections/shellac/varnish", folder=release)
        == ""
    )


def test_an_execution_environment_gets_the_python_requirements(release):
    assert "kubernetes>=" in run("ansible-builder", "introspect", release, folder=release)


def test_the_wheel_has_the_licence_and_shows_the_collections_version(release, tmp_path):
    with zipfile.ZipFile(release / f"shellac-{VERSION}-py3-none-any.whl") as wheel:
        wheel.extractall(tmp_path)
    metadata = (tmp_path / f"shellac-{VERSION}.dist-info/METADATA").read_text()
    assert all(value in metadata for value in ("License-Expression: MIT", STAND_INS["REPOSITORY"]))
    command = "ansible-galaxy", "collection", "list", "shellac.varnish"
    assert re.search(rf"shellac\.varnish +{VERSION}", run(*command, folder=tmp_path, PYTHONPATH=str(tmp_path)))


def test_a_release_refuses_a_licence_that_is_no_identifier(tmp_path):
    command, env = [CHECKOUT / ".ci/release", VERSION, tmp_path], os.environ | {"LICENSE": "see the file"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "LICENSE must be an SPDX identifier" in done.stderr
