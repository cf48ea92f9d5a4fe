"""How long a change of endpoints takes to be in effect on all of three pods, beside a bare `vcl.load`.

The clock starts before the EndpointSlice is written and stops when every pod has answered from the right server.
"""

import http.client
import statistics
import time
from collections.abc import Callable

from tests.support.pods import PodCache
from tests.support.sites import PORT
from tests.support.wire import exchange

from ._pods import backend, empty_pods, stage

FLIPS, NEWCOMERS = 200, 15


def report(what: str, seconds: list[float], target: str = "") -> None:
    ordered = sorted(seconds)
    p99 = ordered[max(round(len(ordered) * 0.99) - 1, 0)]
    print(f"{what:52} median {statistics.median(ordered) * 1000:5.0f} ms  p99 {p99 * 1000:5.0f} ms  {target}")


def until(condition: Callable[[], object], started: float) -> float:
    while not condition():
        assert time.monotonic() < started + 30
        time.sleep(0.001)
    return time.monotonic() - started


def main() -> None:
    with stage(endpoints=2) as (kube, namespace, site):
        spec = {"backends": [site.backend(director={"type": "fallback"})], "cluster": {"enabled": True}}
        with PodCache(kube, namespace, spec, pods=3) as cache, empty_pods(cache, 1) as (bare,):
            connections = [http.client.HTTPConnection(pod.address, 8080) for pod in cache.pods]

            def in_effect(server: str, started: float) -> float:
                def answers(connection: http.client.HTTPConnection) -> bool:
                    return bool(exchange(connection, "GET", "/", {"Cookie": "a"}).headers["X-Endpoint"] == server)

                return until(lambda: all(map(answers, connections)), started)

            def flip(number: int) -> float:
                started = time.monotonic()
                site.mark("site-0", ready=bool(number % 2))
                return in_effect("site-0" if number % 2 else "site-1", started)

            report("an endpoint turns ready or unready", [flip(n) for n in range(FLIPS)], "(target: p99 250)")

            during = []
            for number in range(10):
                vcl = {"snippets": {"vclRecv": f'set req.http.Edit = "{number}";'}}
                cache.update(spec | {"vcl": vcl}, wait=False)
                during += [flip(n) for n in range(10)]
                cache.update(spec | {"vcl": vcl})
            report("the same while all three compile", during, "(target: p99 250)")

            def compiles() -> list[set[str]]:
                return [{path.name for path in pod.folder.glob("varnish/shellac/vcl_*")} for pod in cache.pods]

            loading, serving, gone = [], [], []
            for name in ("site-0", "site-1"):
                site.listed[name]["targetRef"]["name"] = "z" + name  # so that a newcomer is the first choice
            site.publish()
            for _ in range(NEWCOMERS):
                time.sleep(1.5)  # the last compile is over
                before, started = compiles(), time.monotonic()
                name = site.add()
                loading.append(until(lambda old=before: all(map(set.__sub__, compiles(), old)), started))  # type: ignore[misc]
                serving.append(in_effect(name, started))
                started = time.monotonic()
                site.unlist(name)
                gone.append(in_effect("site-0", started))
            report("an endpoint goes", gone, "(target: p99 250)")
            report("a new address starts loading", loading, "(target: 100)")
            report("a new address serves, three compiles on these cores", serving, "(target: 1000)")

            vcl_text = "vcl 4.1;\n" + "".join(backend(f"b{n}", "10.98.0.1", PORT + n) for n in range(3))
            bare.start_bare(vcl_text, "-p", "vcc_err_unref=off")
            loads = []
            for number in range(7):
                started = time.monotonic()
                bare.admin("vcl.load", f"again{number}", str(bare.folder / "bare.vcl"))
                loads.append(time.monotonic() - started)
            report("a bare vcl.load of three backends, alone", loads)
