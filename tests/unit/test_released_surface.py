"""Whatever was written against the last release still finds the names that it uses."""

import functools
import shutil

import pytest
from providers.host import CHECKOUT

from tests.support import surface
from tests.support.released import released_tree

CRD, VALUES = "operator/chart/files/vinylcache.yaml", "operator/chart/values.schema.json"
CACHE, ROLE = "plugins/modules/cache.py", "roles/remove/meta/argument_specs.yml"
CLI, AGENT = "operator/shellac/cli", "operator/shellac/agent"
# Edits of the release itself: the reader, a file, a text in it, its replacement, and what must be reported.
EDITS = [
    (surface.fields, CRD, " hotCopies:", " copies:", "spec.cluster.hotCopies.size is gone"),
    (surface.fields, CRD, " readyReplicas:", " ready:", "status.readyReplicas is gone"),
    (surface.fields, CRD, "- round_robin", "- robin", "spec.director.type no longer takes round_robin"),
    (surface.fields, CRD, "- entrypoint", "- branch", "spec.vcl.configMap.branch has become required"),
    (surface.options, CACHE, "  wait_timeout:", "  timeout:", "modules/cache wait_timeout is gone"),
    (surface.options, CACHE, "patched, absent]", "patched]", "modules/cache state no longer takes absent"),
    (surface.options, CACHE, "  wait:\n", "  wait:\n    required: true\n", "cache wait has become required"),
    (surface.options, CACHE, "  wait:\n", "  new: {required: true}\n  wait:\n", "cache new has become required"),
    (surface.options, CACHE, "  wait:\n", "  new: {type: str}\n  wait:\n", None),
    (surface.options, "plugins/doc_fragments/connection.py", "  proxy:", "  via:", "modules/warm proxy is gone"),
    (surface.return_values, CACHE, "vcl_hash:", "hash:", "cache caches vcl_hash is gone"),
    (surface.role_variables, ROLE, "shellac_wait:", "wait:", "remove/main shellac_wait is gone"),
    (surface.role_variables, ROLE, "default: 600", "required: true", "shellac_wait_timeout has become required"),
    (surface.playbooks, "playbooks/warm.yml", "shellac_rate", "rate", "warm shellac_rate is gone"),
    (surface.playbooks, "playbooks/remove.yml", None, None, "remove is gone"),
    (surface.flags, f"{CLI}/convert.py", '"--name"', '"--title"', "shellac convert --name is gone"),
    (surface.flags, f"{CLI}/convert.py", '"--name",', '"--name", required=True,', "--name has become required"),
    (surface.flags, f"{CLI}/schema.py", "list(FORMATS)", '["crd"]', "--format no longer takes markdown"),
    (surface.routes, f"{AGENT}/api.py", "web.delete(", "web.post(", "agent DELETE /v1/config is gone"),
    (surface.chart_values, VALUES, '"extraKinds"', '"moreKinds"', "values.extraKinds is gone"),
    (surface.metrics, f"{AGENT}/metrics/__init__.py", '"vcl_error"', '"error"', "vinyl_vcl_error is gone"),
    (surface.metrics, "operator/shellac/shim/metrics.py", "_shards", "_pods", "vinyl_operator_shards is gone"),
    (surface.environment_variables, "roles/website/tasks/main.yml", "_HOST", "_NAME", "SHELLAC_WEBSITE_HOST is gone"),
]


@functools.cache
def released(reader):
    return dict(reader(released_tree()))


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(released_tree(), tmp_path_factory.mktemp("surface") / "tree")


@pytest.mark.parametrize("reader", surface.READERS, ids=lambda reader: reader.__name__)
def test_nothing_that_was_released_is_gone(reader):
    assert surface.breaks(released(reader), dict(reader(CHECKOUT))) == []


@pytest.mark.parametrize(("reader", "file", "old", "new", "expected"), EDITS, ids=[str(edit[4]) for edit in EDITS])
def test_each_check_can_fail(copy, reader, file, old, new, expected):
    path = copy / file
    text = path.read_text()
    try:
        if old:
            assert old in text
            path.write_text(text.replace(old, new))
        else:
            path.unlink()
        found = surface.breaks(released(reader), dict(reader(copy)))
    finally:
        path.write_text(text)
    assert any(line.endswith(expected) for line in found) if expected else not found, found


def test_every_reader_has_been_seen_to_fail():
    assert {edit[0] for edit in EDITS if edit[4]} == set(surface.READERS)
