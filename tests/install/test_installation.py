"""Each way of installing Shellac gives something that runs the demo, with the checkout out of reach.

A git URL installs the last commit; the tarball and the wheel are built from the working tree.
"""

import json
import os
import secrets
import subprocess
import tarfile
import tomllib

import pytest
import yaml
from providers.host import CHECKOUT, CLUSTER, VENV_BIN

from tests.support.guides import Guide

VERSION = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
GIT_URL = f"git+file://{CHECKOUT}"
QUICKER_PIP = {"pip install": "uv pip install --system-certs"}  # the README's is the real one
pytestmark = pytest.mark.timeout(900)


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    run(CHECKOUT / ".ci/release", VERSION, folder, env={**os.environ, "IMAGE": "localhost/shellac"})
    return folder


class Machine:
    """A fresh virtual environment and an empty collections folder."""

    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        self.settings = {"ANSIBLE_COLLECTIONS_PATH": str(folder / "collections"), "ANSIBLE_HOME": str(folder)}
        self.settings["PATH"] = f"{self.bin}:{os.environ['PATH']}"
        folder.mkdir(exist_ok=True)
        run("uv", "venv", "--python", VENV_BIN / "python", folder / "venv")

    def pip_install(self, *arguments):
        run("uv", "pip", "install", "--system-certs", "--python", self.bin / "python", *arguments, cwd=self.folder)

    def run(self, program, *arguments):
        return run(self.bin / program, *arguments, cwd=self.folder, env={**os.environ, **self.settings})

    def run_demo(self):
        (found,) = json.loads(self.run("ansible-galaxy", "collection", "list", "shellac.varnish", "--format=json"))
        assert found.startswith(str(self.folder))
        namespace = f"install-{secrets.token_hex(4)}"
        settings = [f"{name}={value}" for name, value in self.settings.items()]
        try:
            output = run(CLUSTER / "run", "env", *settings, CHECKOUT / "examples/demo/run.sh", namespace)
        finally:
            run(CLUSTER / "run", "kubectl", "delete", "namespace", namespace, "--wait=false", "--ignore-not-found")
        assert output.rstrip().endswith("HIT   Second edition")


def test_the_collection_from_its_tarball(release, tmp_path):
    machine = Machine(tmp_path)
    machine.pip_install("ansible-core")
    machine.run("ansible-galaxy", "collection", "install", release / f"shellac-varnish-{VERSION}.tar.gz")
    machine.pip_install("-r", "collections/ansible_collections/shellac/varnish/requirements.txt")
    machine.run_demo()


def test_the_package_from_its_wheel(release, tmp_path):
    machine = Machine(tmp_path)
    machine.pip_install(release / f"shellac-{VERSION}-py3-none-any.whl")
    assert VERSION in machine.run("shellac", "--version")
    assert "kind: StatefulSet" in machine.run("shellac", "render", CHECKOUT / "examples/demo/cache.yaml")
    machine.run_demo()


def test_both_ways_of_the_guide(tmp_path):
    package, collection = Machine(tmp_path / "package"), Machine(tmp_path / "collection")
    stand_ins = {"git+URL": GIT_URL, "~/shellac": package.bin.parent, "~/.ansible": collection.folder}
    with Guide("docs/how-to/install.md", tmp_path, stand_ins=stand_ins | QUICKER_PIP) as guide:
        guide.leave_out("docker build")
        guide.run("python3 -m venv")
        package.run_demo()
        collection.pip_install("ansible-core")
        guide.env |= collection.settings | {"VIRTUAL_ENV": str(collection.bin.parent)}
        guide.run("ansible-galaxy")
        collection.run_demo()
        guide.leave_out("shellac.varnish.deploy")  # as in the demo


def test_the_readme_installs_from_a_clone(tmp_path):
    readme = Guide("README.md", stand_ins={"~/shellac": tmp_path, "docker ": ": docker "})
    readme.run("pip install")
    assert VERSION in run(tmp_path / "bin/shellac", "--version", cwd=tmp_path)


def test_the_released_chart_runs_the_image_of_its_version(release):
    objects = yaml.safe_load_all(run("helm", "template", "shellac", release / f"shellac-{VERSION}.tgz"))
    (deployment,) = (each for each in objects if each and each["kind"] == "Deployment")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == f"localhost/shellac:{VERSION}"


def test_the_collection_ships_no_credentials_or_caches(release):
    with tarfile.open(release / f"shellac-varnish-{VERSION}.tar.gz") as tarball:
        assert [name for name in tarball.getnames() if name.startswith(".") or "__pycache__" in name] == []


def test_a_release_refuses_a_version_that_the_files_do_not_carry(tmp_path):
    done = subprocess.run([CHECKOUT / ".ci/release", "99.0.0", tmp_path], capture_output=True, text=True)
    assert (done.returncode, list(tmp_path.iterdir())) == (1, [])
    assert f"pyproject.toml: version is '{VERSION}', not 99.0.0" in done.stderr
