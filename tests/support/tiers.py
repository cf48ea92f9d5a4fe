"""Caches that the one under test forwards to."""

import contextlib

from .pods import PodCache


def target(name, cache):
    return {"name": name, "shellac": {"url": f"http://{cache.pods[0].address}:8090"}}


def with_targets(spec, *targets):
    return spec | {"invalidation": spec.get("invalidation", {}) | {"forward": list(targets)}}


@contextlib.contextmanager
def outer_and_region(cache, spec):
    """A plain cache in front of `cache`, and one with the same spec beside it. `cache` forwards to both."""
    in_front = {"backends": [{"name": "inner", "serviceRef": {"name": cache.name}, "port": 8080}]}
    with (
        PodCache(cache.kube, cache.namespace, in_front, name="outer") as outer,
        PodCache(cache.kube, cache.namespace, spec | {"replicas": 2}, pods=2, name="region") as region,
    ):
        cache.update(with_targets(spec, target("outer", outer), target("region", region)))
        yield outer, region


def owed(pod, name):
    return next(each for each in pod.status()["forwarding"] if each["name"] == name)
