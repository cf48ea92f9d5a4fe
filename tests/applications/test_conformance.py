"""http-cache-tests against three sharded pods, which take its connections in turn."""

import json
import re
import subprocess

import pytest
from providers.host import CHECKOUT

from tests.support.lab import new_address
from tests.support.pods import PodCache
from tests.support.waiting import wait_until
from tests.support.wire import send

from .conformance import environment, kinds, node, suite_folder
from .installed import running
from .visits import list_service

PAGE = (CHECKOUT / "docs/reference/http.md").read_text()
PORT = 8001
SPEC = {
    "cluster": {"enabled": True},
    "invalidation": {"onWrite": True},
    "varnishParameters": {"default_ttl": "0", "default_grace": "0", "default_keep": "3600", "thread_pool_min": "200"},
}


@pytest.fixture(scope="module")
def front(kube, module_namespace, tmp_path_factory):
    address, front, folder = new_address("site"), new_address("site"), tmp_path_factory.mktemp("suite")
    site = list_service(kube, module_namespace, "site", address, PORT)
    variables = environment(protocol="http", port=PORT, pidfile=folder / "pid")
    with (
        running(["node", "server/server.mjs"], folder / "server.log", cwd=suite_folder(), env=variables),
        PodCache(kube, module_namespace, SPEC | {"backends": [site.backend()]}, 3) as cache,
    ):
        wait_until(lambda: send(address, PORT, "GET", "/"), "the suite's server", ignore=(OSError,))
        pods = ", ".join(f"{number}: {pod.address}" for number, pod in enumerate(cache.pods))
        rule = f"ip daddr {front} tcp dport 8080 dnat to numgen inc mod 3 map {{ {pods} }}"
        table = f"table ip front {{ chain out {{ type nat hook output priority -100; {rule}; }}; }}\n"
        subprocess.run(["nft", "-f", "-"], input=table, text=True, check=True)
        yield f"http://{front}:8080"
        assert all(pod.metric("vinyl_requests_total") > 200 for pod in cache.pods)


def scores(results, tests):
    """Required and all; and the same with the tests of Surrogate-Control."""
    passed = [tests[name] for name in tests if results.get(name) is True]
    return [
        sum((required or not only_required) and (with_surrogates or not surrogate) for required, surrogate in passed)
        for with_surrogates in (False, True)
        for only_required in (True, False)
    ]


def test_the_docs_have_the_figures_and_name_each_required_test_that_fails(front):
    tests, results = kinds(), node("--no-warnings", "cli.mjs", base=front, id="")
    print(json.dumps({name: result for name, result in results.items() if result is not True}, indent=0))
    ours = scores(results, tests)
    failed = {name for name, (required, _) in tests.items() if required and results[name] is not True}
    assert (
        failed == set(re.findall(r"`([\w=-]+)`", PAGE.partition("### The required tests that fail")[2])) & tests.keys()
    )
    assert f"| Passed | {' | '.join(map(str, ours))} |" in PAGE
