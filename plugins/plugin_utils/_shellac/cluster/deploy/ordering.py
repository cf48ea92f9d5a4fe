"""How a run finds out what later runs have made of its change.

NAME-state lists the runs whose changes are in effect, each by the digest of its input. A deploy begins that list anew,
a patch adds to it, and a rollback or a removal empties it. A run that is no longer listed has been overtaken.
"""

from ...contracts.errors import ClusterError, InputError
from ...spec.documents import Document
from ...spec.resource import with_spec
from ..applier import Applier
from ..state import State, own_key
from .deployment import Deployment
from .preflight import input_digest
from .targets import Target

_MOST_RUNS = 50


def catch_up(target: Target, reader: Applier) -> None:
    """A patch that has yet to be applied is merged again. A run that has been applied follows the patches on it."""
    if target.accepted:
        state = State.read(reader.read(own_key(target.cache, "ConfigMap", "-state")))
        if target.accepted not in state.runs:
            raise ClusterError("a later run has overtaken this one, which has stopped; the later one holds", 410)
        if target.accepted != state.accepted:
            target.adopt(Document(with_spec(target.cache, state.wanted or state.spec)))
            target.accepted = state.accepted
    elif target.merge:
        target.adopt(target.merge())
    if target.cache.problems:
        raise InputError(target.cache.problems)


def accept(deployment: Deployment) -> None:
    """Notes that this run's spec is applied, or is on its canary."""
    state, target, own = deployment.state, deployment.target, input_digest(deployment)
    # A patch cannot take along a canary's ConfigMaps, which only the manifest has.
    has_base = target.accepted or (target.merge and state.can_be_patched)
    if state.runs[-1:] != [own]:
        state.runs = [*(state.runs[1 - _MOST_RUNS :] if has_base else []), own]
    state.accepted = own
    state.wanted = target.written if deployment.hold and not deployment.config_maps.unwritten else {}
