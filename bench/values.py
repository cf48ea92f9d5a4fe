"""How long a template's value takes from an edit to the first response that has it, in a pod made of processes."""

from __future__ import annotations

import base64
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.support.lab import lab
from tests.support.pods import PodCache
from tests.support.waiting import wait_until

EDITS = 15
TEMPLATE = """vcl 4.1; backend nobody none;
sub vcl_recv { return (synth(200, "<< values.map.n >> << secrets.secret.n >> << values.file.n >> ")); }
sub vcl_synth { set resp.http.Values = resp.reason; }
"""
SPEC = {
    "vcl": {
        "template": TEMPLATE,
        "values": [
            {"name": "map", "configMap": "values"},
            {"name": "secret", "secret": "values"},
            {"name": "file", "file": "/run/values/values.yaml"},
        ],
    },
    "pod": {"volumes": [{"name": "v", "emptyDir": {}}], "volumeMounts": [{"name": "v", "mountPath": "/run/values"}]},
}


def _milliseconds(cache: PodCache, edit: Callable[[str], object], text: str) -> float:
    started = time.monotonic()
    edit(text)
    wait_until(lambda: text in cache.get("/").headers["Values"].split(), interval=0.005)
    return 1000 * (time.monotonic() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, lab(Path(folder)) as kube, kube.fresh_namespace() as namespace:

        def write(kind: str, text: str) -> None:
            kube.apply(
                {"apiVersion": "v1", "kind": kind, "metadata": {"name": "values"}, "data": {"n": text}}, namespace
            )

        edits: dict[str, Callable[[str], object]] = {
            "ConfigMap": lambda text: write("ConfigMap", text),
            "Secret": lambda text: write("Secret", base64.b64encode(text.encode()).decode()),
        }
        for edit in edits.values():
            edit("first")
        with PodCache(kube, namespace, SPEC, mounted={"run/values/values.yaml": "n: first"}) as cache:
            edits["file"] = lambda text: (cache.pods[0].folder / "run/values/values.yaml").write_text(f"n: {text}")
            print("source     median ms  worst ms")
            for source, edit in edits.items():
                times = [_milliseconds(cache, edit, f"{source}{number}") for number in range(EDITS)]
                print(f"{source:10}{statistics.median(times):10.0f}{max(times):10.0f}")
