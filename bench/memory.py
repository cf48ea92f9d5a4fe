"""How close a cache that is sized from its memory limit comes to it, when overfilled while its VCL reloads."""

import contextlib
import http.client
import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tests.support.cluster import Cache, Origin, container_pid, local_cluster
from tests.support.overfill import MIXED, TAGGED, WITH_GLIBC, overfill
from tests.support.wire import exchange

NEEDS_CLUSTER = True
CRAWLED, POPULAR = [550, 551, 552], (100, 900)
ALLOCATORS: dict[str, dict[str, Any]] = {"jemalloc": {}, "glibc": WITH_GLIBC}
CASES = [(256, "12 to 300 KB", MIXED), (256, "4 to 8 KB", [4_000, 6_000, 8_000]), (512, "12 to 300 KB", MIXED)]
CASES += [(256, "12 KB with 800 tags", [TAGGED]), (256, "550 bytes", CRAWLED)]


def unreclaimable(statistics: Path) -> int:
    """Without the page cache, which the kernel gives back before it kills."""
    values = dict(line.split() for line in statistics.read_text().splitlines())
    return sum(int(values.get(key, 0)) for key in ("anon", "rss", "shmem", "kernel"))


def visit(cache: Cache, origin: Origin, done: threading.Event) -> dict[int, Counter[bool]]:
    """Asks for the pages of each group in turn, and for each group equally often. Counts from the second round on."""
    origin.set_page("/popular", "x" * 20_000)
    cache.wait_for_pods(1)
    groups = {size: Counter[bool]() for size in POPULAR}
    with contextlib.closing(http.client.HTTPConnection(cache.addresses()[0], 8080, timeout=60)) as connection:
        for size in POPULAR:
            for number in range(size):
                exchange(connection, "GET", f"/popular?{size}-{number}")
        while not done.wait(0.002):
            for size, hits in groups.items():
                hits[exchange(connection, "GET", f"/popular?{size}-{hits.total() % size}").hit] += 1
    return groups


def measure(cache: Cache, origin: Origin, limit: int, sizes: list[int], fields: dict[str, Any]) -> str:
    peak, done = 0, threading.Event()

    def watch() -> None:
        nonlocal peak
        cache.wait_for_pods(1)
        groups = Path(f"/proc/{container_pid(cache.pods()[0], 'varnish')}/root/sys/fs/cgroup")
        (statistics,) = [*groups.glob("memory.stat"), *groups.glob("memory/memory.stat")]
        while not done.wait(0.01):
            peak = max(peak, unreclaimable(statistics))

    with ThreadPoolExecutor() as pool:
        watcher = pool.submit(watch)
        visitors = pool.submit(visit, cache, origin, done) if sizes is CRAWLED else None
        try:
            counters = overfill(cache, origin, limit << 20, sizes, **fields)
        finally:
            done.set()
    watcher.result()
    result = f"storage {counters['SMA.main.g_bytes'] >> 20} MiB, peak {peak >> 20} MiB, {peak / (limit << 20):.0%}"
    if visitors:
        result += f"; {counters['MAIN.cache_miss']} misses"
        for size, hits in visitors.result().items():
            result += f"; {size} popular pages hit {hits[True]} of {hits.total()} times"
    return result


def main() -> None:
    kube = local_cluster()
    for (limit, name, sizes), allocator in itertools.product(CASES, ALLOCATORS):
        with kube.fresh_namespace() as namespace:
            result = measure(
                Cache(kube, namespace, "full"), Origin(kube, namespace), limit, sizes, ALLOCATORS[allocator]
            )
        print(f"{allocator}, limit {limit} MiB, objects of {name}: {result}", flush=True)
