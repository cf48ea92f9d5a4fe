"""Release 0.1.0, taken from git history."""

import functools
import os
import shutil
import subprocess
import sys

from providers.host import CACHE, CHECKOUT, locked

COMMIT = "5d8e41c"


@functools.cache
def released_tree():
    """Its files, in a folder that is also a collection under `released_collections()`."""
    tree = released_collections() / "ansible_collections/shellac/varnish"
    with locked("released"):
        if not tree.exists():
            draft = tree.with_name("draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            archive = subprocess.run(["git", "-C", CHECKOUT, "archive", COMMIT], stdout=subprocess.PIPE, check=True)
            subprocess.run(["tar", "-xC", draft], input=archive.stdout, check=True)
            draft.rename(tree)
    return tree


def released_collections():
    return CACHE / f"released-{COMMIT}"


def released_python_path():
    return os.pathsep.join(str(released_tree() / folder) for folder in ("operator", "plugins/plugin_utils"))


def run_released(script, *arguments, input=""):
    """The output of a Python script that imports the release's packages."""
    environment = os.environ | {"PYTHONPATH": released_python_path()}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, input=input, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


@functools.cache
def released_image():
    """On the local cluster."""
    command = [sys.executable, "-m", "providers", "add-image", released_tree()]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()
