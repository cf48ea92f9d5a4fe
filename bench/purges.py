"""Acknowledged purges a second over three pods, beside a plain fan-out proxy in Go; and memory over 100,000 purges.

wrk purges a new URL with each request. The Go proxy sends it to three bare varnishd that answer `return (purge)`.
With a snippet that changes the URL, Shellac first runs each URL through the VCL, so that is measured too.
"""

import os
import statistics
import subprocess
from pathlib import Path

from tests.support.pods import Pod, PodCache
from tests.support.waiting import wait_until

from ._pods import FULL_SIZE, Run, empty_pods, resident_mb, stage, wrk

PURGES = 'n = 0; request = function() n = n + 1; return wrk.format("PURGE", "/news/2024/article-" .. n) end'
TURNS = 5


def purge(pod: Pod, connections: int) -> Run:
    return wrk(f"http://{pod.address}:8090", connections, 2, PURGES)


def compare(title: str, proxy: Pod, ours: Pod) -> None:
    for connections, target in ((64, 3), (1, 1)):
        turns = [(purge(proxy, connections), purge(ours, connections)) for _ in range(TURNS)]
        figures = (
            f"{name} {statistics.median(run.rate for run in runs):6.0f}/s, "
            f"p99 {statistics.median(run.p99_ms for run in runs):5.1f} ms"
            for name, runs in zip(("Go", "Shellac"), zip(*turns, strict=True), strict=True)
        )
        ratio = statistics.median(shellac.rate / go.rate for go, shellac in turns)
        print(f"{title:16} {connections:2} connections: {'; '.join(figures)}; ratio {ratio:.2f} (target: {target})")


def main() -> None:
    with stage() as (kube, namespace, site):
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}}
        with PodCache(kube, namespace, spec, pods=3) as cache, empty_pods(cache, 4) as (proxy, *bare):
            for pod in bare:
                pod.start_bare("vcl 4.1; backend app none; sub vcl_recv { return (purge); }")
            build = ["go", "build", "-o", str(proxy.folder / "fanout"), str(Path(__file__).with_name("fanout.go"))]
            subprocess.run(build, check=True, env=os.environ | {"CGO_ENABLED": "0"})
            proxy.start("proxy", [str(proxy.folder / "fanout"), *(f"{pod.address}:8080" for pod in bare)])
            wait_until(lambda: proxy.invalidate("PURGE", "/").status == 200, ignore=(OSError,))

            pod = cache.pods[0]
            compare("plain", proxy, pod)
            before, sent = [resident_mb(pod, name) for name in ("agent", "varnish")], 0
            while sent < 100_000:
                sent += purge(pod, 64).requests
            for name, earlier in zip(("agent", "varnish"), before, strict=True):
                print(f"{name}: {earlier:.1f} MB before and {resident_mb(pod, name):.1f} MB after {sent} more purges")
            cache.update(spec | {"vcl": {"snippets": {"vclRecv": "set req.url = std.querysort(req.url);"}}})
            compare("URLs rewritten", proxy, pod)
