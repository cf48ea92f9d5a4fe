"""Nothing here enforces NetworkPolicies. So the nodes note each connection, and it is held against them afterwards."""

import ipaddress
import json
import time
from datetime import datetime

from .nodes import nodes

KEPT = 3600  # seconds
# Only what a node forwards: kubelet's probes do not pass there, and no policy applies to them.
RECORDER = f"""
    table ip seen {{
        set connections {{ type ipv4_addr . ipv4_addr . inet_service; flags dynamic, timeout; timeout {KEPT}s; }}
        chain note {{ type filter hook forward priority filter; }}
    }}
    flush chain ip seen note
    add rule ip seen note tcp flags & (syn | ack) == syn update @connections {{ ip saddr . ip daddr . tcp dport }}
"""


def record_connections(kube):
    for node in nodes(kube):
        node.run("nft", "-f", "-", input=RECORDER)


def refused_connections(kube, namespace):
    """Those to the namespace's present pods that its ingress rules do not admit, as (from, to, port)."""
    if not (policies := [each["spec"] for each in kube.list("NetworkPolicy", namespace)]):
        return set()
    pods = [pod for pod in kube.list("Pod") if pod["status"].get("podIP") and not pod["spec"].get("hostNetwork")]
    by_address = {pod["status"]["podIP"]: pod for pod in pods if pod["status"]["phase"] == "Running"}
    # The tests' own clients stand for a neighbour of the cache.
    client = {"name": "the test", "namespace": namespace, "creationTimestamp": "2000-01-01T00:00:00Z"}
    by_address[nodes(kube)[0].address] = {"metadata": client, "status": {"podIP": nodes(kube)[0].address}}
    labels = {each["metadata"]["name"]: each["metadata"]["labels"] for each in kube.list("Namespace")}

    def is_from(peer, pod):
        home = pod["metadata"]["namespace"]
        if "ipBlock" in peer:
            return ipaddress.ip_address(pod["status"]["podIP"]) in ipaddress.ip_network(peer["ipBlock"]["cidr"])
        among = peer.get("namespaceSelector", {"matchLabels": {"kubernetes.io/metadata.name": namespace}})
        return _selects(among, labels.get(home, {})) and _selects(peer.get("podSelector", {}), _labels(pod))

    def is_admitted(source, target, port):
        named = (each for container in target["spec"]["containers"] for each in container.get("ports", []))
        names = {port, *(each.get("name") for each in named if each["containerPort"] == port)}
        applying = [policy for policy in policies if _selects(policy["podSelector"], _labels(target))]
        return not applying or any(
            ("ports" not in rule or any(each["port"] in names for each in rule["ports"]))
            and ("from" not in rule or any(is_from(peer, source) for peer in rule["from"]))
            for policy in applying
            for rule in policy.get("ingress", [])
        )

    refused = set()
    for when, *addresses, port in _connections(kube):
        source, target = ends = [by_address.get(address) for address in addresses]
        # An address may have been another pod's before.
        if not all(end and _birth(end) <= when for end in ends) or target["metadata"]["namespace"] != namespace:
            continue
        if "spec" in target and not is_admitted(source, target, port):
            refused.add((source["metadata"]["name"], target["metadata"]["name"], port))
    return refused


def _connections(kube):
    for node in nodes(kube):
        now, listing = time.time(), json.loads(node.run("nft", "--json", "list", "set", "ip", "seen", "connections"))
        for each in listing["nftables"][-1]["set"].get("elem", []):
            yield now - KEPT + each["elem"]["expires"], *each["elem"]["val"]["concat"]


def _birth(pod):
    return datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp()


def _labels(pod):
    return pod["metadata"].get("labels", {})


def _selects(selector, labels):
    assert selector.keys() <= {"matchLabels"}, selector
    return selector.get("matchLabels", {}).items() <= labels.items()
