"""How rendering a template grows with the endpoints, against the time that varnishd takes to compile the result.

Each figure is the median CPU time of several runs, so a busy machine does not bend the curve. The engine keeps its
parsed template between them, as it does in the agent.
"""

from __future__ import annotations

import resource
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.spec.documents import read_manifests
from _shellac.templating import render_template
from _shellac.vcl import RenderedVCL
from shellac.varnishd import compile_check

EXAMPLES = Path(__file__).parent.parent / "examples"
SIZES = (100, 300, 1000)


def _topology(group: str, count: int) -> Topology:
    endpoints = tuple(Endpoint(f"pod-{index}", f"2001:db8::{index + 1:x}", 8080) for index in range(count))
    peers = tuple(Endpoint(f"cache-{index}", f"192.0.2.{index + 1}", 8080) for index in range(3))
    return Topology("cache-0", peers=peers, groups=(BackendGroup(group, group, endpoints),), values={"tuning": {}})


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _milliseconds(action: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = _cpu_seconds()
        action()
        times.append(_cpu_seconds() - started)
    return 1000 * statistics.median(times)


def main() -> None:
    go = read_manifests([EXAMPLES / "peers/k8s-httpcache/configmap.yaml"])[0].data["data"]["edge.vcl"]
    jinja = read_manifests([EXAMPLES / "templates/jinja.yaml"])[1].data["spec"]["vcl"]["template"]
    print("syntax  endpoints  render ms  us each  compile ms  render/compile")
    for syntax, template, group in (("go", go, "shop-web"), ("jinja", jinja, "app")):
        each = []
        for count in SIZES:
            render = partial(render_template, {"template": template}, "template", topology=_topology(group, count))
            text = render().text
            vcl = RenderedVCL(text=text, origins=(("template", 0),) * (text.count("\n") + 1))
            if error := compile_check(vcl):
                raise error
            rendering, compiling = _milliseconds(render, 15), _milliseconds(partial(compile_check, vcl), 3)
            each.append(1000 * rendering / count)
            print(f"{syntax:6}{count:11}{rendering:11.1f}{each[-1]:9.1f}{compiling:12.0f}{rendering / compiling:16.3f}")
        print(f"{syntax}: an endpoint costs {each[-1] / each[0]:.2f} times as much at {SIZES[-1]} as at {SIZES[0]}")
