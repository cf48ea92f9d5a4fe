"""The local cluster's two nodes. The tests' own connections start on the first."""

import contextlib
import functools
from dataclasses import dataclass

from .cluster import in_pod_network

ZONE = "topology.kubernetes.io/zone"


@dataclass
class Node:
    name: str
    zone: str
    address: str
    pod_network: str
    proxy: dict  # kube-proxy's pod, which has the node's network

    def run(self, *command, input=None):
        return in_pod_network(self.proxy, *command, input=input)


@functools.cache
def nodes(kube):
    """The control plane, then the worker."""
    proxies = {pod["spec"]["nodeName"]: pod for pod in kube.list("Pod", "kube-system", "k8s-app=kube-proxy")}
    return [
        Node(
            name := node["metadata"]["name"],
            node["metadata"]["labels"][ZONE],
            node["status"]["addresses"][0]["address"],
            node["spec"]["podCIDR"],
            proxies[name],
        )
        for node in kube.list("Node")
    ]


def zone_of(kube, pod):
    return next(node.zone for node in nodes(kube) if node.name == pod["spec"]["nodeName"])


@contextlib.contextmanager
def cordoned(kube, node):
    kube.kubectl("cordon", node.name)
    try:
        yield
    finally:
        kube.kubectl("uncordon", node.name)


@contextlib.contextmanager
def cut_off(node, clients):
    """It loses the API server and all pods elsewhere. Visitors and CMSs at the address `clients` still reach it."""
    ports = "{ 8080, 8090 }"
    rules = f"""
        table ip cut {{
            chain in {{
                type filter hook prerouting priority raw
                ip saddr {clients} tcp dport {ports} accept
                iifname eth0 drop
            }}
            chain out {{
                type filter hook postrouting priority raw
                ip daddr {clients} tcp sport {ports} accept
                oifname eth0 drop
            }}
        }}
    """
    node.run("nft", "-f", "-", input=rules)
    try:
        yield
    finally:
        node.run("nft", "delete", "table", "ip", "cut")
