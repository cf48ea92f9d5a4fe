"""Fixtures for every test folder. tests/cluster replaces `kube` with the local cluster, and the others follow it."""

import contextlib
import functools
import os

import pytest
from hypothesis import HealthCheck, settings
from providers import local_varnish
from providers.host import CHECKOUT, VENV_BIN, link_collection

from tests.support.api_server import api_server
from tests.support.kube import Kube
from tests.support.playbooks import run_playbook

os.environ["PATH"] = os.pathsep.join([str(VENV_BIN), os.environ["PATH"], "/usr/sbin"])
local_varnish.put_on_path(tcc=True)  # The benchmarks use gcc.
# Playbooks run with Ansible's defaults, not with molecule's settings or the developer's.
for variable in [name for name in os.environ if name.startswith("ANSIBLE_")]:
    del os.environ[variable]
os.environ["ANSIBLE_COLLECTIONS_PATH"] = str(link_collection())

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# These take minutes. They start first, so that no worker is left alone with one at the end.
LONGEST = (
    "unit/decisions/test_leases.py",
    "agent/test_guarantee.py",
    "agent/test_sharding.py",
    "agent/test_stale.py",
    "agent/test_own_faults.py",
    "cluster/test_guides_with_crds.py",
    "cluster/test_on_call.py",
    "cluster/test_guides.py",
    "cluster/test_rollouts.py",
    "cluster/test_tls.py",
    "cluster/traffic/test_history.py::test_no_read_is_stale",
    "cluster/traffic/test_upgrade.py::test_by_operator",
    "cluster/traffic/test_upgrade.py::test_by_playbook",
    # Each of the three workers is given its second group at the start, so the first worker's is a short one.
    "cluster/traffic/test_history.py::test_the_checker_fails",
    "cluster/traffic/test_outages.py",
    "cluster/traffic/test_upgrade.py",
    "cluster/traffic/test_ingress.py",
)


def pytest_collection_modifyitems(items):
    def rank(item):
        return next((index for index, name in enumerate(LONGEST) if f"tests/{name}" in item.nodeid), len(LONGEST))

    items.sort(key=rank)


@pytest.fixture(scope="session", autouse=True)
def _in_the_checkout():
    with contextlib.chdir(CHECKOUT):
        yield


@pytest.fixture(scope="session")
def kube(tmp_path_factory):
    if kubeconfig := os.environ.get("SHELLAC_TEST_KUBECONFIG"):
        yield Kube(kubeconfig)
    else:
        with api_server(tmp_path_factory.mktemp("api-server")) as running:
            yield running


@pytest.fixture
def namespace(kube):
    with kube.fresh_namespace() as name:
        yield name


@pytest.fixture(scope="module")
def module_namespace(kube):
    with kube.fresh_namespace() as name:
        yield name


@pytest.fixture(scope="module")
def playbook(kube):
    return functools.partial(run_playbook, kubeconfig=kube.kubeconfig)
