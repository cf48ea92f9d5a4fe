"""Server-side apply that writes only what differs. It knows no particular kind of resource.

An object is in sync when it carries the digest of what is wanted (which notices a field that is no longer wanted) and
holds every wanted value (which notices an edit). Each write carries the resourceVersion that was read, so a run that
was held up cannot overwrite a later one.
"""

import copy
import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, TypeVar

from ..contracts import errors
from ..contracts.config import digest
from ..contracts.names import MANAGER
from ..contracts.ownership import Owner, check_may_change, title
from ..spec.schema import units
from ..spec.written import merged
from .connection import Body, Cluster, path_of

DIGEST_ANNOTATION = "shellac.varnish/applied"
LOCK_ANNOTATION = "shellac.varnish/lock"
_ATTEMPTS = 20
_ONLY_IF_ABSENT = "1"  # creates an object, but conflicts with one that exists
_REPLACED_WHOLE = ("selector", "podSelector", "nodeSelector")

Key = tuple[str, str, str, str]
T = TypeVar("T")


@dataclass(frozen=True)
class Change:
    action: str  # created, changed or deleted
    before: Body | None
    after: Body | None

    def __str__(self) -> str:
        return f"{self.action} {title(self.after or self.before or {})}"


def key_of(body: Mapping[str, Any]) -> Key:
    return body["apiVersion"], body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]


def annotation(body: Mapping[str, Any] | None, name: str) -> str | None:
    return (body["metadata"].get("annotations") or {}).get(name) if body else None


class Applier:
    """For one resource in one run. `owner` is a live custom resource; `before_write` may raise to stop one.

    An object that is not `whose` is neither applied nor deleted.
    """

    def __init__(
        self,
        api: Cluster,
        owner: Mapping[str, Any] | None = None,
        labels: Mapping[str, str] | None = None,
        before_write: Callable[[], None] = lambda: None,
        check_mode: bool = False,
        whose: Owner | None = None,
    ) -> None:
        self.api, self.owner, self.labels = api, owner, labels or {}
        self.before_write, self.check_mode, self.whose = before_write, check_mode, whose
        self.changes: list[Change] = []
        self._found: dict[Key, Body | None] = {}

    def read(self, key: Key, again: bool = False) -> Body | None:
        """The object as this run last saw or left it."""
        if again or key not in self._found:
            self._found[key] = self.api.get(*key)
        return self._found[key]

    def list(self, api_version: str, kind: str, namespace: str | None, selector: str) -> Sequence[Body]:
        found = self.api.list(api_version, kind, namespace, selector)
        return [self._found.setdefault(key_of(live), live) or live for live in found]

    def remember(self, live: Body) -> None:
        self._found[key_of(live)] = live

    def meanwhile(self, work: Callable[[], T]) -> T:
        """For a change that takes long, such as a compile. The right to write is kept up until it ends."""
        self.before_write()
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(work)
            while wait([result], timeout=1).not_done:
                self.before_write()
        return result.result()

    def is_unchanged(self, wanted: Body) -> bool:
        """Whether the same was wanted the last time, whatever has happened to the object since."""
        return annotation(self.read(key_of(wanted)), DIGEST_ANNOTATION) == _digest(wanted)

    def is_in_sync(self, wanted: Body) -> bool:
        live, body = self.read(key_of(wanted)), self._completed(wanted)
        if not live or _edits_by_hand(live) or not (_holds(live, body) or self._is_as_admitted(live, body)):
            return False
        ours = _our_entry(live).get("fieldsV1", {}).get("f:metadata", {}).get("f:labels", {})
        return all(name == "." or name.removeprefix("f:") in body["metadata"]["labels"] for name in ours)

    def apply(self, wanted: Body) -> Body:
        key = key_of(wanted)
        before = live = self.read(key)
        if live and self.whose:
            check_may_change(live, self.whose)
        if live and self.is_in_sync(wanted):
            return live
        body = self._completed(wanted)
        if self.check_mode:
            after = self._predict(body, live)
        else:
            self.before_write()
            if (live := self.read(key)) and _edits_by_hand(live):  # Taking a lock may have changed it.
                live = self.api.patch(live, {"metadata": {"managedFields": _with_edits_as_ours(live)}})
            body["metadata"] |= _as_read(live)
            after = self.api.apply(body)
        if not before or essence(before) != essence(after) or (self.check_mode and _edits_by_hand(before)):
            self.changes.append(Change("changed" if before else "created", before, after))
        self._found[key] = after
        return after

    def patch(self, live: Body, change: Mapping[str, Any]) -> None:
        if not self.check_mode:
            self.before_write()
            self._found[key_of(live)] = self.api.patch(live, change)
        self.changes.append(Change("changed", live, merged(live, change)))

    def apply_keys(self, body: Body, manager: str) -> None:
        """Under another field manager, so that `apply` leaves them alone."""
        self.before_write()
        guard = _as_read(self.read(key_of(body)))
        self.remember(self.api.apply(body | {"metadata": body["metadata"] | guard}, manager=manager))

    def replace_data(self, live: Body, data: Mapping[str, str]) -> None:
        self.patch(live, {"data": dict.fromkeys(live.get("data") or {}) | dict(data)})

    def create(self, body: Body) -> None:
        """As it is, with no label and no owner."""
        if not self.check_mode:
            self.before_write()
            self._found[key_of(body)] = self.api.request("POST", path_of(*key_of(body)[:3]), body)
        self.changes.append(Change("created", None, body))

    def delete(self, live: Body, propagation: str = "Background", whose: Owner | None = None) -> None:
        if owner := whose or self.whose:
            check_may_change(live, owner)
        if not self.check_mode:
            self.before_write()
            self.api.delete(self._found.get(key_of(live)) or live, propagation)
        self.changes.append(Change("deleted", live, None))
        self._found[key_of(live)] = None

    def _is_as_admitted(self, live: Body, body: Body) -> bool:
        """Admission can add to our fields or rewrite them. Then only the API server can say that an apply is idle."""
        is_same_wish = annotation(live, DIGEST_ANNOTATION) == annotation(body, DIGEST_ANNOTATION)
        if not is_same_wish or "uid" not in live["metadata"] or not _holds(live["metadata"], body["metadata"]):
            return False
        blank: Body = {"metadata": {}, "status": {}}
        return live | blank == self.api.apply(body, dry_run=True) | blank

    def _predict(self, body: Body, live: Body | None) -> Body:
        return self.api.apply(body, dry_run=True) if live and "uid" in live["metadata"] else body

    def _completed(self, wanted: Body) -> Body:
        metadata = dict(wanted["metadata"])
        metadata["labels"] = {**metadata.get("labels", {}), **self.labels}
        metadata["annotations"] = {**metadata.get("annotations", {}), DIGEST_ANNOTATION: _digest(wanted)}
        if self.owner and self.owner["metadata"].get("namespace") in (None, metadata.get("namespace")):
            reference = {key: self.owner[key] for key in ("apiVersion", "kind")}
            reference |= {key: self.owner["metadata"][key] for key in ("name", "uid")}
            metadata["ownerReferences"] = [reference | {"controller": True, "blockOwnerDeletion": True}]
        return {**wanted, "metadata": metadata}


