"""Whose an object is. Every part of Shellac that changes or deletes one asks here.

Only the live object counts. Whoever can make it claim an owner could also delete it, whereas a record of what an owner
has made can be lost, restored elsewhere or edited. Labels alone are not enough either, since copies keep them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from . import names
from .errors import ClusterError

Body = Mapping[str, Any]


class Standing(Enum):
    OWN = auto()
    STRANGERS = auto()
    OPERATORS = auto()  # The operator runs the owner, and a playbook asks.
    PREDECESSORS = auto()  # It is that of a deleted resource of the same name.


@dataclass(frozen=True)
class Owner:
    kind: str
    namespace: str
    name: str
    uid: str = ""  # that of its custom resource, under the operator
    labels: Mapping[str, str] = field(default_factory=dict)  # those of all its objects
    could_make: Callable[[Body], bool] = lambda live: True  # by the object's kind, namespace and name


def controller_of(body: Body) -> dict[str, Any] | None:
    return next((each for each in body["metadata"].get("ownerReferences") or [] if each.get("controller")), None)


def title(body: Body) -> str:
    return f"{body['kind']} " + "/".join(filter(None, map(body["metadata"].get, ("namespace", "name"))))


def standing(live: Body, owner: Owner) -> Standing:
    metadata, controller = live["metadata"], controller_of(live)
    references = [
        each
        for each in metadata.get("ownerReferences") or []
        if (each["kind"], each["name"]) == (owner.kind, owner.name)
        and owner.namespace in ("", metadata.get("namespace"))
    ]
    labels = {names.HOME_LABEL: metadata.get("namespace", ""), **(metadata.get("labels") or {})}
    is_labelled = bool(owner.labels) and owner.labels.items() <= labels.items()
    # Another project's operator for the same resource sets the same reference, so the API server has to know us.
    is_applied = not owner.labels or any(each["manager"] == names.MANAGER for each in metadata.get("managedFields", []))
    is_claimed = is_labelled or (references and is_applied)
    if not is_claimed or not owner.could_make(live) or (controller and controller not in references):
        return Standing.STRANGERS
    if not controller or controller["uid"] == owner.uid:
        return Standing.OWN
    return Standing.PREDECESSORS if owner.uid else Standing.OPERATORS


def check_may_change(live: Body, owner: Owner) -> None:
    resource = f"{owner.kind.lower()} {owner.name} -n {owner.namespace}"
    causes = {
        Standing.STRANGERS: "exists and belongs to someone else; choose another name, or remove that object",
        Standing.OPERATORS: f"is the operator's: edit the {owner.kind}, or take it back with no restart by "
        f"`kubectl delete {resource} --cascade=orphan`",
        Standing.PREDECESSORS: f"belongs to an earlier {owner.kind} of this name, which is being deleted",
    }
    if cause := causes.get(standing(live, owner)):
        raise ClusterError(f"{title(live)} {cause}")
