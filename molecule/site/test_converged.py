"""The cache that a scenario's `converge` has made."""

import os
import secrets

from tests.support.cluster import Cache, http, local_cluster


def test_it_stores_the_sites_page_and_purges_it_on_every_pod():
    cache = Cache(local_cluster(), f"molecule-{os.environ['MOLECULE_SCENARIO_NAME']}", "web")
    path, host, addresses = f"/?{secrets.token_hex(4)}", {"Host": "demo.example"}, cache.addresses()

    def status_on(address):
        response = http("GET", f"http://{address}:8080{path}", headers=host)
        assert response.status_code == 200
        return response.headers["Cache-Status"]

    assert "stored" in status_on(addresses[0]) and status_on(addresses[0]) == "Shellac; hit"
    reply = http("PURGE", cache.invalidation_url() + path, headers=host).json()
    assert (reply["status"], reply["succeeded"]) == ("ok", len(addresses))
    assert "stored" in status_on(addresses[0])
