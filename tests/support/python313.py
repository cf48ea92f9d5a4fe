"""Python 3.13 with Shellac's dependencies. It is the image's version, and stricter about certificates than 3.11."""

import functools
import os
import subprocess

from providers import programs
from providers.host import CHECKOUT

from .environments import environment

PYTHONPATH = os.pathsep.join(str(CHECKOUT / folder) for folder in ("operator", "plugins/plugin_utils"))


@functools.cache
def python313():
    """The interpreter of a virtual environment. `PYTHONPATH` gives it the checkout's packages."""
    programs.install("python313")
    base, versions = programs.GROUPS["python313"].prefix / "bin/python3.13", CHECKOUT / ".ci/versions.txt"
    wanted = "--constraint", versions, "--requirements", CHECKOUT / "pyproject.toml"
    return environment("python313", base, versions, *wanted) / "python"


def run_python313(script, *arguments, env=None):
    """The output of a script."""
    variables = os.environ | {"PYTHONPATH": PYTHONPATH} | (env or {})
    command = [python313(), "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True).stdout


if __name__ == "__main__":
    python313()
