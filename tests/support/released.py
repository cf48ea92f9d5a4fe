"""Earlier releases, taken from git history."""

import functools
import os
import shutil
import subprocess
import sys

from providers.host import CACHE, CHECKOUT, locked

LAST = "15ccb57"
API_VERSION = "vinyl.bluedynamics.eu/v1alpha1"  # the one that they know
BY_FORMAT = {1: "5d8e41c", 2: LAST}  # the releases that brought each stored format


@functools.cache
def released_tree(commit=LAST):
    """Its files, in a folder that is also a collection under `released_collections()`."""
    tree = released_collections(commit) / "ansible_collections/shellac/varnish"
    with locked("released"):
        if not tree.exists():
            draft = tree.with_name("draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            archive = subprocess.run(["git", "-C", CHECKOUT, "archive", commit], stdout=subprocess.PIPE, check=True)
            subprocess.run(["tar", "-xC", draft], input=archive.stdout, check=True)
            draft.rename(tree)
    return tree


def released_collections(commit=LAST):
    return CACHE / f"released-{commit}"


def released_python_path(commit=LAST):
    return os.pathsep.join(str(released_tree(commit) / folder) for folder in ("operator", "plugins/plugin_utils"))


def run_released(script, *arguments, input="", commit=LAST):
    """The output of a Python script that imports the release's packages."""
    environment = os.environ | {"PYTHONPATH": released_python_path(commit)}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, input=input, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def released_image():
    """That of the last release, on the local cluster."""
    command = [sys.executable, "-m", "providers", "add-image", released_tree()]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
