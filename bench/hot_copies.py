"""Hits for each CPU second over three pods, beside a plain hop that passes to the owner.

10,000 objects of 10 KB are asked for with Zipf 1.0, equally on each pod. Shellac has 12 MB on each pod for hot copies.
"""

import statistics
from concurrent.futures import ThreadPoolExecutor

from tests.support.pods import Pod, PodCache
from tests.support.sites import PORT, Page

from ._pods import FULL_SIZE, backend, cpu_seconds, empty_pods, stage, wrk

OBJECTS = 10_000
ZIPF = f"""
local bounds, total = {{}}, 0
for rank = 1, {OBJECTS} do total = total + 1 / rank; bounds[rank] = total end
math.randomseed(SEED)
request = function()
  local draw, low, high = math.random() * total, 1, {OBJECTS}
  while low < high do
    local middle = math.floor((low + high) / 2)
    if bounds[middle] < draw then low = middle + 1 else high = middle end
  end
  return wrk.format("GET", "/object/" .. low)
end
"""


def pass_hop(origin: str, pods: list[Pod]) -> str:
    members = "".join(f"ring.add_backend({pod.name}); " for pod in pods)
    return f"""vcl 4.1; import directors;
        {backend("app", origin, PORT)} {"".join(backend(pod.name, pod.address, 8080) for pod in pods)}
        sub vcl_init {{ new ring = directors.shard(); {members} ring.reconfigure(); }}
        sub vcl_recv {{
            if (!req.http.Hopped && "" + ring.backend(by=URL) != server.identity) {{
                set req.http.Hopped = "yes";
                set req.backend_hint = ring.backend(by=URL);
                return (pass);
            }}
        }}"""


def hits_per_cpu_second(pods: list[Pod], turn: int) -> float:
    def load(index: int) -> int:
        script = ZIPF.replace("SEED", str(turn * 3 + index))
        return wrk(f"http://{pods[index].address}:8080", 16, 4, script).requests

    before = cpu_seconds(pods)
    with ThreadPoolExecutor(3) as pool:
        return sum(pool.map(load, range(3))) / (cpu_seconds(pods) - before)


def main() -> None:
    with stage() as (kube, namespace, site):
        site.pages["*"] = Page("x" * 10_000)
        spec = FULL_SIZE | {
            "backends": [site.backend()],
            "cluster": {"enabled": True, "hotCopies": {"size": "12M"}},
            "storage": [{"name": "main", "type": "malloc", "size": "100Mi"}],
        }
        with PodCache(kube, namespace, spec, pods=3) as cache, empty_pods(cache, 3) as plain:
            for pod in plain:
                pod.start_bare(pass_hop(site.servers["site-0"].address, plain), "-s", "malloc,100M")
            for pods in (plain, cache.pods):
                for rank in range(1, OBJECTS + 1):
                    pods[0].get(f"/object/{rank}")
            fetched = len(site.requests)
            turns = [[hits_per_cpu_second(pods, turn) for pods in (plain, cache.pods)] for turn in range(6)][1:]
            theirs, ours = (statistics.median(column) for column in zip(*turns, strict=True))
            print(f"plain hop {theirs:.0f}, Shellac {ours:.0f} hits a CPU second: {ours / theirs:.2f} (target: 1.5)")
            print(f"origin fetches while measuring: {len(site.requests) - fetched}")
