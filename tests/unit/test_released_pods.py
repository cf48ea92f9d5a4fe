"""What release 0.1.0 made of a manifest is what this one makes of it for a cache that has run since then."""

import json

import pytest
from _shellac.objects import PodSettings, released, workload
from _shellac.spec.config import build_config
from _shellac.spec.documents import read_manifests
from _shellac.spec.resource import check, is_cache
from providers.host import CHECKOUT

from tests.support.released import released_tree, run_released

RENDER = """
import json, sys
from _shellac_core import config, documents, objects, resource
caches = [resource.check(each.data) for each in documents.read_manifests(sys.argv[1:]) if resource.is_cache(each.data)]
assert not any(cache.problems for cache in caches), [cache.problems for cache in caches]
made = [(objects.workload.stateful_set(each, objects.Settings("agent")), config.build_config(each)) for each in caches]
print(json.dumps(made))
"""


@pytest.fixture(scope="module")
def pairs():
    examples = released_tree() / "examples"
    files = [CHECKOUT / "tests/unit/released_caches.yaml", *examples.glob("*/cache.yaml")]
    files = [str(each) for each in (*files, examples / "peers/varnishcluster/varnishcluster.yaml")]
    caches = [check(each.data) for each in read_manifests(files) if is_cache(each.data)]
    assert len(caches) > 10
    return list(zip(caches, json.loads(run_released(RENDER, *files)), strict=True))


def test_the_pod_is_the_same(pairs):
    settings = PodSettings("agent", released.VARNISH_IMAGE, released.REVISION)
    for cache, (stateful_set, _) in pairs:
        today = workload.stateful_set(cache, settings)
        assert today["spec"]["template"] == stateful_set["spec"]["template"], cache.name
        assert today["metadata"] == stateful_set["metadata"], cache.name


def test_the_config_has_the_same_hash(pairs):
    for cache, (_, config) in pairs:
        assert build_config(cache)["hash"] == config["hash"], cache.name
