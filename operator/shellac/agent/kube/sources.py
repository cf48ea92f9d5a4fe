"""Everything that the agent follows, started on first use and stopped once no config has asked for it for a while.

What the watches hold, Secrets aside, is also kept in the pod's volume: an agent that restarts while the API server is
unreachable goes on from there.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ...kube.client import Body, Client
from ..settings import AGENT_DIR, Settings, replace_file
from .polled import HostName, MountedFiles
from .watch import Watch, collection_path

Source = TypeVar("Source", Watch, HostName, MountedFiles)

_UNUSED_SECONDS = 120


class Sources:
    def __init__(self, client: Client, settings: Settings, on_change: Callable[[], None]) -> None:
        self._client = client
        self._settings = settings
        self._notify = on_change
        self._changed = False
        self._watches: dict[str, Watch] = {}
        self._hosts: dict[str, HostName] = {}
        self._files: dict[str, MountedFiles] = {}
        self._used: dict[str, float] = {}
        self._copy = AGENT_DIR / "cluster.json"
        self._remembered: dict[str, dict[str, Body]] = {}
        with contextlib.suppress(OSError, ValueError):
            self._remembered = json.loads(self._copy.read_text())

    def watch(self, resource: str, name: str = "", namespace: str = "") -> Watch:
        path = collection_path(resource, namespace or self._settings.namespace)
        key = f"{path}/{name}"
        watch = self._use(self._watches, key, lambda: Watch(self._client, path, name, self._on_change))
        if (remembered := self._remembered.pop(key, None)) is not None:
            watch.items = remembered
        return watch

    def named(self, resource: str, name: str, namespace: str = "") -> Body | None:
        return self.watch(resource, name, namespace).items.get(name)

    def resolve(self, name: str) -> Sequence[str]:
        return self._use(self._hosts, name, lambda: HostName(name, self._on_change)).addresses

    def files(self, path: str) -> MountedFiles:
        return self._use(self._files, path, lambda: MountedFiles(Path(path), self._on_change))

    @property
    def answered(self) -> bool:
        """Whether each source has given its first answer, be it a refusal."""
        watches = all(watch.answered for watch in self._watches.values())
        return watches and all(host.tried for host in self._hosts.values())

    async def keep_house(self, touch_needed: Callable[[], None]) -> None:
        next_sweep = time.monotonic() + _UNUSED_SECONDS
        while True:
            await asyncio.sleep(1)
            if self._changed:
                self._changed = False
                self._save()
            if time.monotonic() > next_sweep:
                next_sweep = time.monotonic() + _UNUSED_SECONDS
                touch_needed()
                self._stop_unused()

    def _use(self, running: dict[str, Source], key: str, start: Callable[[], Source]) -> Source:
        self._used[key] = time.monotonic()
        if key not in running:
            running[key] = start()
        return running[key]

    def _stop_unused(self) -> None:
        for key in [key for key, used in self._used.items() if used < time.monotonic() - _UNUSED_SECONDS]:
            del self._used[key]
            if source := self._watches.pop(key, None) or self._hosts.pop(key, None) or self._files.pop(key, None):
                source.stop()

    def _on_change(self) -> None:
        self._changed = True
        self._notify()

    def _save(self) -> None:
        kept = {key: watch.items for key, watch in self._watches.items() if "/secrets/" not in key}
        with contextlib.suppress(OSError):
            replace_file(self._copy, json.dumps(kept))
