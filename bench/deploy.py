"""CPU for `ansible-playbook shellac.varnish.deploy` with one cache and with many, against a real API server."""

import resource
import tempfile
from pathlib import Path

import yaml

from tests.support.api_server import api_server
from tests.support.kube import Kube
from tests.support.manifests import manifest
from tests.support.playbooks import run_playbook

MANY = 100


def cpu_seconds(kube: Kube, file: Path, count: int, namespace: str, changes: int) -> float:
    caches = (manifest(f"web-{number}", namespace, replicas=0) for number in range(count))
    file.write_text(yaml.safe_dump_all(caches))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    options = {"variables": {"manifest": file}, "env": {"SHELLAC_IMAGE": "localhost/shellac:bench"}}
    assert run_playbook("shellac.varnish.deploy", kubeconfig=kube.kubeconfig, **options).changed == changes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, api_server(Path(folder)) as kube:
        used = {}
        for count in (1, MANY):
            with kube.fresh_namespace() as namespace:
                used[count] = [cpu_seconds(kube, Path(folder, "all.yaml"), count, namespace, each) for each in (1, 0)]
    for index, what in enumerate(("creating", "unchanged")):
        one, many = used[1][index], used[MANY][index]
        print(f"{what}: 1 cache {one:.2f} CPU s; {MANY} caches {many:.2f} CPU s, {many / MANY:.3f} each")
