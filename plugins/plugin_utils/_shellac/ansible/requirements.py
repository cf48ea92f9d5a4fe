"""A missing Python package is one line, not a traceback from deep inside an import."""

import importlib.util
import sys

from ansible.errors import AnsibleError

_PACKAGES = {"kubernetes": "kubernetes", "urllib3": "urllib3", "websocket": "websocket-client"}


def require_cluster_packages() -> None:
    if missing := [package for module, package in _PACKAGES.items() if not importlib.util.find_spec(module)]:
        raise AnsibleError(
            f"Shellac needs the Python package {missing[0]} on the controller: {sys.executable} -m pip install "
            + " ".join(missing)
        )
