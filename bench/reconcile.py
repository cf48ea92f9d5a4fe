"""CPU seconds for one reconcile that changes something, beside the usual Ansible operator.

The usual pattern is a cold ansible-runner with one `kubernetes.core.k8s` task for each object. It gets its objects
ready-made and writes no status, both in its favour. Shellac's figures hold all of the operator's processes.
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from tests.support.operator import IMAGES
from tests.support.playbooks import run_playbook

from ._fleet import NAMESPACE, Fleet, changed_cache, cpu_seconds, plot, private_operator, side_package

_BATCH, _LONE = 60, 15


def main() -> None:
    collections = side_package("ansible==12.*", "--no-deps")
    with private_operator() as operator, tempfile.TemporaryDirectory() as folder:
        objects = _objects(Path(folder))
        usual = {
            f"usual, {len(part)} objects": _usual(operator.kube, part, collections, Path(folder))
            for part in (objects, objects[:8])
        }
        ours = _operator(operator) | _deploy(operator.kube, Path(folder))
    whole, eight = usual.values()
    print(f"{'':34}  CPU s  of the usual  of its first 8 objects")
    for name, seconds in (usual | ours).items():
        ratios = f"{f'1/{whole / seconds:.0f}':>12}  {f'1/{eight / seconds:.0f}':>22}" if name in ours else ""
        print(f"{name:34} {seconds:6.3f}  {ratios}")
    with plot("reconcile", 1) as (axes,):
        axes.bar_label(axes.barh(list(usual | ours), list((usual | ours).values()), log=True), fmt=" %.2f")
        axes.invert_yaxis()
        axes.set_xlabel("CPU seconds for one cache (log scale)")


def _operator(operator: Any) -> dict[str, float]:
    replica, fleet = operator.start(), Fleet(operator)

    def each(count: int, work: Callable[[], object]) -> float:
        fleet.come_to_rest()
        before = cpu_seconds(replica)
        work()
        fleet.converge()
        fleet.come_to_rest()
        return (cpu_seconds(replica) - before) / count

    def one_by_one(work: Callable[[int], None]) -> None:
        for number in range(_LONE):
            work(number)
            fleet.converge()

    return {
        "operator, in batches, new": each(_BATCH, lambda: fleet.grow(_BATCH)),
        "operator, in batches, changed": each(_BATCH, lambda: list(map(fleet.change, fleet.names))),
        "operator, alone, new": each(_LONE, lambda: one_by_one(lambda n: fleet.grow(_BATCH + n + 1))),
        "operator, alone, changed": each(_LONE, lambda: one_by_one(lambda n: fleet.change(fleet.names[n]))),
    }


def _deploy(kube: Any, folder: Path) -> dict[str, float]:
    manifest = folder / "many.yaml"
    manifest.write_text(yaml.safe_dump_all([changed_cache(f"many-{number}", 1) for number in range(_BATCH)]))
    variables = {"manifest": manifest, "shellac_namespace": NAMESPACE}
    before = _children_cpu()
    run_playbook(
        "shellac.varnish.deploy", kubeconfig=kube.kubeconfig, variables=variables | {"shellac_wait": False}, env=IMAGES
    )
    return {f"deploy playbook, {_BATCH} new in one run": (_children_cpu() - before) / _BATCH}


def _objects(folder: Path) -> list[dict[str, Any]]:
    cache = changed_cache("usual", 1)
    cache["metadata"]["namespace"] = NAMESPACE
    cache["spec"]["agent"] = {"image": IMAGES["SHELLAC_IMAGE"]}
    (folder / "usual.json").write_text(json.dumps(cache))
    return list(yaml.safe_load_all(subprocess.check_output(["shellac", "render", folder / "usual.json"])))


def _usual(kube: Any, objects: list[dict[str, Any]], collections: Path, folder: Path) -> float:
    tasks = []
    for number, body in enumerate(objects):
        kube.delete(body["kind"], body["metadata"]["name"], NAMESPACE)
        (folder / f"{number}.yaml").write_text(yaml.safe_dump(body))
        tasks.append({"kubernetes.core.k8s": {"src": str(folder / f"{number}.yaml")}})
    (folder / "usual.yml").write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    settings = [f"KUBECONFIG={kube.kubeconfig}", f"ANSIBLE_COLLECTIONS_PATH={collections}", f"TMPDIR={folder}"]
    command = ["env", *settings, sys.executable, "-m", "ansible_runner", "run", folder, "-p", folder / "usual.yml"]
    before = _children_cpu()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert f"changed={len(objects)}" in done.stdout, done.stdout + done.stderr
    return _children_cpu() - before


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
