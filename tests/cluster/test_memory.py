"""Storage that is sized from the memory limit leaves room for everything else."""

import base64
import http.client
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import cluster
from tests.support.manifests import change_cache

LIMIT = 256 * 2**20


def fill(address, paths):
    connection = http.client.HTTPConnection(address, 8080, timeout=60)
    for path in paths:
        connection.request("GET", path)
        response = connection.getresponse()
        assert (response.status, bool(response.read())) == (200, True)


def test_a_cache_filled_to_three_times_its_size_survives_reloads(kube, module_namespace, origin):
    sizes = {"/small": 12_000, "/medium": 45_000, "/large": 300_000}
    for path, size in sizes.items():
        origin.set_page(path, "x" * size)
    cache = cluster.Cache(kube, module_namespace, "full")
    base = {"backends": [origin.backend], "resources": {"limits": {"memory": LIMIT}}}

    def reload(number):
        rules = [{"match": {"pathPrefix": f"/{number}/{rule}"}, "ttl": "1m"} for rule in range(50)]
        same_page = 'set bereq.url = regsub(bereq.url, "\\?.*", "");'
        change_cache(cache, base, rules=rules, vcl={"snippets": {"vclBackendFetch": same_page}})

    def counters():
        token = base64.b64decode(kube.get("Secret", "full-token", module_namespace)["data"]["token"]).decode()
        url = f"http://{address}:9090/v1/status?counters=true"
        return cluster.http("GET", url, headers={"Authorization": f"Bearer {token}"}).json()["counters"]

    reload(0)
    (pod,), (address,) = cache.pods(), cache.addresses()
    capacity = counters()["SMA.main.g_space"] + counters()["SMA.main.g_bytes"]
    assert capacity > LIMIT / 4
    with ThreadPoolExecutor(3) as pool:
        paths = ([f"{path}?{number}" for number in range(capacity // size + 1)] for path, size in sizes.items())
        filling, reloads = [pool.submit(fill, address, each) for each in paths], 0
        while not all(each.done() for each in filling):
            reload(reloads := reloads + 1)
        for each in filling:
            each.result()
    reload(reloads + 1)  # now that it is certainly full

    after = counters()
    assert after["SMA.main.g_bytes"] > capacity * 0.95
    assert after["MAIN.n_lru_nuked"] > 0
    assert after["MGT.child_died"] == 0
    assert [each["restartCount"] for each in cache.pods()[0]["status"]["containerStatuses"]] == [0, 0]
    groups = Path(f"/proc/{cluster.container_pid(pod, 'varnish')}/root/sys/fs/cgroup")
    (limit,) = [*groups.glob("memory.max"), *groups.glob("memory/memory.limit_in_bytes")]
    assert int(limit.read_text()) == LIMIT
    for peak in [*groups.glob("memory.peak"), *groups.glob("memory/memory.max_usage_in_bytes")]:
        print(f"peak {int(peak.read_text()) >> 20} MiB, storage {capacity >> 20} MiB, {reloads + 1} reloads")
