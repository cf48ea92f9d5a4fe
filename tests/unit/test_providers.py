import json
import os
import platform
import subprocess
import sys

import pytest
import rattler
import yaml
from providers import kind, programs
from providers.host import CHECKOUT, SetupError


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


HERE = {"ServerVersion": "28", "Name": platform.node(), "KernelVersion": platform.release()}
DESKTOP = HERE | {"Name": "docker-desktop", "OperatingSystem": "Docker Desktop"}


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """A stand-in for Docker's client, which describes the given engine."""

    def install(description, provider):
        (tmp_path / "docker").write_text(f"#!/bin/sh\necho '{json.dumps(description)}'\n")
        (tmp_path / "docker").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
        monkeypatch.setenv("SHELLAC_PROVIDER", provider)

    return install


@pytest.mark.parametrize(("provider", "chosen"), [("", False), ("embedded", False), ("kind", True)])
def test_kind_is_chosen_only_on_request_even_where_docker_runs(engine, provider, chosen):
    engine(HERE, provider)
    assert kind.is_chosen() is chosen


@pytest.mark.parametrize(
    ("description", "words"),
    [(HERE | {"KernelVersion": "other"}, "or on another host"), ({"ServerErrors": ["refused"]}, "no Docker engine")],
)
def test_kind_needs_an_engine_on_this_machine(engine, description, words):
    engine(description, "kind")
    with pytest.raises(SetupError, match=words):
        kind.is_chosen()


@pytest.mark.parametrize("package", [package for group in programs.GROUPS.values() for package in group.packages])
def test_each_package_is_named_as_the_solver_demands(package):
    assert rattler.MatchSpec(package, strict=True).name.normalized == package.split()[0]


@pytest.mark.parametrize(
    ("provider", "words"), [("kind", "cannot use kind: the Docker engine (Docker Desktop)"), ("k3d", "must be kind or")]
)
def test_a_provider_that_cannot_work_is_refused_before_anything_is_made(engine, tmp_path, provider, words):
    engine(DESKTOP, provider)
    environment = os.environ | {"SHELLAC_CLUSTER": str(tmp_path / "cluster"), "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "providers", "up"], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "cluster").exists()
