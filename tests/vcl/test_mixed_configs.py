"""Pods that run different configs answer only as one of the two would by itself."""

import subprocess
import sys

import pytest

from tests.support.changes import CHANGES, SHARDED, answer, pages, probes
from tests.support.local_cache import LocalCache, fresh, local_origin
from tests.support.sites import Page
from tests.support.wire import send


@pytest.fixture(scope="module")
def other():
    with local_origin("other") as running:
        running.pages["*"] = pages
        yield running


@pytest.fixture(scope="module")
def cache(site, other):
    site.pages["*"] = pages
    with LocalCache(SHARDED, site, other, pods=2) as running:
        yield running


def answers(pod):
    """For new URLs, so that each pod owns some."""
    return {(kind, answer(pod.get, target, headers)) for _ in range(12) for kind, target, headers in probes(fresh)}


@pytest.mark.parametrize("change", CHANGES)
def test_each_pod_keeps_to_its_own_config(cache, site, other, change):
    specs, alone = [SHARDED | each for each in CHANGES[change]], []
    for spec in specs:
        cache.update(spec)
        alone.append(answers(cache.pods[0]))
    assert alone[0] != alone[1]
    cache.update(specs[0], cache.pods[:1])
    assert [answers(pod) for pod in cache.pods] == alone
    assert not [name for seen in site.requests + other.requests for name in seen.headers if name.startswith("shellac")]


def test_pods_go_on_sharing_pages_through_a_change_that_no_request_sees(cache, site):
    cache.update(SHARDED)
    cache.update(SHARDED | {"drain": {"delay": "9s"}}, cache.pods[:1])
    cache.bodies(path := fresh("/public"))
    assert len(site.fetches(path)) == 1


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"vcl": {"fullOverride": 'vcl 4.1;\ninclude "shellac.vcl";\nbackend app none;'}},
        {"vcl": {"fullOverride": "vcl 4.1;\nbackend app none;"}},
    ],
)
def test_a_pod_that_takes_no_hops_refuses_them(site, spec):
    with LocalCache(spec, site) as cache:
        assert send(cache.pods[0].address, 8082, "GET", "/hop", {"shellac-hop": "a key"}).status == 421
    assert not site.fetches("/hop")


def test_a_new_pass_holds_for_pages_that_were_stored_before_it(cache, site):
    cache.update(SHARDED)
    site.pages[path := fresh()] = Page("alice", {"Content-Type": "application/json"})
    cache.bodies(path)
    site.pages[path] = Page("bob", {"Content-Type": "application/json"})
    cache.update(SHARDED | CHANGES["a pass by the response"][1])
    assert cache.bodies(path) == {"bob"}


def test_so_does_a_new_plone_site(cache):
    path = fresh("/public")
    for site in ("one", "two"):
        cache.update(SHARDED | {"preset": "plone", "plone": {"site": site}})
        assert all(f"/{site}/VirtualHostRoot" in body for body in cache.bodies(path))


def test_every_process_renders_the_same_vcl():
    script = """
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl.render import edition
from tests.support.changes import CHANGES
from tests.support.manifests import APP, manifest
for _, spec in CHANGES.values():
    print(edition(build_config(check(manifest(**spec | {"backends": [APP, APP | {"name": "other"}]})))))
"""
    runs = {
        subprocess.check_output(["env", f"PYTHONHASHSEED={seed}", sys.executable, "-c", script], text=True)
        for seed in (1, 2, 3)
    }
    assert [len(set(run.split())) for run in runs] == [len(CHANGES)]
