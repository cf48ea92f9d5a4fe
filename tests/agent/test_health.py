"""The status names whatever an agent can see of why visitors get errors."""

import pytest

from tests.support.pods import PodCache
from tests.support.sites import NO_HOLD_DOWN, Page, Site
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def cache(kube, module_namespace, site):
    with PodCache(kube, module_namespace, NO_HOLD_DOWN | {"backends": [site.backend()]}) as running:
        yield running


def problem(cache):
    cache.get("/", {"Cookie": "a=b"})
    (backend,) = cache.pods[0].status()["backends"]
    return "" if backend["ready"] else backend["problem"]


def test_a_port_that_the_service_lacks(cache, site):
    cache.update(NO_HOLD_DOWN | {"backends": [site.backend(port=81)]})
    wait_until(lambda: problem(cache) == "port 81 refuses connections")
    cache.update(NO_HOLD_DOWN | {"backends": [site.backend()]})
    wait_until(lambda: problem(cache) == "")


def test_a_probe_that_fails(cache, site):
    site.pages["/health"] = Page(status=500)
    cache.update(NO_HOLD_DOWN | {"backends": [site.backend(probe={"url": "/health", "interval": "1s", "window": 1})]})
    wait_until(lambda: problem(cache) == "port 8000 fails its probe")
    site.pages["/health"] = Page()
    wait_until(lambda: problem(cache) == "")


def test_an_origin_that_hangs(cache, kube, module_namespace):
    with Site(kube, module_namespace, "slow") as slow:
        cache.update(NO_HOLD_DOWN | {"backends": [slow.backend(connectionParameters={"firstByteTimeout": "0.3s"})]})
        with slow.hanging("/"):
            wait_until(lambda: problem(cache) == "port 8000 does not answer")
        wait_until(lambda: problem(cache) == "")
