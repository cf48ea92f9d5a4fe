"""What the mesh needs of this pod's Varnish. The invalidator provides it, and the lease simulation stands in for it."""

from collections.abc import Callable
from typing import Protocol

from _shellac.contracts.frames import Batch

from ..varnish.flushes import Flush

# Whether the cache is right now, what the user's VCL refused, and how many objects each group of keys found.
Done = Callable[[bool, str, list[int] | None], None]


class LocalCache(Protocol):
    has_shellac_vcl: bool | None
    owes_flush: Flush | None
    stable_stamps: int

    @property
    def stamps(self) -> int: ...
    def apply(self, batch: Batch | None, done: Done) -> None: ...
    def flush(self, reason: Flush) -> None: ...
    def mark_stable(self, stamps: int) -> None: ...
    async def write_lease(self, until: float, state: str) -> bool: ...
    async def read_state(self) -> str: ...
