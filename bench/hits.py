"""Hits, passes and misses a second through the generated VCL, beside a minimal VCL on the same varnishd.

One pod has the drupal preset, and wrk sends a browser's headers and cookies on 64 connections. Pages have 10 KB. The
origin is a third varnishd that has them cached. The two take turns, and a ratio is the median over the turns.
"""

import contextlib
import itertools
import os
import statistics
from concurrent.futures import ThreadPoolExecutor

from _shellac.objects import varnishd_args

from tests.support.pods import Pod, PodCache
from tests.support.sites import PORT, Page, Site, endpoint_slice
from tests.support.waiting import wait_until

from ._pods import FULL_SIZE, backend, cpu_seconds, empty_pods, resident_mb, stage, wrk

TURNS = int(os.environ.get("SHELLAC_TURNS", "20"))
TARGETS = {"hits": 0.91, "passes": 0.91, "misses": 0.78}
SPEC = FULL_SIZE | {"preset": "drupal", "cluster": {"enabled": True}}
PAGE = "x" * 10_000, {"Cache-Control": "public, max-age=3600", "Cache-Tags": "node:1 node_list"}
BROWSER = {
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language": "en-GB,en;q=0.7,de;q=0.3",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Referer": "https://www.example.com/news",
    "Sec-Fetch-Dest": "document",
    "Sec-Fetch-Mode": "navigate",
    "Sec-Fetch-Site": "same-origin",
    "X-Forwarded-For": "203.0.113.7",
    "X-Forwarded-Proto": "https",
    "Cookie": "_ga=GA1.2.1234567890.1700000000; _gid=GA1.2.987654321.1700000000; cookie-agreed=2",
}
SESSION = "; SESS86a9106ae65537651a8e456835b316ab=0123456789abcdef0123456789abcdef"
MINIMAL = """
sub vcl_recv {
    if (req.http.Cookie ~ "SESS") { return (pass); }
    unset req.http.Cookie;
}
"""
ORIGIN = 'sub vcl_recv { set req.url = "/page"; return (hash); }\nsub vcl_deliver { unset resp.http.Age; }'
numbers = itertools.count()


def script(kind: str) -> str:
    headers = BROWSER | ({"Cookie": BROWSER["Cookie"] + SESSION} if kind == "passes" else {})
    text = "".join(f'wrk.headers["{name}"] = "{value}"\n' for name, value in headers.items())
    if kind == "misses":
        text += f'n = 0\nrequest = function() n = n + 1; return wrk.format(nil, "/news/{next(numbers)}/" .. n) end\n'
    return text


def compare(kind: str, pods: list[Pod]) -> None:
    rates: list[list[float]] = [[], []]
    costs: list[list[float]] = [[], []]
    for turn in range(TURNS + 1):
        for index in (0, 1) if turn % 2 else (1, 0):
            before = cpu_seconds([pods[index]])
            run = wrk(f"http://{pods[index].address}:8080/news/page", 64, 1, script(kind))
            if turn:  # the first warms up
                rates[index].append(run.rate)
                costs[index].append((cpu_seconds([pods[index]]) - before) / run.requests * 1e6)
    for name, rate, cost in zip(("minimal VCL", "Shellac"), rates, costs, strict=True):
        print(f"{name:12} {statistics.median(rate):8.0f} {kind}/s  {statistics.median(cost):5.1f} CPU µs each")
    print_ratios(kind, rates, TARGETS[kind])


def print_ratios(what: str, rates: list[list[float]], target: float) -> None:
    ratios = sorted(ours / theirs for theirs, ours in zip(*rates, strict=True))
    print(f"{what}: ratio {statistics.median(ratios):.3f}, from {ratios[0]:.2f} to {ratios[-1]:.2f} (target: {target})")


def cost_of_advice(pod: Pod) -> None:
    """One request in ten is a miss, or there would be nothing to record."""
    rates: list[list[float]] = [[], []]
    with ThreadPoolExecutor() as pool:
        for _ in range(TURNS // 2):
            for index in (0, 1):
                url = f'n % 10 == 0 and "/{next(numbers)}/" .. n or "/"'
                mixed = f"n = 0\nrequest = function() n = n + 1; return wrk.format(nil, {url}) end\n"
                watch = pool.submit(pod.api, "GET", "/v1/fetches?seconds=2") if index else None
                rates[index].append(wrk(f"http://{pod.address}:8080/", 64, 2, script("hits") + mixed).rate)
                if watch:
                    assert watch.result().json()["records"]
                    pod.run("curl", "-sI", "-H", "shellac-do: watch", "http://127.0.0.1:6081/")
    print_ratios("while advise watches", rates, 0.9)


def main() -> None:
    with stage() as (kube, namespace, site), contextlib.ExitStack() as stack:
        site.pages["/page"] = Page(*PAGE)
        spec = SPEC | {"backends": [Site(kube, namespace, "origin", 0).backend()]}
        cache = stack.enter_context(PodCache(kube, namespace, spec))
        bare, origin = stack.enter_context(empty_pods(cache, 2))
        origin.start_bare("vcl 4.1;\n" + backend("app", site.servers["site-0"].address, PORT) + ORIGIN)
        kube.apply(
            endpoint_slice("origin", [{"addresses": [origin.address]}], [{"name": "http", "port": 8080}]), namespace
        )
        bare.start_bare(
            "vcl 4.1;\n" + backend("app", origin.address, 8080) + MINIMAL, *varnishd_args(cache.checked(spec).spec)
        )
        wait_until(lambda: cache.get("/").status == 200, "the origin")
        for kind in TARGETS:
            compare(kind, [bare, cache.pods[0]])
        cost_of_advice(cache.pods[0])
        cache.pods[0].api("GET", "/metrics")
        print(f"the agent and its supervisor hold {resident_mb(cache.pods[0], 'agent'):.1f} MB (target: at most 70)")
