"""The topology as this pod sees it: what the API server says, less the peers that do not answer or are draining."""

import os
from dataclasses import replace

from _shellac.contracts import ports
from _shellac.contracts.topology import BackendGroup, Endpoint, Topology
from _shellac.invalidation.sources import pod_subnets

from ..kube.discovery import Discovery
from ..mesh.members import Members, member_key
from ..settings import Settings
from .configs import Choice, Configs


class View:
    def __init__(self, settings: Settings, discovery: Discovery, configs: Configs, members: Members) -> None:
        self.draining = False
        self._settings = settings
        self._discovery = discovery
        self._configs = configs
        self._members = members

    def peers(self) -> tuple[Endpoint, ...]:
        """`ready` is whether a pod is on the ring. This one is there before it is Ready, so that it can warm."""
        own = Endpoint(self._settings.pod, self._settings.address, ports.TRAFFIC)
        peers: dict[str, Endpoint] = {}
        for pod in self._discovery.pods():
            endpoint = pod.endpoint
            if endpoint.address == own.address:
                own = replace(endpoint, name=own.name)
            elif endpoint.name != own.name:
                answers = self._members.is_on_ring(member_key(endpoint.name, endpoint.address))
                peers[endpoint.name] = replace(endpoint, ready=pod.serving and not pod.terminating and answers)
        peers[own.name] = replace(own, ready=not self.draining)
        by_address = {peer.address: peer for peer in sorted(peers.values(), key=lambda peer: peer.ready)}
        return tuple(sorted(by_address.values(), key=lambda peer: peer.name))

    def groups(self, choice: Choice) -> tuple[BackendGroup, ...]:
        return self._discovery.groups(choice.spec["backends"], self._configs.taken_out())

    def pod_networks(self, choice: Choice | None) -> tuple[str, ...]:
        """The subnets of the cache's pods, and the backends' pods one by one: those may be on their node's network."""
        subnets = pod_subnets(peer.address for peer in self.peers())
        groups = self.groups(choice) if choice and subnets else ()
        return (*subnets, *(endpoint.address for group in groups for endpoint in group.endpoints if endpoint.node))

    def topology(self, choice: Choice) -> Topology:
        peers = self.peers()
        zone = next(peer.zone for peer in peers if peer.name == self._settings.pod)
        groups = self.groups(choice)
        return Topology(
            self._settings.pod, zone, peers, groups, choice.values, choice.secrets, dict(os.environ), choice.logins
        )
