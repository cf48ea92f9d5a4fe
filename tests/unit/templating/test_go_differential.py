"""Shellac's Go engine against Go's own text/template, on generated templates.

They run once with Go's functions alone, and once with the real Sprig from Debian's golang-github-masterminds-sprig-dev.
SHELLAC_TEST_GO_CASES sets their number, and SHELLAC_TEST_SPRIG another GOPATH that has Sprig.
"""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest
from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.templating import TemplateError, render_template

from tests.unit.templating.go_cases import BUILTINS, SPRIG, Generator

CASES = int(os.environ.get("SHELLAC_TEST_GO_CASES", "2000"))
GOPATH = os.environ.get("SHELLAC_TEST_SPRIG", "/usr/share/gocode")
TOPOLOGY = Topology(
    pod="cache-0",
    zone="a",
    peers=(Endpoint("cache-0", "192.0.2.1", 8080, zone="a"), Endpoint("cache-1", "192.0.2.2", 8080, zone="b")),
    groups=(
        BackendGroup("web", "web", (Endpoint("web-x", "2001:db8::1", 80, zone="a", node="n1", for_zones=("a", "b")),)),
        BackendGroup("idle", "idle"),
    ),
    values={
        **{"text": 'Grüße, <b> & "you"', "blank": "", "count": 3, "zero": 0, "ratio": 0.25, "yes": True, "no": False},
        **{"words": ["b", "a", "c", "a"], "none": [], "map": {"z": 1, "a": "x", "m": {"k": 2.5}}},
    },
)


def rendered_by_go(sources, with_sprig):
    command = ["go", "run", *(["-tags", "sprig", "."] if with_sprig else ["main.go"])]
    folder = Path(__file__).with_name("go_oracle")
    environment = {**os.environ, "CGO_ENABLED": "0", "GO111MODULE": "off", "GOPATH": GOPATH}
    reply = subprocess.check_output(command, cwd=folder, env=environment, input=json.dumps(sources), text=True)
    return [None if text is None else base64.b64decode(text).decode(errors="replace") for text in json.loads(reply)]


def rendered_by_shellac(source):
    try:
        return render_template({"template": source}, "template", dialect="k8s-httpcache-legacy", topology=TOPOLOGY).text
    except TemplateError as error:
        assert error.line > 0, source
        return error


@pytest.mark.parametrize("with_sprig", [False, True], ids=["go", "sprig"])
def test_generated_templates_give_the_same_text_or_fail_alike(with_sprig):
    calls = BUILTINS
    if with_sprig:  # Sprig replaces `slice`; Shellac keeps Go's
        calls = {
            kind: [call for call in BUILTINS.get(kind, []) + SPRIG[kind] if "slice " not in call] for kind in SPRIG
        }
    sources, damaged = zip(*(Generator(seed, calls).template() for seed in range(CASES)), strict=True)
    expected = rendered_by_go(sources, with_sprig)
    differences, forgiven = [], 0
    for source, is_damaged, theirs in zip(sources, damaged, expected, strict=True):
        ours = rendered_by_shellac(source)
        if isinstance(ours, TemplateError):
            # Go goes on with `<no value>` or `%!d(string=x)` in its text, where Shellac fails on purpose.
            on_purpose = is_damaged and ("has no value" in ours.cause or ours.cause.startswith("printf:"))
            if theirs is None or on_purpose:
                continue
        elif (is_damaged or with_sprig) and (theirs is None or "%!" in theirs):
            forgiven += 1  # such as an int64 for an int, which Go tells apart and Shellac does not
            continue
        if ours != theirs:
            differences.append((len(source), source.partition("<<define")[0], theirs, ours))
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(map(repr, sorted(differences)[:12]))
    assert forgiven <= CASES * (0.1 if with_sprig else 0.002)
    assert CASES * 0.6 < sum(text is not None for text in expected) < CASES * 0.95
