"""Tests on the local cluster: `make up`, then `.cluster/run pytest tests/cluster`."""

import functools

import pytest

from tests.support.cluster import Origin, deploy_cache, local_cluster

# These create custom resources, which another's operator would take over.
WITH_OPERATORS = (
    "test_gitops",
    "test_guides_with_crds",
    "test_main_job",
    "test_on_call",
    "test_operator",
    "test_own_vcl",
)


def pytest_itemcollected(item):
    if item.path.name.startswith(("test_traffic", "test_history")):
        item.add_marker("traffic")
    else:  # the groups run side by side
        item.add_marker(pytest.mark.xdist_group("operators" if item.path.stem in WITH_OPERATORS else item.path.stem))


@pytest.fixture(scope="session")
def kube():
    return local_cluster()


@pytest.fixture(scope="module")
def origin(kube, module_namespace):
    return Origin(kube, module_namespace)


@pytest.fixture(scope="module")
def deploy(kube, module_namespace):
    return functools.partial(deploy_cache, kube, module_namespace)
