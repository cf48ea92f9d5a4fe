import os
import re
import shutil
import subprocess

import pytest
import yaml
from _shellac.contracts.topology import sample_topology
from _shellac.spec.checks.versions import PARAMETERS_SINCE, REMOVED_FROM_VCL
from _shellac.spec.config import build_config
from _shellac.spec.parameters import LOCKED_PARAMETERS, OWN_PARAMETERS
from _shellac.spec.resource import check
from _shellac.spec.schema.vinylcache import SPEC
from _shellac.spec.varnish_versions import DEFAULT_VARNISH_IMAGE, image_refusal, image_version, image_warning
from _shellac.vcl import render_vcl
from _shellac.vcl.quoting import words
from providers.local_varnish import programs_folder
from shellac.cli import main
from shellac.varnishd import find_program

from tests.support.manifests import manifest

DIGEST = "@sha256:" + "7" * 64


@pytest.mark.parametrize(
    ("image", "major", "warning"),
    [
        (DEFAULT_VARNISH_IMAGE, 9, ""),
        ("varnish:9", 9, ""),
        ("varnish:9.1.0-alpine", 9, ""),
        ("registry.example:5000/mirror/vinyl-cache:9.0.1", 9, ""),
        ("varnish:8", 8, "is Varnish 8.0, which is past its end of life"),
        ("varnish:7", 7, "is Varnish 7.7, which is past its end of life"),
        ("varnish:7.1", 7, "is Varnish 7.1, which is not supported"),
        ("docker.io/library/varnish:7.7.3-alpine", 7, "is Varnish 7.7, which is past its end of life"),
        (f"registry.example:5000/varnish:7.6{DIGEST}", 7, "is Varnish 7.6, which is past its end of life"),
        ("varnish:7.5.0", 7, "is Varnish 7.5, which is not supported"),
        ("varnish:6.0.16", 6, "is Varnish 6.0, which is not supported"),
        ("varnish:stable", 6, "is Varnish 6.0, which is not supported"),
        (f"varnish:stable-alpine{DIGEST}", 6, "is Varnish 6.0, which is not supported"),
        ("varnish:10.0", 10, "newer than any"),
        ("varnish", None, ""),
        ("varnish:latest", None, ""),
        ("varnish:fresh-alpine", None, ""),
        (f"varnish{DIGEST}", None, ""),
        ("registry.example:6/varnish", None, ""),
        ("localhost/varnish:6e1f00d2c3b4", None, ""),
        ("localhost/varnish:20260101", None, ""),
        ("registry.example/shop/edge:1.4", None, ""),
        ("registry.example/varnish/edge:stable", None, ""),
        ("", None, ""),
    ],
)
def test_what_an_images_name_tells(image, major, warning):
    assert (image_version(image) or [None])[0] == major
    said = image_refusal(image) or image_warning(image)
    assert warning in said
    assert bool(said) == bool(warning)
    assert [each.field for each in check(manifest(image=image or None)).problems] == ["spec.image"] * (
        "not supported" in warning
    )


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        ({}, ""),
        ({"varnishParameters": {"thread_pool_min": 10}}, "thread_pool_min: is raised to 20"),
        ({"image": "varnish:7.6"}, "spec.image: varnish:7.6 is Varnish 7.6"),
        ({"varnishParameters": {"uncacheable_ttl": 5}}, ""),
        ({"image": "varnish:7.7", "varnishArgs": ["-p", "uncacheable_ttl=5"]}, "uncacheable_ttl: needs Varnish 8.0"),
        ({"vcl": {"snippets": {"vclSynth": 'synthetic("a");'}}}, ""),
        ({"image": "varnish:9.1", "vcl": {"snippets": {"vclSynth": 'synthetic("a");'}}}, "vclSynth: synthetic is gone"),
        ({"image": "varnish:9.1", "vcl": {"snippets": {"vclSynth": 'set resp.body = "synthetic";'}}}, ""),
        ({"vcl": {"fullOverride": 'include "shellac.vcl"; set beresp.storage_hint = "a";'}}, "use beresp.storage"),
    ],
)
def test_a_spec_is_checked_against_its_images_version(spec, warning):
    checked = check(manifest(**spec))
    assert not checked.problems
    assert warning in "\n".join(map(str, checked.warnings))
    assert bool(checked.warnings) == bool(warning)


@pytest.mark.parametrize("version", ["7.7", "9"])
def test_the_check_knows_each_versions_parameters(version):
    listing = subprocess.check_output([programs_folder(version) / "varnishd", "-x", "parameter"], text=True)
    real = set(re.findall(r"^[a-z][a-z0-9_]+$", listing, re.MULTILINE)) - {*LOCKED_PARAMETERS, *OWN_PARAMETERS}
    for name in real | PARAMETERS_SINCE.keys():
        checked = check(manifest(image=f"varnish:{version}", varnishParameters={name: "50"}))
        complaints = [each for each in checked.problems + checked.warnings if each.field.endswith(f".{name}")]
        assert bool(complaints) == (name not in real), complaints or name


@pytest.mark.parametrize("preset", [None, *SPEC.fields["preset"].choices])
def test_generated_vcl_uses_nothing_that_a_later_version_drops(preset):
    config = build_config(check(manifest(preset=preset, cluster={"enabled": True})))
    text = render_vcl(config, sample_topology("web", config["spec"]["backends"])).text
    assert not REMOVED_FROM_VCL.keys() & set(words(text))


@pytest.mark.parametrize(("command", "said"), [("validate", "its VCL compiles"), ("test", "passed")])
def test_local_commands_find_the_forks_programs(command, said, monkeypatch, capsys):
    folder = programs_folder("9", prefix="vinyl")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    assert [find_program(name) for name in ("varnishd", "varnishadm")] == [f"{folder}/vinyld", f"{folder}/vinyladm"]
    assert main([command, "examples/03-rules-and-snippets"]) == 0
    assert said in capsys.readouterr().out


@pytest.mark.parametrize(("command", "said"), [("validate", "its VCL compiles"), ("test", "passed")])
def test_local_commands_leave_out_what_the_machines_varnish_lacks(command, said, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", f"/usr/sbin:/usr/bin:{os.environ['PATH']}")
    example = shutil.copytree("examples/03-rules-and-snippets", tmp_path / "example")
    cache = yaml.safe_load((example / "cache.yaml").read_text())
    cache["spec"]["backends"][0]["connectionParameters"] = {"maxConnections": 9}
    (example / "cache.yaml").write_text(yaml.safe_dump(cache))
    assert main(["render", "--vcl", str(example / "cache.yaml")]) == 0
    assert ".wait_limit" in capsys.readouterr().out
    assert main([command, str(example)]) == 0
    assert said in capsys.readouterr().out
