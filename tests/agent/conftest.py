"""Real varnishd and agent processes against a real API server, with no kubelet. See tests/support/pods.py."""

import pytest

from tests.support.lab import lab
from tests.support.sites import Site


@pytest.fixture(scope="package")
def kube(tmp_path_factory):
    with lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="module")
def site(kube, module_namespace):
    with Site(kube, module_namespace) as running:
        yield running
