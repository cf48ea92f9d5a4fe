"""Install the programs that Debian lacks from conda-forge, and link them into the virtual environment.

Each group has a folder of its own in the cache, named after its requirements, so a changed version installs afresh
and `make demo` does not pay for what only the tests need.
"""

import asyncio
import hashlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .host import CACHE, VENV_BIN, SetupError, locked, say


@dataclass(frozen=True)
class Group:
    packages: tuple[str, ...]
    programs: tuple[str, ...]

    @property
    def prefix(self) -> Path:
        return CACHE / "programs" / hashlib.sha256(" ".join(self.packages).encode()).hexdigest()[:12]


GROUPS = {
    "cluster": Group(
        ("kubernetes-server 1.34.*", "kubernetes-node 1.34.*", "kubernetes-client 1.34.*", "coredns"),
        ("kube-apiserver", "kubectl"),
    ),
    "helm": Group(("kubernetes-helm 3.*",), ("helm",)),
    "checks": Group(("prometheus", "actionlint"), ("prometheus", "actionlint")),
    "go": Group(("go-nocgo",), ("go",)),
    "node": Group(("nodejs 22.*",), ()),
    "python313": Group(("python 3.13.*",), ()),
    "traefik": Group(("traefik 3.*",), ("traefik",)),
    "kind": Group(("kubernetes-kind ==0.30.0",), ("kind",)),
}


def install(name: str) -> None:
    group = GROUPS[name]
    complete = group.prefix / "complete"
    with locked(f"programs-{name}"):
        if not complete.exists():
            say(f"Installing from conda-forge into {group.prefix}: {', '.join(group.packages)}")
            # rattler's threads can crash an interpreter that shuts down, and a forked worker ends without doing so.
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
                worker.submit(_download, group).result()
            complete.touch()
        for program in group.programs:
            link, target = VENV_BIN / program, group.prefix / "bin" / program
            if not target.exists():
                raise SetupError(f"{program} is in none of conda-forge's {', '.join(group.packages)}")
            if link.resolve() != target.resolve():
                link.unlink(missing_ok=True)
                link.symlink_to(target)


def _download(group: Group) -> None:
    import rattler

    async def solve_and_install() -> None:
        records = await rattler.solve(["conda-forge"], group.packages, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, group.prefix, cache_dir=CACHE / "conda", show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise SetupError(f"cannot install {', '.join(group.packages)} from conda-forge: {error}") from None
