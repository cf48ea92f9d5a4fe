"""Fill a cache of one pod to three times its size while its VCL reloads."""

import contextlib
import http.client
from concurrent.futures import ThreadPoolExecutor, wait

from .manifests import change_cache, counters_of

MIXED = [12_000, 45_000, 300_000]
TAGGED = 12_001  # the size of pages that have 800 tags each
# The C library then comes before jemalloc, as in an image that is built without it.
WITH_GLIBC = {"pod": {"env": [{"name": "LD_PRELOAD", "value": "libc.so.6"}]}}


def _fetch(address, size, total):
    with contextlib.closing(http.client.HTTPConnection(address, 8080, timeout=60)) as connection:
        for number in range(total // size + 1):
            connection.request("GET", f"/{size}?{number}")
            response = connection.getresponse()
            assert (response.status, len(response.read())) == (200, size)


def overfill(cache, origin, limit, sizes, **fields):
    """Deploys the cache with this memory limit, or with none. Returns varnishd's counters at the end."""
    tags = " ".join(f"product:{number}" for number in range(800))
    for size in sizes:
        origin.set_page(f"/{size}", "x" * size, headers={"xkey": tags} if size == TAGGED else {})
    same_page = {"snippets": {"vclBackendFetch": 'set bereq.url = regsub(bereq.url, "\\?.*", "");'}}
    base = {"backends": [origin.backend], "vcl": same_page, **fields} | (
        {"resources": {"limits": {"memory": limit}}} if limit else {}
    )

    def reload(number):
        change_cache(cache, base, rules=[{"match": {"pathPrefix": f"/{number}/{n}"}, "ttl": "1m"} for n in range(50)])

    reload(reloads := 0)
    total = 3 * counters_of(cache)["SMA.main.g_space"] // len(sizes)
    with ThreadPoolExecutor(len(sizes)) as pool:
        filling = [pool.submit(_fetch, cache.addresses()[0], size, total) for size in sizes]
        while wait(filling, timeout=2).not_done:
            reload(reloads := reloads + 1)
        for each in filling:
            each.result()
    reload(reloads + 1)  # now that it is certainly full
    return counters_of(cache)
