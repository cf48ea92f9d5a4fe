"""Hits a second with one request in a hundred traced, beside a pod with no tracer, and the tracer's memory."""

import contextlib

from tests.support.collector import Collector
from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.sites import Page

from ._pods import resident_mb, stage, wrk
from .hits import PAGE, SPEC, TURNS, print_ratios, script


def main() -> None:
    with stage() as (kube, namespace, site), contextlib.ExitStack() as stack:
        site.pages["*"], spec = Page(*PAGE), SPEC | {"backends": [site.backend()]}
        collector = stack.enter_context(Collector(new_address("site")))
        collector.keeps = False
        tracing = {"enabled": True, "otlp": collector.otlp}
        plain = stack.enter_context(PodCache(kube, namespace, spec, name="plain"))
        traced = stack.enter_context(PodCache(kube, namespace, spec | {"tracing": tracing | {"sampleRatio": 0.01}}))
        urls = [f"http://{cache.pods[0].address}:8080/news" for cache in (plain, traced)]
        rates: list[list[float]] = [[], []]
        for turn in range(TURNS):
            for index in (0, 1) if turn % 2 else (1, 0):
                rates[index].append(wrk(urls[index], 64, 1, script("hits")).rate)
        print_ratios("one in a hundred", rates, 0.9)
        traced.update(spec | {"tracing": tracing})
        for state in ("awake", "silent"):
            rate = wrk(urls[1], 64, 15, script("hits")).rate
            held = resident_mb(traced.pods[0], "tracer")
            print(
                f"all traced, collector {state}: {rate:.0f} hits/s, the tracer holds {held:.0f} MB (target: under 100)"
            )
            collector.is_awake.clear()
