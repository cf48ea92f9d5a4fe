"""`make bench`: run each benchmark in this folder in a process of its own, or only those named.

A benchmark is a module whose `main()` prints its figures. With `NEEDS_CLUSTER = True` it runs on the local cluster.
"""

import importlib
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

from providers import local_varnish
from providers.host import CHECKOUT, CLUSTER


def main(names: list[str]) -> None:
    known = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"error: no benchmark named {', '.join(unknown)}; there are: {', '.join(known)}")
    local_varnish.put_on_path()
    versions = f"Python {platform.python_version()}, Varnish {local_varnish.chosen_version()}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, {versions}", flush=True)
    on_cluster = {
        name: getattr(importlib.import_module(f"bench.{name}"), "NEEDS_CLUSTER", False) for name in names or known
    }
    # Those that need no cluster go first, so that one started here does not disturb them.
    failed = [name for name in sorted(on_cluster, key=on_cluster.__getitem__) if not _run(name, on_cluster[name])]
    if failed:
        sys.exit(f"error: these benchmarks failed: {', '.join(failed)}")


def _run(name: str, on_cluster: bool) -> bool:
    command = [sys.executable, "-c", f"from bench.{name} import main; main()"]
    if on_cluster:
        subprocess.run([sys.executable, "-m", "providers", "up"], check=False)
        command.insert(0, str(CLUSTER / "run"))
    print(f"\n== {name} (load average {os.getloadavg()[0]:.1f})", flush=True)
    started = time.monotonic()
    returncode = subprocess.run(command, cwd=CHECKOUT, check=False).returncode
    print(f"== {name} took {time.monotonic() - started:.0f} s", flush=True)
    return returncode == 0


main(sys.argv[1:])
