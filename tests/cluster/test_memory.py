"""Storage that is sized from the memory limit leaves room for everything else."""

from pathlib import Path

from tests.support.cluster import Cache, container_pid
from tests.support.overfill import MIXED, TAGGED, WITH_GLIBC, overfill

LIMIT = 256 * 2**20


def test_a_cache_filled_to_three_times_its_size_survives_reloads(kube, module_namespace, origin):
    """The limit is the namespace's default, which the spec knows nothing of."""
    cache, limits = Cache(kube, module_namespace, "full"), [{"type": "Container", "default": {"memory": LIMIT}}]
    ranges = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "default"}, "spec": {"limits": limits}}
    kube.apply(ranges, module_namespace)
    counters = overfill(cache, origin, None, [*MIXED[1:], TAGGED])
    assert counters["SMA.main.g_bytes"] > LIMIT / 5
    assert counters["SMA.main.c_freed"] > counters["SMA.main.g_bytes"]
    assert counters["MGT.child_died"] == 0
    (pod,) = cache.pods()
    assert [each["restartCount"] for each in pod["status"]["containerStatuses"]] == [0, 0]
    groups = Path(f"/proc/{container_pid(pod, 'varnish')}/root/sys/fs/cgroup")
    (enforced,) = [*groups.glob("memory.max"), *groups.glob("memory/memory.limit_in_bytes")]
    assert int(enforced.read_text()) == LIMIT


def test_so_does_one_whose_image_has_no_jemalloc(kube, module_namespace, origin):
    cache = Cache(kube, module_namespace, "glibc")
    assert overfill(cache, origin, LIMIT, [TAGGED], **WITH_GLIBC)["MGT.child_died"] == 0
    assert [each["restartCount"] for each in cache.pods()[0]["status"]["containerStatuses"]] == [0, 0]
