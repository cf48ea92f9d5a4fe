"""A config and a spec as they are stored give what they gave before they were."""

import copy
import json

import pytest
from _shellac.contracts.errors import InputError
from _shellac.spec.config import build_config
from _shellac.spec.config_format import CONFIG_SPEC, read_config, stored
from _shellac.spec.documents import read_manifests
from _shellac.spec.resource import check, is_cache, with_defaults
from _shellac.spec.schema.types import Duration
from _shellac.spec.written import written_spec
from providers.host import CHECKOUT

from tests.support.manifests import manifest

FILES = [
    CHECKOUT / "tests/unit/released_caches.yaml",
    CHECKOUT / "examples/peers/varnishcluster/varnishcluster.yaml",
    *sorted((CHECKOUT / "examples").glob("*/cache.yaml")),
]
RESOURCES = [each.data for each in read_manifests(list(map(str, FILES))) if is_cache(each.data)]


def through_json(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda each: each["metadata"]["name"])
def test_a_stored_spec_and_a_stored_config_read_back_whole(resource):
    checked, written = check(resource), through_json(written_spec(resource))
    assert check(resource | {"spec": written}).spec == checked.spec
    assert written_spec(resource | {"spec": written}) == written
    config = build_config(checked)
    assert read_config(through_json(stored(config))) == config


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("spec", {}, "config.spec.backends: is missing"),
        ("spec", [], "config.spec: is no object"),
        ("spec.backends", "app", "config.spec.backends: is no list"),
        ("spec.backends", [{"name": "a", "connectionParameters": {}}], r"backends\[0\]: names no Service"),
        ("spec.debounce.duration", "soon", "debounce.duration: is no duration"),
        ("spec.vcl.values", [{}], r"values\[0\].name: is missing"),
        ("files", {"a": 1}, "config.files.a: is no text"),
        ("format", 99, "reads formats up to"),
        ("hash", "a b", "config.hash"),
    ],
)
def test_a_config_that_was_edited_out_of_shape_is_refused(path, value, message):
    config = inner = copy.deepcopy(build_config(check(manifest())))
    *parents, name = path.split(".")
    for parent in parents:
        inner = inner[parent]
    inner[name] = value
    with pytest.raises(InputError, match=message):
        read_config(config)


def test_a_newer_field_changes_no_config_until_its_author_sets_it(monkeypatch):
    released = build_config(check(manifest()))
    monkeypatch.setitem(CONFIG_SPEC.fields["drain"].fields, "linger", Duration(default="9s", since=2))
    plain = build_config(check(with_defaults(manifest(drain={}))))
    assert (stored(plain), plain["spec"]["drain"]["linger"]) == (stored(released | {"spec": plain["spec"]}), 9)
    assert (plain["hash"], read_config(released)) == (released["hash"], plain)
    for seconds in (9, 10):
        config = build_config(check(manifest(drain={"linger": seconds})))
        assert (config["format"], read_config(stored(config))["spec"]["drain"]["linger"]) == (2, seconds)


@pytest.mark.parametrize(
    ("spec", "seconds"),
    [
        ({}, None),
        ({"varnishParameters": {"default_ttl": "default"}}, None),
        ({"varnishParameters": {"default_ttl": 0}}, 0),
        ({"varnishParameters": {"default_ttl": "1y"}}, 365 * 86400),
        ({"varnishArgs": ["-t", "1.5m"]}, 90),
    ],
)
def test_a_config_has_the_users_own_default_ttl(spec, seconds):
    config = read_config(stored(build_config(check(manifest(**spec)))))
    assert (config["spec"].get("defaultTtl"), config["format"]) == (seconds, 1 if seconds is None else 3)


def test_a_default_ttl_that_varnishd_cannot_read_is_refused():
    (problem,) = check(manifest(varnishParameters={"default_ttl": "1h30m"})).problems
    assert str(problem).startswith("spec.varnishParameters.default_ttl: '1h30m' is not a duration")
