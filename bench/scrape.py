"""The CPU that one scrape of /metrics costs the agent, by the number of backend endpoints.

A real agent beside a real varnishd is scraped 200 times. Its CPU time over that span, idle work included, is divided by
200. varnishstat runs in the Varnish container, so its time is not the agent's.
"""

import tempfile

from tests.support.lab import lab
from tests.support.pods import PodCache
from tests.support.sites import Site
from tests.support.wire import send

from ._pods import cpu_seconds

SCRAPES = 200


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
                before = cpu_seconds([pod], "agent")
                for _ in range(SCRAPES):
                    assert "\nvarnish_up 1\n" in send(pod.address, 9090, "GET", "/metrics").text
                spent = cpu_seconds([pod], "agent") - before
                series = sum(not line.startswith("#") for line in text.splitlines())
                print(f"{endpoints:9}  {series:6}  {1000 * spent / SCRAPES:5.1f}", flush=True)
