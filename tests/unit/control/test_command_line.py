"""validate, render and schema as a user runs them."""

import json
import os
import subprocess
import sys

import jsonschema
import pytest
import yaml
from _shellac.spec.generated import FORMATS
from providers.host import CHECKOUT
from shellac.cli import main

from tests.support.manifests import manifest

EXAMPLES = sorted(CHECKOUT.glob("examples/[0-9]*/cache.yaml"))
BROKEN = """\
apiVersion: vinyl.bluedynamics.eu/v1
kind: VinylCache
metadata: {name: web}
spec:
  backends: [{name: app, serviceRef: {name: app}}]
  vcl:
    snippets:
      vclRecv: |
        set req.http.A = "fine";
        set req.htp.B = "not fine";
"""


def shellac(*arguments, **options):
    return subprocess.run(["shellac", *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def test_the_examples_are_valid_and_fit_the_json_schema(capsys):
    schema = json.loads((CHECKOUT / "docs/reference/vinylcache.schema.json").read_text())
    assert len(EXAMPLES) >= 5
    for example in EXAMPLES:
        assert main(["validate", "--no-compile", str(example)]) == 0, capsys.readouterr().err
        for document in yaml.safe_load_all(example.read_text()):
            if document["kind"] == "VinylCache":
                jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError, match="replica"):
        jsonschema.validate(manifest(replica=1), schema)


def test_validate_points_at_the_line_that_does_not_compile():
    done = shellac("validate", "-", input=BROKEN)
    assert done.returncode == 1
    assert done.stderr.startswith("<stdin>:10: spec.vcl.snippets.vclRecv: line 2: ")
    assert "req.htp.B" in done.stderr
    assert shellac("validate", "-", input=BROKEN.replace("htp", "http")).stdout.endswith("its VCL compiles\n")


def test_validate_follows_a_config_map_among_the_files(tmp_path, capsys):
    cache, files = tmp_path / "cache.json", tmp_path / "files.yaml"
    cache.write_text(json.dumps(manifest(vcl={"configMap": {"name": "files", "entrypoint": "main.vcl"}})))
    files.write_text("kind: ConfigMap\nmetadata: {name: files}\ndata:\n  main.vcl: |\n    vcl 4.1;\n    wrong;\n")
    assert main(["validate", str(cache)]) == 0
    assert "not compiled: the ConfigMap files is not among the files" in capsys.readouterr().out
    assert main(["validate", str(tmp_path)]) == 1
    assert capsys.readouterr().err.startswith(f"{files}:6: data.main.vcl: line 2: ")


@pytest.mark.parametrize(
    ("data", "more", "said"),
    [
        ("{main.vcl.tmpl: 'vcl 4.1;'}", "", "its VCL compiles"),
        ("{other.vcl: 'vcl 4.1;'}", "", "has no key main.vcl; it has other.vcl"),
        ("{main.vcl: [vcl]}", "", "files.yaml:3: data.main.vcl: must be a single value"),
        ("[vcl]", "", "files.yaml:3: data: must be a mapping"),
        (
            "{main.vcl: a}",
            "---\nkind: ConfigMap\nmetadata: {name: files}\n",
            "files.yaml:6: metadata.name: the ConfigMap",
        ),
    ],
)
def test_validate_checks_that_config_map(tmp_path, capsys, data, more, said):
    vcl = {"configMap": {"name": "files", "entrypoint": "main.vcl"}}
    (tmp_path / "cache.json").write_text(json.dumps(manifest(vcl=vcl)))
    (tmp_path / "files.yaml").write_text(f"kind: ConfigMap\nmetadata: {{name: files}}\ndata: {data}\n{more}")
    assert main(["validate", str(tmp_path)]) == (0 if "compiles" in said else 1)
    assert said in "".join(capsys.readouterr())


def test_validate_says_when_there_is_no_varnishd():
    hidden = "import shutil, sys, shellac.cli; shutil.which = lambda *a, **k: None; sys.exit(shellac.cli.main())"
    done = subprocess.run([sys.executable, "-c", hidden, "validate", EXAMPLES[0]], capture_output=True, text=True)
    assert (done.returncode, done.stdout.rpartition("; ")[2]) == (
        0,
        "its VCL was not compiled: varnishd is not installed\n",
    )


def test_warnings_fail_only_with_strict(tmp_path, capsys):
    (path := tmp_path / "a.json").write_text(json.dumps(manifest(monitoring={"dashboard": {"namespace": "a"}})))
    assert [main(["validate", "--no-compile", *more, str(path)]) for more in ([], ["--strict"])] == [0, 1]
    assert f"warning: {path}:1: spec.monitoring.dashboard.namespace: has no effect" in capsys.readouterr().err


def test_no_cache_a_missing_file_and_a_name_used_twice_are_refused(tmp_path, capsys):
    (empty := tmp_path / "empty.yaml").touch()
    for paths, cause in [
        ([empty], "holds no VinylCache"),
        ([tmp_path / "x"], "No such file"),
        (EXAMPLES[:2], "already"),
    ]:
        assert main(["validate", "--no-compile", *map(str, paths)]) == 1
        assert cause in capsys.readouterr().err


def test_render_prints_the_objects_or_the_vcl(capsys):
    assert main(["render", "-n", "shop", str(EXAMPLES[2])]) == 0
    objects = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(capsys.readouterr().out)}
    assert objects["StatefulSet", "web"]["metadata"]["namespace"] == "shop"
    assert main(["render", "-n", "shop", "--vcl", str(EXAMPLES[2])]) == 0
    vcl = capsys.readouterr().out
    assert "X-Served-By" in vcl
    assert vcl == objects["ConfigMap", "web-vcl"]["data"]["preview.vcl"]


@pytest.mark.parametrize("kind", ["VinylCache", "VarnishCluster"])
@pytest.mark.parametrize(
    ("form", "path"),
    [
        ("crd", "operator/chart/files/{}.yaml"),
        ("json-schema", "docs/reference/{}.schema.json"),
        ("markdown", "docs/reference/{}.md"),
    ],
)
def test_generated_files_are_current(kind, form, path):
    path = path.format(kind.lower())
    is_current = (CHECKOUT / path).read_text() == FORMATS[form](kind)
    assert is_current, f"run: shellac schema {kind} --format {form} > {path}"


def test_help_has_examples_and_the_shell_completes_options(tmp_path):
    assert "examples:\n  shellac validate cache.yaml" in shellac("validate", "--help").stdout
    assert "complete" in shellac("completion", "bash").stdout
    line = "shellac validate --st"
    asking = {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line))}
    shellac(env=os.environ | asking | {"_ARGCOMPLETE_STDOUT_FILENAME": str(tmp_path / "out")})
    assert (tmp_path / "out").read_text().strip() == "--strict"
