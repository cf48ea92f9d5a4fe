"""Whether a new config is to blame for a panic of varnishd, and how later agents and pods come to know of it."""

import contextlib
import json
import logging
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from _shellac.contracts.config import digest
from _shellac.vcl.errors import CRASHED, GENERATED, VCLError

from ...kube.client import MERGE_PATCH, ApiError, Client
from ..kube.watch import collection_path
from ..settings import AGENT_DIR, READY_FILE, Settings, replace_file
from ..tasks import spawn
from .configs import Choice
from .crashes import panicked

log = logging.getLogger(__name__)

_PROBATION_SECONDS = 300
_FILE = AGENT_DIR / "probation.json"
_ANNOTATION = "shellac.varnish/crashing-config"
_API_TIMEOUT = 2.0


class Record(NamedTuple):
    config: str
    until: float = 0  # the end of its probation
    cause: str = ""  # once it is blamed


class Probation:
    """A config that has just replaced another is blamed for a panic. It is not run again unless it is pushed."""

    def __init__(self, keep: Callable[[Record], None], clock: Callable[[], float] = time.time) -> None:
        self._keep, self._clock = keep, clock
        self._change: tuple[Choice, Choice] | None = None
        self._until = 0.0
        self._blamed: tuple[Choice, str] | None = None

    def begin(self, old: Choice | None, new: Choice) -> None:
        """Other endpoints or certificates make no config new, and neither does a step back."""
        if self._change and _are_alike(self._change[0], new):
            self._change = None
        elif old and not _are_alike(old, new):
            self._change, self._until = (old, new), self._clock() + _PROBATION_SECONDS
            self._record(old, new, until=self._until)

    def fail(self, panic: str) -> Choice | None:
        """Gives the config to return to, if one is to blame."""
        if not self._change or self._clock() > self._until:
            return None
        (old, new), self._change = self._change, None
        self._blamed = new, f"{CRASHED}, and was taken back. It {panicked(panic)}"
        self._record(old, new, cause=self._blamed[1])
        return old

    def resume(self, record: Record, choices: Iterable[Choice]) -> Choice | None:
        """Goes on from another agent's record, and answers as `fail` does. `choices` are the newest first."""
        new = None
        for choice in choices:
            if _name(choice) == record.config:
                new = choice
            elif new and record.cause:
                self._blamed = new, record.cause
                return choice
            elif new:
                self._change, self._until = (choice, new), record.until
                break
        return None

    def check(self, choice: Choice) -> None:
        if self._blamed and _are_alike(self._blamed[0], choice):
            raise VCLError(GENERATED, 0, self._blamed[1])

    def pardon(self, choice: Choice | None = None) -> None:
        """With no choice, whichever is blamed."""
        if self._blamed and (not choice or _are_alike(self._blamed[0], choice)):
            self._blamed = None

    def _record(self, old: Choice, new: Choice, until: float = 0, cause: str = "") -> None:
        # Values and Secrets are kept nowhere, so no other agent could take back a change of those alone.
        self._keep(Record(_name(new), until, cause) if old.config != new.config else Record(""))


def _are_alike(one: Choice, other: Choice) -> bool:
    return (one.config, one.values, one.secrets) == (other.config, other.values, other.secrets)


def _name(choice: Choice) -> str:
    """The hash alone does not follow a ConfigMap of VCL."""
    return f"{choice.hash}-{digest(choice.config['files'])}"


class Records:
    """A file has the record for the next agent. Blame also goes on NAME-fence, which outlasts the pod."""

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client = client
        self._path = f"{collection_path('configmaps', settings.namespace)}/{settings.cache}-fence"

    def keep(self, record: Record) -> None:
        replace_file(_FILE, json.dumps(record))
        if record.cause:
            spawn(self.share(record))

    async def share(self, record: Record | None) -> None:
        change = {"metadata": {"annotations": {_ANNOTATION: record and json.dumps(record)}}}
        try:
            await self._client.request("PATCH", self._path, change, content_type=MERGE_PATCH, timeout=_API_TIMEOUT)
        except ApiError as error:
            log.warning("cannot note for new pods which config makes varnishd crash: %s", error)

    async def read(self) -> Record | None:
        """Only a new pod asks the API server, so that an agent restarts as quickly while that is away."""
        with contextlib.suppress(ApiError, KeyError):
            if not READY_FILE.exists():
                fence = await self._client.request("GET", self._path, timeout=_API_TIMEOUT)
                replace_file(_FILE, fence["metadata"]["annotations"][_ANNOTATION])
        with contextlib.suppress(FileNotFoundError, TypeError, ValueError):
            return Record(*json.loads(_FILE.read_text()))
        return None
