"""Removes this pod's pages of a backend that a new config has taken out of use.

Each pod does so for itself, as it changes over. One that still runs the old config, beside a canary, keeps its pages.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from _shellac.invalidation.keys import BACKEND
from _shellac.vcl.context import backends_in_use
from _shellac.vcl.pools import is_generated

from ..mesh.delivery import Delivery
from ..mesh.journal import Journal
from ..settings import AGENT_DIR, replace_file
from ..tasks import spawn

_IN_USE_FILE = AGENT_DIR / "backends-in-use"  # for the next agent
# A request that began under the old VCL may have had to wait, and still fetches from the old backend.
_PAUSES = (1, 3, 12, 48, 64)


class Retirements:
    def __init__(self, journal: Journal, delivery: Delivery) -> None:
        self._journal, self._delivery = journal, delivery
        self._in_use = set(_IN_USE_FILE.read_text().split()) if _IN_USE_FILE.exists() else set()

    def configure(self, spec: Mapping[str, Any]) -> None:
        """`spec` is the effective one."""
        before, self._in_use = self._in_use, backends_in_use(spec) if is_generated(spec) else set()
        if before != self._in_use:
            if retired := before - self._in_use:
                self._purge(retired)
                spawn(self._repeat(retired))
                if spec["invalidation"]["forward"]:
                    keys = " ".join(BACKEND + name for name in retired)
                    self._delivery.submit([], False, {"inFront": keys}, False, lambda _: None)
            replace_file(_IN_USE_FILE, " ".join(self._in_use))

    async def _repeat(self, retired: set[str]) -> None:
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            self._purge(retired - self._in_use)

    def _purge(self, names: set[str]) -> None:
        if names:
            self._journal.apply_here([BACKEND + name for name in names])
