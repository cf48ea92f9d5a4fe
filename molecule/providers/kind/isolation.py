"""What keeps the cluster off the host: its own cgroups, and a view of the kernel that it cannot change."""

import contextlib
import ctypes
import os
from dataclasses import dataclass
from pathlib import Path

from ..host import run

CGROUPS = Path("/sys/fs/cgroup")
CLONE_NEWCGROUP = 0x02000000
FREEZE = Path(__file__).with_name("freeze.sh")
LEAF = "system"
# The kernel moves these by itself, or reading them is an action.
NOT_SETTINGS = {"ns_last_pid", "perf_event_max_sample_rate", "tainted", "stat_refresh", "hung_task_warnings"}
PRIVATE_FOLDERS = ("/run", "/dev/shm", "/var/cache", "/var/lib", "/var/log", "/var/tmp")


@dataclass(frozen=True)
class Hierarchy:
    path: Path
    filesystem: str
    options: str


def hierarchies() -> list[Hierarchy]:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    found = {
        path: Hierarchy(Path(path), filesystem, options)
        for _, path, filesystem, options, *_ in mounts
        if filesystem in ("cgroup", "cgroup2") and Path(path).is_relative_to(CGROUPS)
    }
    return list(found.values())


def kernel_settings() -> dict[str, str]:
    settings = {}
    for folder, _, names in os.walk("/proc/sys"):
        for path in (Path(folder, name) for name in names if name not in NOT_SETTINGS):
            with contextlib.suppress(OSError, UnicodeError):
                if path.stat().st_mode & 0o600 == 0o600:
                    settings[str(path)] = path.read_text().strip()
    return settings


def changed_settings(before: dict[str, str]) -> list[str]:
    now = kernel_settings()
    return [f"{name} was {old} and is {now[name]}" for name, old in before.items() if now.get(name, old) != old]


def networks_of(name: str) -> set[str]:
    """The network namespaces of the processes in a cgroup."""
    members = {int(pid) for group in cgroups_of(name) for pid in _members(group)}
    return {network for pid, network in _networks().items() if pid in members}


def processes_in(networks: set[str]) -> list[int]:
    return [pid for pid, network in _networks().items() if network in networks]


def _members(group: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return (group / "cgroup.procs").read_text().split()
    return []


def _networks() -> dict[int, str]:
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found[int(process.name)] = os.readlink(process / "ns/net")
    return found


def remove_cgroups(name: str) -> bool:
    for group in cgroups_of(name):
        with contextlib.suppress(OSError):  # It is busy until its last process is gone.
            group.rmdir()
    return not cgroups_of(name)


def cgroups_of(name: str) -> list[Path]:
    """Deepest first, the order in which they can be removed."""
    return [Path(folder) for root in hierarchies() for folder, _, _ in os.walk(root.path / name, topdown=False)]


def lend_controllers() -> list[str]:
    """With cgroup v2, systemd hands down only the controllers that its units need. Returns those that were added."""
    if not (handed_down := CGROUPS / "cgroup.subtree_control").exists():
        return []
    added = sorted({*(CGROUPS / "cgroup.controllers").read_text().split()} - {*handed_down.read_text().split()})
    for controller in added:
        handed_down.write_text(f"+{controller}")
    return added


def take_back(controllers: list[str]) -> None:
    for controller in controllers:
        with contextlib.suppress(OSError):  # Another group has come to use it.
            (CGROUPS / "cgroup.subtree_control").write_text(f"-{controller}")


def confine(name: str) -> None:
    """Called by the cluster's first process, in its new namespaces, before it starts anything."""
    roots = hierarchies()
    for root in roots:
        _join(root.path / name)
        _limit(root.path / name)
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWCGROUP):
        raise OSError(ctypes.get_errno(), "cannot create a cgroup namespace")
    for folder in PRIVATE_FOLDERS:
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    _mount_own_sys(roots)
    run(FREEZE, "true")
    for root in roots:
        _join(root.path / LEAF)
        if root.filesystem == "cgroup2":
            controllers = (root.path / "cgroup.controllers").read_text().split()
            (root.path / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in controllers))
    # Shared among the cluster's processes only: the namespace was made private first.
    run("mount", "--make-rshared", "/")


def _join(group: Path) -> None:
    group.mkdir(exist_ok=True)
    for inherited in ("cpuset.cpus", "cpuset.mems"):
        if (group / inherited).exists() and (group.parent / inherited).exists():
            (group / inherited).write_text((group.parent / inherited).read_text())
    (group / "cgroup.procs").write_text("0")


def _limit(group: Path) -> None:
    """The cluster cannot take all of the memory, and gets the CPU share of several processes on a busy machine."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 2 // 3
    limits = {"memory.limit_in_bytes": memory, "memory.max": memory, "cpu.shares": 4096, "cpu.weight": 400}
    for file, value in limits.items():
        if (group / file).exists():
            (group / file).write_text(str(value))


def _mount_own_sys(roots: list[Hierarchy]) -> None:
    aliases = {link: link.readlink() for link in CGROUPS.iterdir() if link.is_symlink()}
    run("mount", "-t", "sysfs", "-o", "ro", "sysfs", "/sys")
    if all(root.path != CGROUPS for root in roots):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", CGROUPS)
    for root in roots:
        root.path.mkdir(exist_ok=True)
        run("mount", "-t", root.filesystem, "-o", root.options, root.filesystem, root.path)
    for link, target in aliases.items():
        link.symlink_to(target)
