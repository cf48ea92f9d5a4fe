"""Tests on the local cluster: `make up`, then `.cluster/run pytest tests/cluster`."""

import functools
import os

import pytest

from tests.support.cluster import Origin, deploy_cache, local_cluster
from tests.support.policies import record_connections, refused_connections
from tests.support.scene import Scene

# These create custom resources, which another's operator would take over.
WITH_OPERATORS = (
    "test_cloud_vinyl",
    "test_gitops",
    "test_guides_with_crds",
    "test_main_job",
    "test_operator",
    "test_teams",
)
# These need the compiler that users have, for its memory or for its code.
WITH_GCC = ("test_examples", "test_main_job", "test_memory", "test_staging")


def pytest_itemcollected(item):
    if item.path.parent.name in ("traffic", "outage"):
        item.add_marker("traffic")
    else:  # the groups run side by side
        item.add_marker(pytest.mark.xdist_group("operators" if item.path.stem in WITH_OPERATORS else item.path.stem))


@pytest.fixture(scope="session")
def kube():
    record_connections(kube := local_cluster())
    return kube


@pytest.fixture(autouse=True)
def _policies_admit_every_connection(request, kube):
    used = [request.getfixturevalue(name) for name in ("namespace", "module_namespace") if name in request.fixturenames]
    yield
    for namespace in used:
        assert not refused_connections(kube, namespace), "a cluster that enforces NetworkPolicies would drop these"


@pytest.fixture(scope="module", autouse=True)
def _quick_compiler(request):
    """gcc would take a fifth of all the time. The stock images always have it."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.stem not in WITH_GCC and (image := os.environ.get("SHELLAC_TCC_IMAGE")):
            patch.setenv("SHELLAC_VARNISH_IMAGE", image)
        yield


@pytest.fixture(scope="module")
def origin(kube, module_namespace):
    return Origin(kube, module_namespace)


@pytest.fixture(scope="module")
def deploy(kube, module_namespace):
    return functools.partial(deploy_cache, kube, module_namespace)


@pytest.fixture(scope="module")
def stage(kube, module_namespace):
    return Scene(kube, module_namespace)


@pytest.fixture(scope="module", params=range(1, int(os.environ.get("SHELLAC_ROUNDS", "1")) + 1))
def round_number(request):
    return request.param


@pytest.fixture
def scene(stage, round_number):
    stage.settle(stage.spec["replicas"])
    return stage
