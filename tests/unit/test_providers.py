import os
import platform
import subprocess
import sys

import pytest
import rattler
import yaml
from providers import programs
from providers.host import CHECKOUT, MARKER
from providers.kind.choice import cluster_in


@pytest.mark.parametrize("command", ["up", "down"])
def test_a_folder_that_is_not_a_clusters_is_left_alone(tmp_path, command):
    (tmp_path / "logs").mkdir()
    environment = {**os.environ, "SHELLAC_CLUSTER": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "providers", command], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"error: {tmp_path} holds files that are not a cluster's" in done.stderr
    assert (tmp_path / "logs").exists()


def test_each_folder_that_a_scenario_verifies_has_tests():
    """molecule passes a step that finds none."""
    scenario = CHECKOUT / "molecule/traffic"
    steps = yaml.safe_load((scenario / "molecule.yml").read_text())["scenario"]["test_sequence"]
    folders = [scenario / step.removeprefix("verify ") for step in steps if step.startswith("verify ")]
    assert [any(folder.glob("test_*.py")) for folder in folders] == [True, True]


HERE, DESKTOP, SILENT = f"echo {platform.node()} {platform.release()}", "echo docker-desktop 6.1", "exit 1"


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """Stand-ins for the clients, which say where their engines run."""

    def install(images, **scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("SHELLAC_IMAGES", images)

    return install


@pytest.mark.parametrize(
    ("images", "docker", "chosen"),
    [("", HERE, ("built", "podman")), ("stock", HERE, ("stock", "docker")), ("stock", DESKTOP, ("stock", "podman"))],
)
def test_the_machines_own_engine_is_used_only_on_request(engines, tmp_path, images, docker, chosen):
    engines(images, docker=docker, podman=HERE)
    cluster = cluster_in(tmp_path / "cluster")
    assert (cluster.flavor, cluster.engine) == chosen


def test_a_cluster_is_stopped_as_it_was_made(engines, tmp_path):
    engines("", docker=HERE)
    (tmp_path / MARKER).write_text("stock")
    assert cluster_in(tmp_path).engine == "docker"


@pytest.mark.parametrize("package", [package for group in programs.GROUPS.values() for package in group.packages])
def test_each_package_is_named_as_the_solver_demands(package):
    assert rattler.MatchSpec(package, strict=True).name.normalized == package.split()[0]


@pytest.mark.parametrize(
    ("images", "docker", "words"),
    [
        ("stock", DESKTOP, "docker runs in a virtual machine or on another host"),
        ("stock", SILENT, "neither Docker nor Podman answers"),
        ("official", HERE, "SHELLAC_IMAGES: must be built or stock"),
    ],
)
def test_a_cluster_that_cannot_work_is_refused_before_anything_is_made(engines, tmp_path, images, docker, words):
    engines(images, docker=docker, podman=SILENT)
    environment = os.environ | {"SHELLAC_CLUSTER": str(tmp_path / "cluster"), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "providers", "up"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "cluster").exists()
