import pytest
from _shellac.invalidation.sources import PRIVATE, client_of, pod_subnets, sources_advice, within
from _shellac.objects.network import network_policies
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


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "header", "client"),
    [
        ("10.9.0.1", "", "x-forwarded-proto", "10.9.0.1"),
        ("10.1.0.1", "", "host", "10.1.0.1"),
        ("10.1.0.1", "203.0.113.7", "x-real-ip", "203.0.113.7"),
        ("::ffff:10.1.0.1", "203.0.113.7,10.1.0.2", "host", "203.0.113.7"),
        ("10.1.0.1", "10.1.0.3, 10.1.0.2", "host", "10.1.0.3"),
        ("10.9.0.1", "203.0.113.7", "host", None),
        ("10.9.0.1", "10.9.0.2", "host", None),
        ("10.1.0.1", "203.0.113.7, 10.9.0.1", "host", None),
        ("10.1.0.1", "10.9.0.1, 203.0.113.7", "host", None),
        ("10.9.0.1", "", "forwarded", None),
        ("10.1.0.1", "", "x-real-ip", None),
    ],
)
def test_the_client_is_found_past_trusted_proxies_alone(peer, forwarded_for, header, client):
    assert client_of(peer, forwarded_for, [header], ("10.1.0.0/16",)) == client


OWN, ALL, RANGE = {"podSelector": {}}, {"namespaceSelector": {}}, {"ipBlock": {"cidr": "10.1.0.0/16"}}
LISTED = {"allowedSources": ["10.1.0.0/16"]}


@pytest.mark.parametrize(
    ("spec", "peers"),
    [
        ({}, [OWN]),
        (
            {"backends": [{"name": "api", "serviceRef": {"name": "api", "namespace": "platform"}}]},
            [OWN, {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "platform"}}}],
        ),
        ({"invalidation": {"purge": LISTED}}, [OWN, RANGE]),
        ({"invalidation": {"purge": LISTED, "xkey": LISTED, "ban": {"enabled": False}}}, [ALL, RANGE]),
        ({"invalidation": {"tokenSecretRef": {"name": "token"}}}, [ALL]),
        ({"networkPolicy": {"invalidationFrom": [RANGE]}}, [RANGE]),
    ],
)
def test_the_policy_admits_a_strangers_namespace_only_where_the_agent_can_refuse_it(spec, peers):
    rules = [rule for policy in network_policies(check(manifest(**spec))) for rule in policy["spec"]["ingress"]]
    assert [rule.get("from") for rule in rules if any(each["port"] == 8090 for each in rule["ports"])] == [peers]
