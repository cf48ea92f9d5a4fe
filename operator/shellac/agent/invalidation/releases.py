"""Purges a backend's pages when a rollout of its pods has ended.

Each pod tells all pods, once it sends the old release no more requests itself. So the last purge comes after the last
such request.
"""

import asyncio
import json
import logging

from _shellac.contracts.topology import Endpoint
from _shellac.invalidation.keys import RELEASE
from _shellac.invalidation.model import Invalidation
from _shellac.vcl.pools import purged_on_release

from ...kube.client import ApiError, Client
from ..config.switchboard import Loaded, Switchboard
from ..config.view import View
from ..kube.revisions import Revision, Revisions, after_change
from ..settings import AGENT_DIR, Settings, replace_file
from .dispatcher import Dispatcher

log = logging.getLogger(__name__)

_FILE = AGENT_DIR / "releases.json"  # for the next agent
_LOOK_EVERY = 0.5


class Releases:
    def __init__(
        self, client: Client, settings: Settings, view: View, switchboard: Switchboard, dispatcher: Dispatcher
    ) -> None:
        self._client, self._namespace = client, settings.namespace
        self._view, self._switchboard, self._dispatcher = view, switchboard, dispatcher
        self._revisions: dict[str, Revisions] = {}
        saved = json.loads(_FILE.read_text()) if _FILE.exists() else {}
        self._known = {name: [[Revision(*each) for each in came] for came in known] for name, known in saved.items()}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            active = self._switchboard.active
            for name in purged_on_release(active.choice.spec) if active else ():
                try:
                    await self._look_at(name)
                except ApiError as error:
                    log.debug("cannot read the pods of the backend %s: %s", name, error)

    async def _look_at(self, name: str) -> None:
        if not (active := self._switchboard.active):
            return
        revisions = self._revisions.setdefault(name, Revisions(self._client, self._namespace))
        known, has_ended = after_change(self._known.get(name, []), await revisions.of(self._serving(active, name)))
        if has_ended:
            outcome = await self._dispatcher.outcome_of(Invalidation("xkey", keys=[RELEASE + name]))
            if outcome.status != 200:
                await asyncio.sleep(10)  # The pods that did get it must have time to fill.
                return
            log.info("purged the pages of the backend %s after its release", name)
        if known != self._known.get(name):
            self._known[name] = known
            replace_file(_FILE, json.dumps(self._known))

    def _serving(self, active: Loaded, name: str) -> list[Endpoint]:
        """Old pods also stand in while the new ones are being compiled in."""
        backends = [each for each in active.choice.spec["backends"] if each["name"] == name]
        if not backends or "namespace" in backends[0].get("serviceRef", {}):
            return []
        servers = (server for pool in active.pools or () if pool.name == name for server in pool.servers)
        on = {server.address for server in servers if server.name not in active.off}
        groups = (group for group in self._view.groups(active.choice) if group.backend == name)
        return [each for group in groups for each in group.endpoints if each.ready or each.address in on]
