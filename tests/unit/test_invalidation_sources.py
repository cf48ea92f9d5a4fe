import pytest
from _shellac.invalidation.sources import PRIVATE, pod_subnets, sources_advice, within
from _shellac.spec.resource import check

from tests.support.manifests import manifest


@pytest.mark.parametrize(
    ("pod", "source", "allowed"),
    [
        ("10.1.2.3", "10.200.0.1", True),
        ("10.1.2.3", "::ffff:10.200.0.1", True),
        ("10.1.2.3", "203.0.113.7", False),
        ("240.1.2.3", "240.9.0.1", True),
        ("203.0.113.7", "203.0.113.200", True),
        ("203.0.113.7", "203.0.112.7", False),
        ("2001:db8:0:1:aaaa::5", "2001:db8:0:1:bbbb::9", True),
        ("2001:db8:0:1:aaaa::5", "2001:db8:0:2::9", False),
        ("2001:db8:0:1:aaaa::5", "", False),
    ],
)
def test_who_may_invalidate_by_default(pod, source, allowed):
    assert within(source, PRIVATE + pod_subnets([pod])) is allowed


def test_the_advice_names_the_fields_that_are_left_to_set():
    def advice(address, **invalidation):
        return sources_advice(check(manifest(invalidation=invalidation)).spec["invalidation"], [address, ""])

    listed = {"allowedSources": ["2001:db8::/56"]}
    assert advice("2001:db8::1", ban=listed, xkey={"enabled": False}).endswith(
        " in spec.invalidation.purge.allowedSources"
    )
    assert advice("2001:db8::1", purge=listed, ban=listed, xkey=listed) == ""
    assert advice("10.0.0.1") == ""
