"""The hit ratio of slow pages with many tags, while other tags and URL patterns are invalidated.

Three sharded pods serve 20 pages that take 1 s and carry 120 tags each. Each second, 1,000 other tags are purged in 10
requests, and 2 patterns are banned. The ratio is the share of requests, from a cold start, that reach no origin.
"""

import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.pods import PodCache
from tests.support.sites import Page, Seen

from ._pods import FULL_SIZE, stage

SECONDS, PAGES, CLIENTS = 20, 20, 20


def slow_page(seen: Seen) -> Page:
    ready = threading.Event()
    threading.Timer(1, ready.set).start()
    return Page(seen.path, {"xkey": " ".join(f"product:{seen.path}:{n}" for n in range(120))}, hold=ready)


def main() -> None:
    with stage() as (kube, namespace, site):
        site.pages["*"] = slow_page
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}}
        with PodCache(kube, namespace, spec, pods=3) as cache, ThreadPoolExecutor(CLIENTS + 1) as pool:
            start = time.monotonic()

            def invalidate() -> None:
                for tick in range(SECONDS * 10):
                    time.sleep(max(0, start + tick / 10 - time.monotonic()))
                    keys = [f"other:{tick}:{number}" for number in range(100)]
                    assert cache.invalidate("POST", "/purge/xkey", body={"keys": keys}).status == 200
                    if tick % 5 == 0:
                        ban = {"expression": f"req.url ~ ^/other/{tick}/"}
                        assert cache.invalidate("POST", "/ban", body=ban).status == 200

            def visit(seed: int) -> list[float]:
                draw, times = random.Random(seed), []
                while (began := time.monotonic()) < start + SECONDS:
                    assert draw.choice(cache.pods).get(f"/page/{draw.randrange(PAGES)}").status == 200
                    times.append(time.monotonic() - began)
                    time.sleep(0.1)
                return times

            storm = pool.submit(invalidate)
            times = [each for visits in pool.map(visit, range(CLIENTS)) for each in visits]
            storm.result()
            print(f"{len(times)} requests, {len(site.requests)} fetches for {PAGES} pages")
            print(f"hit ratio {1 - len(site.requests) / len(times):.3f} (target: 0.98)")
            print(f"median {statistics.median(times) * 1000:.1f} ms, worst {max(times):.2f} s")
