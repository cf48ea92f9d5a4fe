"""A sharded cache in front of an origin, for tests that disturb it under load."""

import contextlib
from urllib.parse import urlsplit

from .cluster import Origin, deploy_cache, http
from .load import Load
from .manifests import token_of
from .waiting import wait_until


class Scene:
    def __init__(self, kube, namespace, **fields):
        self.kube, self.namespace = kube, namespace
        self.origin = Origin(kube, namespace, replicas=2)
        self.spec = {
            "replicas": 3,
            "cluster": {"enabled": True},
            "backends": [self.origin.backend | {"probe": {"url": "/health"}}],
            "vcl": {"snippets": {"vclDeliver": "set resp.http.X-Pod = server.identity;"}},
            **fields,
        }
        self.cache = self.deploy()
        self.traffic = self.cache.traffic_url()
        self.token = token_of(self.cache)

    def deploy(self, check=True, **changes):
        cache = deploy_cache(self.kube, self.namespace, self.spec | changes, check=check)
        self.spec |= changes if check else {}
        return cache

    def pod(self, index):
        return self.kube.get("Pod", f"web-{index}", self.namespace)

    def all_pods(self):
        return self.kube.list("Pod", self.namespace, self.cache.selector)

    def statuses(self, addresses=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        addresses = addresses or self.cache.addresses()
        return [http("GET", f"http://{address}:9090/v1/status", headers=headers).json() for address in addresses]

    def settle(self, count=3):
        def settled():
            statuses = self.statuses()
            rings = [sum(peer["ready"] and peer["connected"] for peer in each["peers"]) for each in statuses]
            well = all(each["ready"] and each["caching"] for each in statuses)
            return len(self.all_pods()) == count and rings == [count] * count and well

        wait_until(settled, f"{count} pods that know each other", 180, 0.3, ignore=(OSError,))

    def load(self, pages=()):
        return Load(urlsplit(self.traffic).hostname, 8080, pages)

    @contextlib.contextmanager
    def no_drops(self):
        with self.load() as load:
            yield load
            load.keep_going()
        assert not load.failures, load.failures[:20]
