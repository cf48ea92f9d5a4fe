"""Real applications behind three sharded pods that are processes, set up by their guides."""

import pytest

from tests.support.lab import lab


@pytest.fixture(scope="package")
def kube(tmp_path_factory):
    with lab(tmp_path_factory.mktemp("lab")) as running:
        yield running
