"""A manifest as cloud-vinyl 1.x has it, under the operator and behind Traefik."""

import secrets

from tests.support.cluster import Cache, http
from tests.support.collector import Collector
from tests.support.manifests import manifest
from tests.support.nodes import nodes
from tests.support.operator import installation
from tests.support.traefik import await_route, traefik
from tests.support.waiting import wait_until


def test_it_serves_from_a_disk_and_gives_one_trace_to_the_origin(kube, module_namespace, origin):
    namespace, cache = module_namespace, Cache(kube, module_namespace, "web")
    with (
        Collector(nodes(kube)[0].address) as collector,
        installation(kube, namespace) as operator,
        traefik(kube, namespace) as ports,
    ):
        spec = {
            "replicas": 2,
            "flavor": "varnish",
            "backends": [origin.backend | {"retry": {"maxRetries": 1}}],
            "cluster": {"enabled": True, "retry": {"maxRetries": 1}},
            "storage": [{"name": "disk", "type": "file", "size": "64Mi"}],
            "pod": {"podAntiAffinity": {"type": "preferred"}},
            "invalidation": {"purge": {"hosts": ["www.example.com"]}},
            "vcl": {"snippets": {"vclRecvRouting": 'set req.url = "/echo" + req.url;'}},
            "tracing": {"enabled": True, "serviceName": "edge", "otlp": collector.otlp},
            "ingress": {"enabled": True},
            "drain": {"delay": "0s"},
        }
        operator.start_for_pods()
        kube.apply(manifest(**spec), namespace)
        kube.kubectl("-n", namespace, "wait", "--for=condition=Ready", "--timeout=4m", "vc/web")
        await_route(ports)
        url, host = f"http://127.0.0.1:{ports.http}", {"Host": "www.example.com"}
        for address in cache.addresses():
            collector.await_tracer(
                lambda path, headers, at=address: http("GET", f"http://{at}:8080{path}", headers=headers)
            )

        trace, visitor = secrets.token_hex(16), secrets.token_hex(8)
        sampled = host | {"traceparent": f"00-{trace}-{visitor}-01"}
        told = http("GET", f"{url}/page", headers=sampled).json()["traceparent"]
        spans = collector.path_to(trace, told.split("-")[2], root=visitor)
        assert (spans[0].attributes["url.path"], spans[0].attributes["service.name"]) == ("/page", "edge")
        assert spans[-1].name == "fetch"

        assert http("PURGE", f"{cache.invalidation_url()}/page").json()["objectsPurged"] >= 1
        assert http("GET", f"{url}/page", headers=host).json()["traceparent"] != told
        kube.delete("VinylCache", "web", namespace)
        wait_until(lambda: not kube.list("Pod", namespace, cache.selector), "the pods to go", 120)
