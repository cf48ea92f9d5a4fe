"""The status of a cache. The CRDs' schemas are made from these types."""

from typing import NotRequired, TypedDict


class Condition(TypedDict):
    type: str
    status: str
    reason: str
    message: str
    observedGeneration: NotRequired[int]
    lastTransitionTime: NotRequired[str]


class ActiveVCL(TypedDict):
    name: str
    hash: str


class Runtime(TypedDict):
    flavor: str
    version: str
    daemon: str


class BackendHealth(TypedDict):
    name: str
    healthy: bool
    message: NotRequired[str]


class ClusterPeer(TypedDict):
    podName: str
    ready: bool
    activeVCLHash: str


class VCLFiles(TypedDict):
    version: NotRequired[str]
    configMapVersion: NotRequired[str]
    availability: str


class OfVarnishCluster(TypedDict, total=False):
    """What only that kind has."""

    vcl: VCLFiles
    varnishArgs: str
    varnishPodsSelector: str


class CacheStatus(OfVarnishCluster):
    observedGeneration: NotRequired[int]
    phase: str
    message: str
    activeVCL: NotRequired[ActiveVCL]
    runtime: NotRequired[Runtime]
    invalidationURL: str
    replicas: int
    readyReplicas: int
    updatedReplicas: int
    readyPeers: int
    totalPeers: int
    selector: str
    backends: list[BackendHealth]
    clusterPeers: list[ClusterPeer]
    conditions: list[Condition]
