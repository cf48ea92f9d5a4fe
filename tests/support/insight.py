"""What `shellac status` and `shellac advise` gather, for pods that no StatefulSet stands behind."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from _shellac.diagnostics.advice import Watch, advise, read_fetch


def totals(cache):
    return sum(
        (Counter(pod.api("GET", "/v1/status?counters=true").json()["traffic"]["total"]) for pod in cache.pods),
        Counter(),
    )


def advice_on(cache, spec, traffic):
    is_over = threading.Event()

    def collect(pod):
        found = []
        for _ in iter(is_over.is_set, True):
            found += pod.api("GET", "/v1/fetches?seconds=0.3").json()["records"]
        return found + pod.api("GET", "/v1/fetches?seconds=0").json()["records"]

    before = totals(cache)
    for pod in cache.pods:
        pod.api("GET", "/v1/fetches?seconds=0")
    with ThreadPoolExecutor() as pool:
        collected = {pod.name: pool.submit(collect, pod) for pod in cache.pods}
        try:
            traffic()
        finally:
            is_over.set()
    records = [(pod, record) for pod, found in collected.items() for record in found.result()]
    assert "s3cret" not in str([record for _, record in records if "?" not in record])
    sample = [read_fetch(pod, record) for pod, record in records]
    watch = Watch(1, totals(cache) - before, len(sample), sample, invalidations=1)
    return advise("web", cache.config(spec)["spec"] | {"resources": {}}, watch)
