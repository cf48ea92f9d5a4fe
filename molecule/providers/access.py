"""Write `.cluster/run`, which runs a command on the first node's network."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from .host import VENV_BIN, link_collection

SCRIPT = """\
#!/bin/sh
# Written by `make up`. Runs a command on the local cluster's network, with its credentials, tools and images.
[ $# -gt 0 ] || {{ echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }}
export PATH={bin}:"$PATH":/usr/sbin
{exports}
[ "$(id -u)" = 0 ] || exec sudo --preserve-env "$0" "$@"
if ! SHELLAC_NETWORK=$(readlink /proc/{pid}/ns/net) || [ "$(cut -d' ' -f22 /proc/{pid}/stat)" != {started} ]; then
  echo "the local cluster is down: run make up" >&2; exit 1
fi
export SHELLAC_NETWORK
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
        "ANSIBLE_COLLECTIONS_PATH": link_collection(),
        "SHELLAC_CLUSTER": folder,
        **access.images,
    }
    # A process number can be reused; together with its start time it cannot.
    started = Path(f"/proc/{access.node_pid}/stat").read_text().split()[21]
    draft = folder / "run.new"
    draft.write_text(
        SCRIPT.format(
            bin=shlex.quote(str(VENV_BIN)),
            exports="\n".join(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
            pid=access.node_pid,
            started=started,
            resolver=shlex.quote(str(resolver)),
        )
    )
    draft.chmod(0o755)
    draft.replace(folder / "run")
