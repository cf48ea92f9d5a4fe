"""Keeps apart the runs by hand that change one cache. The operator's are kept apart by its shards.

The lock is an annotation on NAME-state. A run takes it just before its first write, on the condition that NAME-state is
as it was before the run's first read. So no other run has written in between, and a run with nothing to change writes
nothing. It is held for one pass, and never while a run waits for pods.
"""

import contextlib
import math
import secrets
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from ..contracts.errors import ClusterError
from ..contracts.ownership import Standing, standing
from ..objects.common import new
from ..spec.resource import Checked
from .applier import LOCK_ANNOTATION, Applier, Change, annotation, key_of, retrying_conflicts
from .connection import Body, path_of, path_to
from .holdings import find_objects, owner_of

T = TypeVar("T")

RENEWAL_SECONDS = 2.0
PATIENCE_SECONDS = 10.0  # A holder that has not renewed for this long is taken to be dead. No clocks are compared.
_POLL_SECONDS = 0.1
_FENCE_ANNOTATION = "shellac.varnish/fenced"


def exclusively(cache: Checked, new_applier: Callable[[], Applier], work: Callable[[Applier], T]) -> T:
    """Does `work`, and does it again from fresh reads if something has changed under it."""

    def attempt() -> T:
        applier = new_applier()
        if applier.check_mode:
            return work(applier)
        with contextlib.closing(_Lock(applier, cache)) as lock:
            lock.wait()
            return work(applier)

    return retrying_conflicts(attempt)


class _Lock:
    def __init__(self, applier: Applier, cache: Checked) -> None:
        self._applier, self._cache = applier, cache
        self._empty = new(cache, "ConfigMap", "-state")
        self._value, self._renewed = "", -math.inf
        applier.before_write = self.hold

    def wait(self) -> None:
        seen, since = None, 0.0
        while holder := annotation(live := self._applier.read(key_of(self._empty), again=True), LOCK_ANNOTATION):
            if self._is_anothers(live):
                return
            if holder != seen:
                seen, since = holder, time.monotonic()
            elif time.monotonic() - since > PATIENCE_SECONDS:
                self.hold()
                return self._fence(find_objects(self._applier, self._cache))
            time.sleep(_POLL_SECONDS)

    def hold(self) -> None:
        """Raises a conflict if another run has taken the lock since this one read NAME-state."""
        applier, asked = self._applier, time.monotonic()
        if asked - self._renewed < RENEWAL_SECONDS or self._is_anothers(applier.read(key_of(self._empty))):
            return
        note = {"annotations": {LOCK_ANNOTATION: (value := secrets.token_hex(8))}}
        if live := applier.read(key_of(self._empty)):
            applier.remember(applier.api.patch(live, {"metadata": note}))
        else:
            body = self._empty | {"metadata": self._empty["metadata"] | note}
            applier.remember(applier.api.request("POST", path_of(*key_of(body)[:3]), body))
            applier.changes.append(Change("created", None, body))
        self._value, self._renewed = value, asked

    def close(self) -> None:
        if self._value:
            pointer = "/metadata/annotations/" + LOCK_ANNOTATION.replace("/", "~1")
            steps = [{"op": "test", "path": pointer, "value": self._value}, {"op": "remove", "path": pointer}]
            with contextlib.suppress(ClusterError):  # It is gone or another's, or else it runs out.
                self._applier.api.request("PATCH", path_to(self._empty), steps, "json-patch+json")

    def _fence(self, objects: Iterable[Body]) -> None:
        """The holder before may only be held up. With new versions, any write that it has yet to send is a conflict."""
        note = {"metadata": {"annotations": {_FENCE_ANNOTATION: self._value}}}
        for live in (each for each in objects if key_of(each) != key_of(self._empty)):
            self._applier.remember(self._applier.api.patch(live, note))

    def _is_anothers(self, state: Body | None) -> bool:
        return bool(state and standing(state, owner_of(self._cache, self._applier.owner)) != Standing.OWN)
