"""Validation leaves a spec alone, never raises, and normalisation gives what the first release gave."""

import copy
import datetime
import functools
import itertools
import json

import pytest
from _shellac.spec import resource
from _shellac.spec.config import build_config
from _shellac.spec.documents import read_manifests
from _shellac.spec.resource import check, is_cache
from providers.host import CHECKOUT

from tests.support.manifests import APP, manifest
from tests.support.released import API_VERSION, BY_FORMAT, run_released

RELEASED = """
import json, sys
from _shellac_core import config, resource
caches = [resource.check(each) for each in json.load(sys.stdin)]
print(json.dumps([each.spec and [each.spec, config.build_config(each)["hash"]] for each in caches]))
"""
WORKDIR = [{"name": "shellac-workdir", "mountPath": "/v"}]
VARIANTS = [
    [{}, {"resources": {"limits": {"memory": "200Mi"}}}, {"resources": {"requests": {"memory": "2Gi"}}}],
    [{}, {"cluster": {"enabled": True}}, {"cluster": {"enabled": True, "hotCopies": {"size": "20Mi"}}}],
    [
        {},
        {
            "storage": [
                {"name": "a", "type": "malloc"},
                {"name": "b", "type": "malloc", "size": "64Mi", "path": "/x//y"},
            ]
        },
        {"storage": [{"name": "Transient", "type": "file", "size": "1Gi", "path": "/var/run/../cache//f/t"}]},
    ],
    [
        {},
        {"varnishArgs": ["-s", "file,/data/./a,1G", "-smalloc", "-l", "8m", "-h", "classic", "-pthread_pool_min=9000"]},
        {"varnishParameters": {"thread_pool_max": 20, "backend_idle_timeout": 9}},
    ],
    [
        {"monitoring": {"enabled": True}, "pod": {"sidecars": [{"name": "a", "volumeMounts": WORKDIR}]}},
        {"backends": [APP | {"probe": {"window": 2}, "connectionParameters": {"idleTimeout": 4}}]},
        {"backends": [APP | {"serviceRef": {"name": "app", "namespace": "default"}}], "vcl": {"template": "vcl 4.1;"}},
    ],
]
DOCUMENTS = [manifest(**functools.reduce(dict.__or__, parts)) for parts in itertools.product(*VARIANTS)]
DEEP = functools.reduce(lambda inner, _: [inner], range(2000), [])
UNEXPECTED = [None, True, -1, 10**5000, float("nan"), "", "\ud800", ["1Gi"], {None: 1, 2: {}}, datetime.date.min, DEEP]


def holds(today, released):
    """Fields that came later may be there too."""
    if isinstance(released, dict):
        return all(key in today and holds(today[key], item) for key, item in released.items())
    if isinstance(released, list):
        return len(today) == len(released) and all(map(holds, today, released))
    return today == released


def test_spec_and_hash_are_those_of_the_release():
    """Apart from the sizes that come from the memory, of which pages now get more."""
    documents = [each | {"apiVersion": API_VERSION} for each in DOCUMENTS if "resources" not in each["spec"]]
    released = json.loads(run_released(RELEASED, input=json.dumps(documents), commit=BY_FORMAT[1]))
    assert all(released)
    for document, (spec, config_hash) in zip(documents, released, strict=True):
        checked = check(document)
        assert holds(checked.spec, spec) and build_config(checked)["hash"] == config_hash, document


def test_the_checks_and_normalisation_change_nothing_that_they_are_given():
    for document in DOCUMENTS[::7]:
        findings = resource.Findings()
        spec = resource.vinylcache.SPEC.read(document["spec"], "spec", findings)
        before = copy.deepcopy(spec)
        options = resource._check_together(check(document), spec, findings)
        assert resource.normalised(spec, "default", options) != before
        assert spec == before


def damaged(data):
    """Copies with one place replaced."""
    for key, item in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        for value in (*UNEXPECTED, *damaged(item)):
            other = copy.copy(data)
            other[key] = value
            yield other


@pytest.mark.parametrize("file", ["tests/unit/released_caches.yaml", "examples/peers/varnishcluster"])
def test_no_value_in_any_place_makes_check_raise(file):
    caches = [each.data for each in read_manifests([CHECKOUT / file]) if is_cache(each.data)]
    verdicts = [check(document) for cache in caches[-2:] for document in damaged(cache)]
    assert json.dumps([each.spec for each in verdicts], allow_nan=False)
    assert {bool(each.problems) for each in verdicts} == {True, False}
