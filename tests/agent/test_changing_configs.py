"""Each kind of field changes under load on three sharded pods, at once or through a canary."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.changes import CHANGES, SHARDED, answer, pages, probes
from tests.support.local_cache import fresh
from tests.support.pods import PodCache
from tests.support.sites import Site
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def base(kube, module_namespace, site):
    with Site(kube, module_namespace, "other") as other:
        site.pages["*"] = other.pages["*"] = pages
        yield SHARDED | {"backends": [site.backend(), other.backend("other")]}


@pytest.fixture(scope="module")
def cache(kube, module_namespace, base):
    with PodCache(kube, module_namespace, base, 3) as running:
        yield running


def answers(pod):
    return {(kind, *answer(pod.get, target, headers)) for kind, target, headers in probes(fresh)}


@pytest.mark.parametrize("change", CHANGES)
def test_every_response_is_one_that_one_of_the_two_configs_gives(cache, site, base, change):
    old, new = (base | each for each in CHANGES[change])
    seen, rounds, is_over = set(), [], threading.Event()

    def visit():
        while not is_over.is_set():
            seen.update(*map(answers, cache.pods))
            rounds.append(None)

    def some_rounds():
        wanted = len(rounds) + 6
        wait_until(lambda: len(rounds) >= wanted, "the visitors", 60, 0.01)

    cache.update(old)
    alone = answers(cache.pods[0])
    with ThreadPoolExecutor() as pool:
        visitors = [pool.submit(visit) for _ in range(2)]
        try:
            cache.update(new)
            some_rounds()
            alone |= answers(cache.pods[0])
            assert cache.pods[0].api("PUT", "/v1/config?hold=600", cache.config(old)).status == 200
            some_rounds()
            assert len({pod.status()["vcl"]["hash"] for pod in cache.pods}) == 2
            cache.update(old)
        finally:
            is_over.set()
        for visitor in visitors:
            visitor.result()
    # Of two requests for one page, a reload may come between. So a page may fail to be shared, but not the reverse.
    allowed = alone | {(kind, response, False) for kind, response, _ in alone}
    assert seen <= allowed and len(alone) > len({kind for kind, _, _ in alone})
    assert not [name for each in site.requests for name in each.headers if name.startswith("shellac")]
