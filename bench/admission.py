"""How long admission takes: a dry-run create through the real API server, with both webhooks and with none."""

import time
from typing import Any

import yaml
from providers.host import CHECKOUT

from tests.support.kube import ApiError
from tests.support.operator import serve_webhooks, zero_pod_cache
from tests.support.waiting import wait_until

from ._fleet import NAMESPACE, percentile, private_operator

_REQUESTS = 500


def main() -> None:
    example = next((CHECKOUT / "examples/05-production").glob("*.yaml")).read_text()
    cache = next(each for each in yaml.safe_load_all(example) if each["kind"] == "VinylCache")
    cache["metadata"]["namespace"] = NAMESPACE
    with private_operator(webhooks={"certificate": "self-signed"}) as operator:
        kube = operator.kube
        _report("no webhook", kube, cache)
        replica, _ = serve_webhooks(operator, "--webhook-self-signed=127.0.0.1")
        wait_until(lambda: _is_refused(kube, zero_pod_cache("bad", varnishParameters={"cc_command": "id"})))
        before = replica.metric("vinyl_admission_total", result="allowed")
        _report("both webhooks", kube, cache)
        # A webhook that the API server skipped would look fast.
        assert replica.metric("vinyl_admission_total", result="allowed") - before == 2 * _REQUESTS


def _report(name: str, kube: Any, cache: dict[str, Any]) -> None:
    times = []
    for _ in range(_REQUESTS):
        start = time.perf_counter()
        assert not _is_refused(kube, cache)
        times.append((time.perf_counter() - start) * 1000)
    print(f"{name}: median {percentile(times, 0.5):.1f} ms, p99 {percentile(times, 0.99):.1f} ms for the whole request")


def _is_refused(kube: Any, cache: dict[str, Any]) -> bool:
    try:
        kube.request("POST", kube.path("VinylCache", None, NAMESPACE), cache, dryRun="All")
    except ApiError:
        return True
    return False
