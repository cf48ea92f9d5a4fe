"""Virtual environments in the cache, for tests that need other packages than those of .venv."""

import functools
import hashlib
import subprocess
import sys

from providers.host import CACHE, CHECKOUT, VENV_BIN, locked


def environment(name, python, versions, *arguments):
    """Its `bin` folder. It is made again when the file `versions` changes."""
    venv, uv = CACHE / f"{name}-{hashlib.sha256(versions.read_bytes()).hexdigest()[:12]}", VENV_BIN / "uv"
    with locked(name):
        if not (venv / "complete").exists():
            subprocess.run([uv, "venv", "--quiet", "--clear", "--python", python, venv], check=True)
            subprocess.run(
                [uv, "pip", "install", "--quiet", "--system-certs", "--python", venv, *arguments], check=True
            )
            (venv / "complete").touch()
    return venv / "bin"


@functools.cache
def galaxy_tools():
    versions = CHECKOUT / ".ci/galaxy-tools.txt"
    return environment("galaxy-tools", sys.executable, versions, "--requirements", versions)


def kubernetes_core():
    """The folder of that collection."""
    (folder,) = galaxy_tools().parent.glob("lib/*/site-packages/ansible_collections/kubernetes/core")
    return folder


if __name__ == "__main__":
    galaxy_tools()
