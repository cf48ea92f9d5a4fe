"""Seconds to deploy 1,000 redirects to three running pods, which compile them with gcc."""

import time

from tests.support.cluster import Origin, deploy_cache, local_cluster

from .rules import redirects

NEEDS_CLUSTER = True


def main() -> None:
    kube = local_cluster()
    with kube.fresh_namespace() as namespace:
        spec = {"replicas": 3, "backends": [Origin(kube, namespace).backend], "cluster": {"enabled": True}}
        deploy_cache(kube, namespace, spec)
        started = time.monotonic()
        deploy_cache(kube, namespace, spec | {"rules": redirects()})
        print(f"{time.monotonic() - started:.1f} s (target: 15)")
