"""How close a cache that is sized from its memory limit comes to it, when overfilled while its VCL reloads."""

import threading
from pathlib import Path

from tests.support.cluster import Cache, Origin, container_pid, local_cluster
from tests.support.overfill import MIXED, TAGGED, overfill

NEEDS_CLUSTER = True
CASES = [(256, "12 to 300 KB", MIXED), (256, "4 to 8 KB", [4_000, 6_000, 8_000]), (512, "12 to 300 KB", MIXED)]
CASES += [(256, "12 KB with 800 tags", [TAGGED]), (256, "1 KB", [1_000, 1_001, 1_002])]


def unreclaimable(statistics: Path) -> int:
    """Without the page cache, which the kernel gives back before it kills."""
    values = dict(line.split() for line in statistics.read_text().splitlines())
    return sum(int(values.get(key, 0)) for key in ("anon", "rss", "shmem", "kernel"))


def measure(cache: Cache, origin: Origin, limit: int, sizes: list[int]) -> str:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        cache.wait_for_pods(1)
        groups = Path(f"/proc/{container_pid(cache.pods()[0], 'varnish')}/root/sys/fs/cgroup")
        (statistics,) = [*groups.glob("memory.stat"), *groups.glob("memory/memory.stat")]
        while not done.wait(0.01):
            peak = max(peak, unreclaimable(statistics))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        counters = overfill(cache, origin, limit << 20, sizes)
    finally:
        done.set()
        watcher.join()
    return f"storage {counters['SMA.main.g_bytes'] >> 20} MiB, peak {peak >> 20} MiB, {peak / (limit << 20):.0%}"


def main() -> None:
    kube = local_cluster()
    for limit, name, sizes in CASES:
        with kube.fresh_namespace() as namespace:
            result = measure(Cache(kube, namespace, "full"), Origin(kube, namespace), limit, sizes)
        print(f"limit {limit} MiB, objects of {name}: {result}", flush=True)
