"""The CPU that one scrape of /metrics costs the agent, by the number of backend endpoints.

A real agent beside a real varnishd is scraped 200 times. Its CPU time over that span, idle work included, is divided by
200. varnishstat runs in the Varnish container, so its time is not the agent's.
"""

import os
import tempfile
from pathlib import Path

from tests.support.lab import lab
from tests.support.pods import PodCache
from tests.support.sites import Site
from tests.support.wire import send

SCRAPES = 200


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    print("endpoints  series  agent's CPU ms a scrape (target: under 20)")
    with tempfile.TemporaryDirectory() as folder, lab(folder) as kube:
        for endpoints in (3, 50, 200):
            with (
                kube.fresh_namespace() as namespace,
                Site(kube, namespace, endpoints=endpoints) as site,
                PodCache(kube, namespace, {"backends": [site.backend()]}) as cache,
            ):
                (pod,) = cache.pods
                text = send(pod.address, 9090, "GET", "/metrics").text
                assert text.count("\nvarnish_backend_req{") >= endpoints, text
                before = cpu_seconds(pod.processes["agent"].pid)
                for _ in range(SCRAPES):
                    assert "\nvarnish_up 1\n" in send(pod.address, 9090, "GET", "/metrics").text
                spent = cpu_seconds(pod.processes["agent"].pid) - before
                series = sum(not line.startswith("#") for line in text.splitlines())
                print(f"{endpoints:9}  {series:6}  {1000 * spent / SCRAPES:5.1f}", flush=True)
