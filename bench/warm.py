"""What the origin pays for a scale event and for a rolling update, with a warm working set on three pods."""

import itertools

from tests.support.pods import PodCache
from tests.support.sites import Page

from ._pods import FULL_SIZE, stage

PATHS = [f"/page/{number}" for number in range(10_000)]


def main() -> None:
    with stage() as (kube, namespace, site):
        site.pages["*"] = Page("x" * 10_000)
        spec = FULL_SIZE | {"backends": [site.backend()], "cluster": {"enabled": True}, "drain": {"delay": "1s"}}
        with PodCache(kube, namespace, spec, pods=3) as cache:

            def refetched() -> float:
                before = len(site.requests)
                for path, pod in zip(PATHS, itertools.cycle(cache.pods)):
                    assert pod.get(path).status == 200
                return 100 * (len(site.requests) - before) / len(PATHS)

            def owners() -> list[str]:
                answers = (cache.pods[0].api("GET", f"/v1/explain?url=http://www.example.com{p}") for p in PATHS[:1000])
                return [answer.json()["owner"] for answer in answers]

            assert refetched() == 100
            for pod in list(cache.pods):
                cache.remove_pod(pod)
                cache.add_pods(pod.name)
            print(f"a rolling update refetches {refetched():.1f}% of {len(PATHS)} objects (target: under 10%)")
            before = owners()
            cache.add_pods("web-3")
            moved = [new for old, new in zip(before, owners(), strict=True) if old != new]
            elsewhere = sum(owner != "web-3" for owner in moved)
            print(f"a fourth pod takes {len(moved) / 10:.1f}% of the keys; {elsewhere} move between the other three")
            print(f"and the origin is asked for {refetched():.1f}% again")
