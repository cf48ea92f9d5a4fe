"""Compares the record of a resource's last run with the cluster.

Where the record and the watches differ, the API server is asked, because a watch may just be behind the run's own
writes. Only a difference that it confirms costs a run. The same comparison serves a restart, a handover and a missed
event.
"""

from ...kube.client import ApiError, Client
from ..kinds import Kind, ObjectKey, owned_types
from ..sharding.assignment import Sharding, shard_of
from ..sharding.membership import Membership
from .index import Index, Resource
from .records import digest, is_owned, object_digest


class Drift:
    def __init__(
        self, client: Client, kinds: list[Kind], index: Index, membership: Membership, sharding: Sharding
    ) -> None:
        self._client, self._index, self._membership, self._sharding = client, index, membership, sharding
        self._registered = {kind.type.kind for kind in kinds}
        self._read_types = {each.kind: each for kind in kinds for each in kind.depends_on}
        self.owned_types = owned_types(kinds)

    async def find(self, resource: Resource) -> ObjectKey | None:
        """Name an object that differs from the record. Objects of the shard before are relabelled on the way."""
        drifted = None
        for key, recorded in resource.record.objects.items():
            if key.kind in self.owned_types and not await self._object_matches(resource, key, recorded):
                drifted = key
        for key, recorded in resource.record.depends_on.items():
            if key.kind in self._read_types and not await self._dependency_matches(key, recorded):
                drifted = key
        return drifted

    async def collect_garbage(self, resource: Resource) -> None:
        """Do for a deleted resource's objects in other namespaces what the garbage collector does for the rest."""
        keys = [key for key in resource.record.objects if key.kind in self.owned_types]
        paths = {key: self.owned_types[key.kind].path(key.namespace, key.name) for key in keys}
        home = [key for key in keys if key.namespace == resource.key.namespace]
        if not home or home == keys or await self._client.find(resource.path, metadata=True):
            return
        witness = await self._client.find(paths[home[0]], metadata=True)
        if witness and not is_owned(witness, resource.body):
            return  # The deletion left its objects as orphans.
        for key in set(keys) - set(home):
            live = await self._client.find(paths[key], metadata=True)
            if live and is_owned(live, resource.body):
                options = {"preconditions": {name: live["metadata"][name] for name in ("uid", "resourceVersion")}}
                await self._client.request("DELETE", paths[key], options)

    async def _object_matches(self, resource: Resource, key: ObjectKey, recorded: str) -> bool:
        if self._index.digests.get(key, ("", ""))[0] == recorded:
            return True
        object_type = self.owned_types[key.kind]
        live = await self._client.find(object_type.path(key.namespace, key.name))
        if live is None or not is_owned(live, resource.body) or object_digest(object_type, live) != recorded:
            return False
        if shard_of(live) != self._membership.shard and key.kind not in self._registered:
            if not self._membership.holds_lease:
                raise ApiError(409, "the lease has run out")
            live = await self._sharding.relabel(object_type, live, self._membership.shard)
            self._index.digests.setdefault(key, (recorded, digest(live.get("status"))))
        return True

    async def _dependency_matches(self, key: ObjectKey, recorded: str) -> bool:
        if (watched := self._index.versions.get(key)) == recorded:
            return True
        try:
            live = await self._client.find(self._read_types[key.kind].path(key.namespace, key.name), metadata=True)
        except ApiError as error:
            # A resource may name an object in a namespace that this operator is not allowed in.
            if error.status != 403:
                raise
            live = None
        version = live["metadata"]["resourceVersion"] if live else ""
        if self._index.versions.get(key) == watched:
            self._index.versions[key] = version
        return version == recorded
