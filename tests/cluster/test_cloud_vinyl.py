"""A manifest as cloud-vinyl 1.x has it, under the operator."""

from tests.support.cluster import Cache, http
from tests.support.collector import Collector
from tests.support.manifests import manifest
from tests.support.operator import installation
from tests.support.waiting import wait_until


def test_it_serves_from_a_disk_and_gives_one_trace_to_the_origin(kube, module_namespace, origin):
    namespace, cache = module_namespace, Cache(kube, module_namespace, "web")
    node = kube.list("Node")[0]["status"]["addresses"][0]["address"]
    with Collector(node) as collector, installation(kube, namespace) as operator:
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
            "drain": {"delay": "0s"},
        }
        operator.start_for_pods()
        kube.apply(manifest(**spec), namespace)
        kube.kubectl("-n", namespace, "wait", "--for=condition=Ready", "--timeout=4m", "vc/web")
        url, host = cache.traffic_url(), {"Host": "www.example.com"}
        for address in cache.addresses():
            collector.await_tracer(
                lambda path, headers, at=address: http("GET", f"http://{at}:8080{path}", headers=headers)
            )

        told = http("GET", f"{url}/page", headers=host).json()["traceparent"]
        spans = collector.path_to(*told.split("-")[1:3])
        assert (spans[0].attributes["url.path"], spans[0].attributes["service.name"]) == ("/page", "edge")
        assert spans[-1].name == "fetch"

        assert http("PURGE", f"{cache.invalidation_url()}/page").json()["objectsPurged"] >= 1
        assert http("GET", f"{url}/page", headers=host).json()["traceparent"] != told
        kube.delete("VinylCache", "web", namespace)
        wait_until(lambda: not kube.list("Pod", namespace, cache.selector), "the pods to go", 120)
