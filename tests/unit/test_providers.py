import os
import subprocess
import sys

import pytest
import yaml
from providers.host import CHECKOUT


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
