"""`shellac test` against this machine's varnishd."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from _shellac.diagnostics.cache_tests import SCHEMA
from providers.host import CHECKOUT
from shellac.cli import main

from tests.support.manifests import APP, manifest

HEADER = {"apiVersion": "shellac.varnish/v1alpha1", "kind": "CacheTest"}
GUIDE = (CHECKOUT / "docs/how-to/test-your-cache.md").read_text()


@pytest.fixture
def run(tmp_path, capsys):
    def run(spec, tests, *arguments, **fields):
        """`tests` maps each name to its steps."""
        suite = HEADER | fields | {"tests": [{"name": name, "steps": steps} for name, steps in tests.items()]}
        (tmp_path / "cache.yaml").write_text(yaml.safe_dump(manifest(**spec)))
        (tmp_path / "my tests.yaml").write_text(yaml.safe_dump(suite, sort_keys=False))
        status = main(["test", str(tmp_path), *arguments])
        return status, "".join(capsys.readouterr()).replace(f"{tmp_path}/", "")

    return run


def step(url="/", origin=None, sent=None, method="GET", **expect):
    return {"url": url, "method": method, "headers": sent or {}, "origin": origin, "expect": expect}


def test_the_example_and_the_guide_pass_without_root():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copytree(CHECKOUT / "examples/03-rules-and-snippets", folder, dirs_exist_ok=True)
        Path(folder, "guide.yaml").write_text(re.search(r"```yaml\n(.*?)```", GUIDE, re.S)[1])
        # The checkout may be closed to other users, so the code is loaded first.
        program = (
            "import os, sys, shellac.cli.test, encodings.idna, encodings.latin_1\n"
            "from _shellac.vcl.render import _environment\n"
            "[_environment().get_template(name) for name in _environment().list_templates()]\n"
            "if os.getuid() == 0: os.setgid(65534); os.setuid(65534)\n"
            "sys.exit(shellac.cli.main(['test', '.']))"
        )
        done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("5 passed, 0 failed\n"), done.stdout + done.stderr


def test_every_expectation_can_hold_and_can_fail(run):
    api = {"name": "api", "serviceRef": {"name": "api"}, "probe": {"expectedResponse": 204}}
    spec = {
        "preset": "wordpress",
        "esi": {"enabled": True},
        "cluster": {"enabled": True},
        "backends": [APP, api],
        "varnishParameters": {"default_ttl": "77"},
        "rules": [{"match": {"pathPrefix": "/api"}, "backend": "api", "grace": "1h"}],
        "vcl": {"snippets": {"vclRecv": 'if (req.url == "/old") { return (synth(301)); }'}},
    }
    page = {"headers": {"X-Name": "é"}, "body": "text"}
    right = {"outcome": "miss", "ttl": "77s", "grace": "1h", "backend": "api", "status": 200, "bodyContains": "ex"}
    right |= {"headers": {"x-name": "é"}, "absentHeaders": ["xkey"], "originUrl": "/api"}
    right |= {"originHeaders": {"X-Forwarded-Proto": "https"}, "absentOriginHeaders": ["Cookie"]}
    wrong = {"outcome": "hit", "ttl": "80s", "grace": "1m", "backend": "app", "status": 404, "bodyContains": "z"}
    wrong |= {"headers": {"X-Name": "e"}, "absentHeaders": ["Via"], "originUrl": "/"}
    wrong |= {"originHeaders": {"Host": "other"}, "absentOriginHeaders": ["Host"]}
    assert (
        right.keys() == wrong.keys() == SCHEMA.fields["tests"].item.fields["steps"].item.fields["expect"].fields.keys()
    )
    url = "https://shop.example.com/api?utm_source=x"
    with_esi = {"headers": {"Surrogate-Control": "content=ESI/1.0"}, "body": '<esi:include src="/part"/>!'}
    tests = {
        "right": [step(url, page, {"Cookie": "_ga=1"}, **right), step(url, outcome="hit", ttl=77, backend="api")],
        "wrong": [step(url, page, **wrong)],
        "logged in": [step(), step(sent={"Cookie": "wordpress_logged_in_1=x"}, outcome="pass")],
        "methods": [step(method="POST", outcome="pass"), step(method="ODD", outcome="pipe")],
        "synth": [step("/old", outcome="synth", status=301)],
        "esi": [
            step("/part", {"body": "part", "headers": {"Cache-Control": "private"}}, outcome="pass"),
            step("/page", with_esi, outcome="miss", bodyContains="part!", originUrl="/page"),
            step("/page", outcome="hit", bodyContains="part!"),
        ],
        "not asked": [step(), step(absentOriginHeaders=["Cookie"])],
    }
    status, said = run(spec, tests)
    assert (status, re.findall(r"FAILED +(.*)", said)) == (1, ["wrong", "not asked"]), said
    assert set(re.findall(r"my tests.yaml:\d+: tests\[1\].steps\[0\].expect.(\w+)", said)) == wrong.keys()
    assert "expect.ttl: expected 1m20s, but got 1m17s" in said
    assert said.endswith("5 passed, 2 failed\n")


def test_the_backends_of_a_full_override_are_stand_ins(run):
    """Its addresses are on loopback and closed, so a fetch that went there would get a 503."""
    vcl = """vcl 4.1;
    backend shop { .host = "127.0.0.1"; .port = "1"; .probe = { .url = "/"; .initial = 3; } }
    backend blog { .port = "1";  # .host = "commented";
      .host = "127.0.0.1"; .host_header = "blog"; }
    sub vcl_recv { if (req.url ~ "^/blog") { set req.backend_hint = blog; } }"""
    steps = [step(backend="shop", outcome="miss"), step("/blog", backend="blog", status=200), step(outcome="hit")]
    assert run({"vcl": {"fullOverride": vcl}}, {"routes": steps}) == (0, "ok      routes\n1 passed, 0 failed\n")


def test_a_template_gets_the_tests_values(run):
    _, document = yaml.safe_load_all((CHECKOUT / "examples/templates/jinja.yaml").read_text())
    tests = {"ttl": [step(outcome="miss", ttl=42, backend="app"), step(outcome="hit")]}
    assert run(document["spec"], tests, values={"tuning": {"ttl": 42}}) == (0, "ok      ttl\n1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("spec", "steps", "fields", "words"),
    [
        ({}, [step(outcom="hit")], {}, "expect.outcom: unknown field; did you mean outcome?"),
        ({}, [step("news", status=200)], {}, "tests[0].steps[0].url: 'news' is neither a URL"),
        ({}, [step()], {}, "tests[0]: expects nothing"),
        ({}, [step(status=200)], {"kind": "CacheTests"}, "did you mean CacheTest?"),
        ({}, [step(status=200)], {"kind": None}, "kind: is required"),
        ({}, [step(status=200)], {"cache": "other"}, "cache: must name exactly one of the caches given: web"),
        ({}, [step(status=200)], {"values": {"x": 1}}, "values: must give exactly the entries"),
        ({"vcl": {"snippets": {"vclRecv": "oops;"}}}, [step(status=200)], {}, "spec.vcl.snippets.vclRecv: line 1"),
    ],
)
def test_bad_input_gets_the_file_the_line_and_the_cause(run, spec, steps, fields, words):
    status, said = run(spec, {"one": steps}, **fields)
    assert status == 1
    assert words in said
    assert re.fullmatch(r"[a-z ]+\.yaml:\d+: .*\n", said)


def test_running_no_test_is_a_failure(run):
    status, said = run({}, {"one": [step(status=200)]}, "-k", "two")
    assert (status, "holds no test with 'two'" in said) == (1, True)


def test_the_guide_lists_every_field():
    def names(schema):
        for name, field in getattr(getattr(schema, "item", schema), "fields", {}).items():
            yield name
            yield from names(field)

    assert [name for name in names(SCHEMA) if not re.search(rf"`(\w+\.)?{name}`|^{name}:", GUIDE, re.M)] == []


def test_a_purge_and_a_failing_origin_can_be_modelled(run):
    page = {"body": "old", "headers": {"Cache-Control": "max-age=1", "xkey": "news"}}
    steps = [
        {"url": "/a?utm_id=1", "origin": page, "expect": {"outcome": "miss"}},
        {"url": "/b"},
        {"wait": "1.1s", "origin": {"down": True}},
        {"url": "/a", "expect": {"outcome": "stale", "bodyContains": "old"}},
        {"purge": {"urls": ["/a?utm_id=2"]}, "url": "/a", "expect": {"status": 503}},
        {"purge": {"tags": ["news"], "soft": True}, "url": "/b", "expect": {"outcome": "stale"}},
        {"purge": {"tags": ["news"]}, "url": "/b", "expect": {"status": 503}},
    ]
    status, said = run({"rules": [{"ignoreQueryParameters": ["utm_*"], "grace": "0s"}]}, {"outage": steps})
    assert status == 0 and "1 passed, 0 failed" in said, said


def test_junit(run, tmp_path):
    report = tmp_path / "reports/junit.xml"
    assert run({}, {"good": [step(status=200)], "<bad>": [step(status=404)]}, "--junit", str(report))[0] == 1
    (suite,) = ElementTree.parse(report).getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert {case.get("name"): len(case) for case in suite} == {"good": 0, "<bad>": 1}
    assert "expected 404, but got 200" in suite.find("*/failure").text


def test_validate_finds_a_misspelt_key_in_a_test(run, tmp_path, capsys):
    run({}, {"a": [step(outcom="hit")]})
    for given in (tmp_path, tmp_path / "my tests.yaml"):
        assert main(["validate", "--no-compile", str(given)]) == 1
        assert "did you mean outcome?" in capsys.readouterr().err
