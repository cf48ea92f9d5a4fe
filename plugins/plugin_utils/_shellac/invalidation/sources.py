"""Whose invalidation a request is, and who may invalidate when a spec names nobody."""

import functools
import ipaddress
from collections.abc import Iterable, Mapping
from typing import Any

# The Internet routes none of these. The second row has ranges that clusters take when the first is used up.
PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "fc00::/7", "::1/128"),
    *("100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4"),
)
# A node's range of pod addresses by Kubernetes's defaults. A wider guess could take in a provider's other customers.
_SUBNET_BITS = {4: 24, 6: 64}
# Where proxies name their client, beside X-Forwarded-For.
_OTHER_CLIENT_HEADERS = frozenset(
    ("forwarded", "x-real-ip", "x-client-ip", "true-client-ip", "cf-connecting-ip", "x-envoy-external-address")
)


@functools.lru_cache(maxsize=1024)
def within(source: str, networks: tuple[str, ...]) -> bool:
    try:
        address = ipaddress.ip_address(source)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in ipaddress.ip_network(network, strict=False) for network in networks)


def client_of(peer: str, forwarded_for: str, headers: Iterable[str], proxies: tuple[str, ...]) -> str | None:
    """The sender's address, past the trusted `proxies`. None if the request shows another sender behind that one."""
    earlier = forwarded_for.replace(",", " ").split()
    if not earlier:
        return peer if _OTHER_CLIENT_HEADERS.isdisjoint(headers) else None
    while earlier and within(peer, proxies):
        peer = earlier.pop()
    return None if earlier else peer


def pod_subnets(addresses: Iterable[str]) -> tuple[str, ...]:
    """The subnets of those of a cache's pods that have no private address."""
    public = (ipaddress.ip_address(address) for address in addresses if address and not within(address, PRIVATE))
    subnets = {ipaddress.ip_network((address, _SUBNET_BITS[address.version]), strict=False) for address in public}
    return tuple(sorted(map(str, subnets)))


def sources_advice(invalidation: Mapping[str, Any], addresses: Iterable[str]) -> str:
    """For the status: what to set if the default may leave out some of the cluster's pods, else nothing."""
    kinds = [kind for kind in ("purge", "ban", "xkey", "broadcast") if invalidation[kind]["enabled"]]
    fields = [f"spec.invalidation.{kind}.allowedSources" for kind in kinds if not invalidation[kind]["allowedSources"]]
    if not fields or not pod_subnets(addresses):
        return ""
    return (
        "pod addresses are not private, so only the backends' pods and the subnets of the cache's pods may invalidate; "
        f"to allow every pod, put the cluster's pod range in {', '.join(fields)}"
    )
