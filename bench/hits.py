"""Hits a second through the generated VCL on one pod, beside bare varnishd with a minimal VCL; and the agent's memory.

wrk asks for one page of 10 KB on 64 connections. The two take turns, and the ratio is the median over the turns.
"""

import statistics

from tests.support.pods import PodCache
from tests.support.sites import PORT, Page

from ._pods import FULL_SIZE, backend, cpu_seconds, empty_pods, resident_mb, stage, start_bare, wrk

TURNS = 30


def main() -> None:
    with stage() as (kube, namespace, site):
        site.pages["/page"] = Page("x" * 10_000)
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}}
        with PodCache(kube, namespace, spec) as cache, empty_pods(cache, 1) as (bare,):
            start_bare(bare, "vcl 4.1;\n" + backend("app", site.servers["site-0"].address, PORT))
            pods = [bare, cache.pods[0]]
            rates: list[list[float]] = [[], []]
            costs: list[list[float]] = [[], []]
            for turn in range(TURNS + 1):
                for index in (0, 1) if turn % 2 else (1, 0):
                    before = cpu_seconds([pods[index]])
                    run = wrk(f"http://{pods[index].address}:8080/page", 64, 1)
                    if turn:  # the first warms up
                        rates[index].append(run.rate)
                        costs[index].append((cpu_seconds([pods[index]]) - before) / run.requests * 1e6)
            assert len(site.fetches("/page")) == 2
            for name, rate, cost in zip(("bare varnishd", "Shellac"), rates, costs, strict=True):
                print(f"{name:14} {statistics.median(rate):8.0f} hits/s  {statistics.median(cost):5.1f} CPU µs a hit")
            ratios = sorted(ours / theirs for theirs, ours in zip(*rates, strict=True))
            print(f"ratio {statistics.median(ratios):.3f}, from {ratios[0]:.2f} to {ratios[-1]:.2f} (target: 0.95)")
            cache.pods[0].api("GET", "/metrics")
            print(
                f"the agent and its supervisor hold {resident_mb(cache.pods[0], 'agent'):.1f} MB (target: at most 70)"
            )
