"""Python 3.13 with Shellac's dependencies. It is the image's version, and stricter about certificates than 3.11."""

import functools
import hashlib
import os
import subprocess

from providers import programs
from providers.host import CACHE, CHECKOUT, VENV_BIN, locked

PYTHONPATH = os.pathsep.join(str(CHECKOUT / folder) for folder in ("operator", "plugins/plugin_utils"))


@functools.cache
def python313():
    """The interpreter of a virtual environment. `PYTHONPATH` gives it the checkout's packages."""
    versions = CHECKOUT / ".ci/versions.txt"
    venv = CACHE / f"python313-{hashlib.sha256(versions.read_bytes()).hexdigest()[:12]}"
    with locked("python313"):
        if not (venv / "complete").exists():
            programs.install("python313")
            base, uv = programs.GROUPS["python313"].prefix / "bin/python3.13", VENV_BIN / "uv"
            subprocess.run([uv, "venv", "--quiet", "--clear", "--python", base, venv], check=True)
            wanted = ["--constraint", versions, "--requirements", CHECKOUT / "pyproject.toml"]
            subprocess.run([uv, "pip", "install", "--quiet", "--system-certs", "--python", venv, *wanted], check=True)
            (venv / "complete").touch()
    return venv / "bin/python"


def run_python313(script, *arguments, env=None):
    """The output of a script."""
    environment = os.environ | {"PYTHONPATH": PYTHONPATH} | (env or {})
    command = [python313(), "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    python313()
