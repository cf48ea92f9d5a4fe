"""What the VCL does, with varnishd alone. See tests/support/local_cache.py."""

import pytest

from tests.support.local_cache import local_origin


@pytest.fixture(scope="module")
def site():
    with local_origin() as running:
        yield running


@pytest.fixture(scope="module")
def other():
    with local_origin("other", endpoints=2) as running:
        yield running
