"""The caches of one run. Each has a thread and a result of its own, so that none holds up another."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ...contracts.reasons import Hold
from ...spec.documents import Document
from ...spec.manifests import Manifest
from ...spec.resource import check
from ...spec.written import written_spec
from ..applier import Change, key_of
from ..connection import MAX_CONNECTIONS, Body
from ..differences import net_changes
from ..observer import ObservedStatus
from ..state import own_key
from .publishing import Trial


@dataclass
class Target(Manifest):
    """One cache that is to be deployed or removed, and what became of it."""

    changes: list[Change] = field(default_factory=list)
    earlier_changes: list[str] = field(default_factory=list)  # by the role's steps before this one
    applied: bool = False
    accepted: str = ""  # the digest under which NAME-state lists this run, once it does
    merge: Callable[[], Document] | None = None  # for a patch: merges it into the cache as that is now
    warnings: list[str] = field(default_factory=list)
    hold: Hold | None = None
    trial: Trial | None = None
    failure: str = ""
    observed: ObservedStatus | None = None

    def __str__(self) -> str:
        return f"{self.cache.namespace}/{self.cache.name}"

    @functools.cached_property
    def written(self) -> Body:
        return written_spec(self.document.data)

    def adopt(self, document: Document) -> None:
        self.document, self.cache, self.config_maps = document, check(document.data), {}
        self.written = written_spec(document.data)

    @property
    def net_changes(self) -> list[Change]:
        """NAME-state follows almost every other change, so it is named only when it is the only one."""
        changes, state = net_changes(self.changes), own_key(self.cache, "ConfigMap", "-state")
        return [each for each in changes if each.action != "changed" or key_of(each.after or {}) != state] or changes

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def in_parallel(work: Callable[[Any], None], items: Sequence[Any]) -> None:
    if len(items) == 1:
        return work(items[0])
    with ThreadPoolExecutor(MAX_CONNECTIONS) as pool:
        list(pool.map(work, items))
