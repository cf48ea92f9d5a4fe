"""What forwarding costs: purges a second and memory while a target is down, and the time to a second Shellac.

The delay runs from just before a purge is sent to the reply of a question that waits until the target has answered.
"""

import statistics
import time

from tests.support.pods import PodCache
from tests.support.tiers import target, with_targets

from ._pods import FULL_SIZE, resident_mb, stage
from .purges import TURNS, purge

PURGES, TIMED = 1_000_000, 1000


def main() -> None:
    with stage() as (kube, namespace, site):
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}}
        with (
            PodCache(kube, namespace, spec, pods=3, name="plain") as plain,
            PodCache(kube, namespace, spec, pods=3) as cache,
        ):
            cache.update(with_targets(spec, target("region", plain)))
            pod, delays = cache.pods[0], []
            for number in range(TIMED):
                started = time.perf_counter()
                position = pod.api("POST", "/v1/invalidate", {"urls": [f"/timed/{number}"]}).json()["position"]
                while not pod.api("POST", "/v1/forwarded", {"position": position}).json()["targets"][0]["ok"]:
                    pass
                delays.append(1000 * (time.perf_counter() - started))
            median, p99 = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
            print(f"to a second Shellac: median {median:.0f} ms, p99 {p99:.0f} ms (target: 100)")

            cache.update(with_targets(spec, {"name": "down", "webhook": {"url": "http://127.0.0.1:1/"}}))
            turns = [(purge(plain.pods[0], 64), purge(pod, 64)) for _ in range(TURNS)]
            ratio = statistics.median(down.rate / none.rate for none, down in turns)
            print(f"purges with a target that is down: {ratio:.2f} of their rate (target: 0.9)")
            sent, most = 0, 0.0
            while sent < PURGES:
                sent += purge(pod, 64).requests
                most = max(most, *(resident_mb(each, "agent") for each in cache.pods))
            print(f"the largest agent through {sent} of them: {most:.1f} MB (target: 75)")
