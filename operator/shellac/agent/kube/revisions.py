"""Which release of which workload a backend's pod is of, and when a release is over."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from _shellac.contracts.topology import NO_POD, Endpoint

from ...kube.client import Body, Client
from .watch import collection_path

_LABELS = ("pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash")


class Revision(NamedTuple):
    workload: str
    hash: str


def revision_of(pod: Body) -> Revision | None:
    metadata = pod["metadata"]
    found = next(filter(None, map(metadata.get("labels", {}).get, _LABELS)), None)
    owner = next((each["name"] for each in metadata.get("ownerReferences", ()) if each.get("controller")), "")
    return Revision(owner.removesuffix(f"-{found}"), found) if found else None  # A ReplicaSet's name ends so.


def after_change(known: list[list[Revision]], serving: Collection[Revision]) -> tuple[list[list[Revision]], bool]:
    """What is known from now on, and whether a release has ended. `known` has the revisions in the order they came.

    One that has stopped serving is over if it has a successor: another revision of its workload, or any that came
    later. Otherwise it may have been scaled to zero, or have lost its only pod.
    """
    if new := sorted(set(serving).difference(*known)):
        known = [*known, new]
    newest = max((number for number, came in enumerate(known) if not set(came).isdisjoint(serving)), default=-1)
    workloads = {revision.workload for revision in serving}
    left = [
        [each for each in came if each in serving or not (number < newest or each.workload in workloads)]
        for number, came in enumerate(known)
    ]
    return [came for came in left if came], left != known


class Revisions:
    """Asks the API server once for each pod."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client, self._path = client, collection_path("pods", namespace)
        self._known: dict[tuple[str, str, str], Revision | None] = {}

    async def of(self, endpoints: Iterable[Endpoint]) -> set[Revision]:
        """Raises ApiError."""
        keys = {(each.name, each.address, each.uid) for each in endpoints if not each.name.startswith(NO_POD)}
        self._known = {key: revision for key, revision in self._known.items() if key in keys}
        for key in keys - self._known.keys():
            pod = await self._client.find(f"{self._path}/{key[0]}", metadata=True)
            self._known[key] = revision_of(pod) if pod and key[2] in ("", pod["metadata"]["uid"]) else None
        return {revision for revision in self._known.values() if revision}