def essence(body: Body) -> Body:
    """An object without what the API server keeps about it."""
    kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
    metadata = {key: value for key, value in body["metadata"].items() if key in kept}
    if annotations := metadata.pop("annotations", None):
        metadata["annotations"] = {name: value for name, value in annotations.items() if name != LOCK_ANNOTATION}
    return {key: value for key, value in body.items() if key != "status"} | {"metadata": metadata}


def _as_read(live: Body | None) -> Body:
    """The condition of an apply. Without the UID it would bring back an object that has been deleted."""
    if not live:
        return {"resourceVersion": _ONLY_IF_ABSENT}
    return {key: live["metadata"][key] for key in ("uid", "resourceVersion")}


def _digest(wanted: Body) -> str:
    """Leaves out a Secret's data, which a digest would help to guess, and the count of replicas."""
    spec = {key: value for key, value in wanted.get("spec", {}).items() if key != "replicas"}
    return digest(wanted | {"spec": spec} | ({"data": None} if wanted["kind"] == "Secret" else {}))


def _holds(live: Any, wanted: Any, key: str = "") -> bool:
    """Whether `live` is `wanted` plus defaults. The API server drops empty values and respells quantities."""
    if live == wanted or (live is None and not wanted):
        return True
    if isinstance(wanted, dict) and isinstance(live, dict):
        return key not in _REPLACED_WHOLE and all(_holds(live.get(name), item, name) for name, item in wanted.items())
    if isinstance(wanted, list) and isinstance(live, list):
        return len(live) == len(wanted) and all(map(_holds, live, wanted))
    if key in ("cpu", "memory", "storage", "sizeLimit", "ephemeral-storage", "averageValue"):
        try:
            return units.quantity(str(live)) == units.quantity(str(wanted))
        except ValueError:
            return False
    return False


def _our_entry(live: Body) -> Body:
    entries = live["metadata"].get("managedFields", [])
    return next((each for each in entries if (each["manager"], each["operation"]) == (MANAGER, "Apply")), {})


def _edits_by_hand(live: Body) -> list[Body]:
    """kubectl's claims on fields outside the metadata, which an apply would leave. `rollout restart` may stay."""
    return [
        entry
        for entry in live["metadata"].get("managedFields", [])
        if entry["manager"].startswith("kubectl")
        and entry["manager"] != "kubectl-rollout"
        and not entry.get("subresource")
        and entry.get("fieldsV1", {}).keys() - {"f:metadata"}
    ]


def _with_edits_as_ours(live: Body) -> list[Body]:
    """Once a field is ours, the next apply removes it."""
    edits, previous = _edits_by_hand(live), _our_entry(live)
    ours = copy.deepcopy(previous or edits[0] | {"manager": MANAGER, "operation": "Apply", "fieldsV1": {}})
    entries = [entry for entry in live["metadata"]["managedFields"] if entry not in (previous, *edits)]
    for edit in edits:
        claimed = dict(edit["fieldsV1"])
        if metadata := claimed.pop("f:metadata", None):
            entries.append(edit | {"fieldsV1": {"f:metadata": metadata}})
        ours["fieldsV1"] = merged(ours["fieldsV1"], claimed)
    return [ours, *entries]


def retrying_conflicts(attempt: Callable[[], T]) -> T:
    """Call `attempt`, which reads and then writes, again when an object changed in between."""
    for number in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except errors.ClusterError as error:
            if error.status != 409:
                raise
        time.sleep(random.uniform(0, 0.02 * number))
    return attempt()
