"""Write `.cluster/run`, which runs a command on the node's network whichever provider made the node."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from .host import CHECKOUT, VENV_BIN, link_collection

SCRIPT = """\
#!/bin/sh
# Written by `make up`. Runs a command on the local cluster's network, with its credentials, tools and images.
[ $# -gt 0 ] || {{ echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }}
export PATH={bin}:"$PATH":/usr/sbin
{exports}
[ "$(id -u)" = 0 ] || exec sudo --preserve-env "$0" "$@"
[ "$(readlink /proc/{pid}/ns/net)" = {network} ] || {{ echo "the local cluster is down: run make up" >&2; exit 1; }}
exec nsenter --target={pid} --net unshare --mount \\
  sh -c 'mount --bind "$0" /etc/resolv.conf && exec "$@"' {resolver} "$@"
"""


@dataclass(frozen=True)
class Access:
    node_pid: int
    name_server: str
    kubeconfig: Path
    images: dict[str, str]


def write_run_script(folder: Path, access: Access) -> None:
    resolver = folder / "resolv.conf"
    resolver.write_text(f"nameserver {access.name_server}\nsearch svc.cluster.local cluster.local\noptions ndots:3\n")
    variables = {
        "KUBECONFIG": access.kubeconfig,
        "ANSIBLE_COLLECTIONS_PATH": link_collection(CHECKOUT / ".cache/collections"),
        "SHELLAC_CLUSTER": folder,
        **access.images,
    }
    network = f"/proc/{access.node_pid}/ns/net"
    # Another user's namespace cannot be read without root; the script then has to trust the process number.
    identity = shlex.quote(os.readlink(network)) if os.geteuid() == 0 else f'"$(readlink {network} || echo gone)"'
    draft = folder / "run.new"
    draft.write_text(
        SCRIPT.format(
            bin=shlex.quote(str(VENV_BIN)),
            exports="\n".join(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
            pid=access.node_pid,
            network=identity,
            resolver=shlex.quote(str(resolver)),
        )
    )
    draft.chmod(0o755)
    draft.replace(folder / "run")
