"""Tasks for hosts other than the controller.

kubernetes.core runs on the task's host, with that host's kubeconfig. Shellac always runs on the controller. So a task
goes ahead only where the two cannot mean different clusters, as with a purge in a play for web servers.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ADVICE = (
    "Shellac works from the controller. To use the controller's kubeconfig, add `delegate_to: localhost`. To use the "
    "host's, slurp it and pass it as a mapping in `kubeconfig`, or run the playbook there"
)
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_ITS_OWN = '"${K8S_AUTH_KUBECONFIG:-${KUBECONFIG:-$HOME/.kube/config}}"'


def is_controller(transport: str, name: str, variables: Mapping[str, Any]) -> bool:
    """`-i localhost,` means the controller too. With a port, such a name is a tunnel to somewhere else."""
    if transport.rpartition(".")[2] == "local":
        return True
    address = variables.get("ansible_host") or name
    return address in _LOOPBACK_NAMES and str(variables.get("ansible_port") or 22) == "22"


def digest_command(named: str | None) -> str:
    """Prints a digest of the kubeconfig that a module on the host would read. No credential leaves the host."""
    files = ":".join(map(_shell_word, named.split(os.pathsep))) if named else _ITS_OWN
    return f"files={files}; IFS=:; cat -- $files 2>/dev/null | {{ sha256sum || shasum -a 256; }}"


def _shell_word(path: str) -> str:
    return '"$HOME"' + shlex.quote(path[1:]) if path.startswith("~/") else shlex.quote(path)


def has_another_kubeconfig(output: str, own_files: Sequence[str]) -> bool:
    """`output` is that of `digest_command`."""
    own = b"".join(Path(file).read_bytes() for file in own_files if os.path.isfile(file))
    harmless = {hashlib.sha256(content).hexdigest() for content in (b"", own)}
    return bool(set(re.findall(r"\b[0-9a-f]{64}\b", output)) - harmless)
