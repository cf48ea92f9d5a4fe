"""The API server itself is away, so no other test may use the cluster meanwhile."""

import time

import pytest

from tests.support import faults
from tests.support.cluster import http
from tests.support.waiting import wait_until

pytestmark = pytest.mark.timeout(600)

SECONDS = 60


def test_a_minute_without_the_api_server_stops_neither_traffic_nor_purges(scene):
    """Every watch runs out meanwhile, and a new backend pod shows that they are back."""
    purges, addresses = scene.cache.invalidation_url(), scene.cache.addresses()
    with scene.no_drops() as load:
        with faults.api_server_away(scene.kube):
            end = time.monotonic() + SECONDS
            while time.monotonic() < end:
                assert http("PURGE", purges + "/hot/1").json()["succeeded"] == 3
                load.keep_going()
            assert all(each["caching"] for each in scene.statuses(addresses))
        for replicas in (3, 2):
            scene.origin.scale(replicas)
            wait_until(lambda n=replicas: {each["backends"][0]["ready"] for each in scene.statuses()} == {n})
