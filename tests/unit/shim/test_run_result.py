import json

import pytest
from _shellac.contracts.run_result import RunResult

SECRET = {"kind": "Secret", "metadata": {"name": "a", "uid": "1"}, "data": {"key": "c2VjcmV0"}}


def test_a_result_survives_its_file_without_a_secrets_data():
    given = {"error": None, "runAfter": 5, "dependsOn": [{"kind": "Theme", "name": "calm"}], "objects": [SECRET]}
    stored = json.loads(RunResult.read(given).as_json())
    assert stored == {
        "changed": False,
        "error": "",
        "retry": True,
        "objects": [SECRET | {"data": {"key": ""}}],
        "dependsOn": [{"kind": "Theme", "name": "calm", "namespace": "", "resourceVersion": ""}],
        "observes": [],
        "runAfter": 5,
        "observeAfter": None,
    }
    assert json.loads(RunResult.read(stored).as_json()) == stored


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([], "expected a mapping, not list"),
        ({"runafter": 1}, "runafter: unknown key"),
        ({"runAfter": "soon"}, "runAfter: could not convert"),
        ({"observeAfter": float("nan")}, "observeAfter: must be a number"),
        ({"objects": 1}, "objects: "),
        ({"objects": [{"kind": "Service", "metadata": {"name": "a"}}]}, "objects: an entry has no uid"),
        ({"dependsOn": ["a"]}, "dependsOn: expected a mapping"),
        ({"observes": [{"kind": "Pod", "labels": ["a"]}]}, "observes: expected a mapping"),
    ],
)
def test_a_result_that_cannot_be_used_names_its_key(given, words):
    with pytest.raises(ValueError, match=words):
        RunResult.read(given)
