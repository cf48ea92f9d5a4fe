"""The agent's connection to the API server, and its live copies of objects."""

import logging
import ssl
import time
from collections.abc import Callable

from _shellac.contracts.agent_status import ApiFailure

from ...kube.client import ApiError, Body, Client, Page, WatchEvent
from ..settings import SERVICE_ACCOUNT, Settings
from ..tasks import keep_running

log = logging.getLogger(__name__)

_LASTING_SECONDS = 5
_TOKEN_REFUSED = (
    "the API server refuses this pod's token, as it does after the ServiceAccount was deleted; "
    "the operator or the next deploy replaces this pod"
)


def connect(settings: Settings) -> Client:
    def credentials() -> list[tuple[str, str]]:
        return [("Authorization", f"Bearer {(SERVICE_ACCOUNT / 'token').read_text().strip()}")]

    context = ssl.create_default_context(cafile=SERVICE_ACCOUNT / "ca.crt")
    return Client(settings.api_server, context, credentials, "shellac-agent")


def collection_path(resource: str, namespace: str) -> str:
    group = "/apis/discovery.k8s.io/v1" if resource == "endpointslices" else "/api/v1"
    return f"{group}/namespaces/{namespace}/{resource}"


class Watch:
    """A live copy of a namespace's objects of one kind, or of the one with a given name."""

    def __init__(self, client: Client, path: str, name: str, on_change: Callable[[], None]) -> None:
        self.items: dict[str, Body] = {}
        self.listed = False
        self.error: ApiError | None = None
        self._client = client
        self._path = path
        self._params = {"fieldSelector": f"metadata.name={name}"} if name else {}
        self._on_change = on_change
        self._failing_since = 0.0
        self._granted_by = time.monotonic() + 3
        self._task = keep_running(self._follow)

    @property
    def answered(self) -> bool:
        """A refusal counts only after a moment: the permission may have been granted just now."""
        return self.listed or bool(self.error and (self.error.status != 403 or time.monotonic() > self._granted_by))

    @property
    def lasting_error(self) -> ApiFailure | None:
        """Why the copy is out of date, for the pod's status. A short break is not worth a change of status."""
        if not self.error or time.monotonic() < self._failing_since + _LASTING_SECONDS:
            return None
        return {"status": self.error.status, "message": _TOKEN_REFUSED if self.error.status == 401 else str(self.error)}

    def stop(self) -> None:
        self._task.cancel()

    async def _follow(self) -> None:
        listing: dict[str, Body] = {}
        async for event in self._client.follow(self._path, self._params, seconds=50, longest_pause=2):
            match event:
                case Page(items, is_first=is_first, is_last=is_last):
                    if is_first:
                        listing = {}
                    listing |= {item["metadata"]["name"]: _trimmed(item) for item in items}
                    if is_last:
                        self.items, self.listed, self.error = listing, True, None
                        self._on_change()
                case WatchEvent(body, deleted):
                    if deleted:
                        self.items.pop(body["metadata"]["name"], None)
                    else:
                        self.items[body["metadata"]["name"]] = _trimmed(body)
                    self._on_change()
                case ApiError():
                    self._failed(event)

    def _failed(self, error: ApiError) -> None:
        before, self.error = self.error, error
        if not before:
            self._failing_since = time.monotonic()
        if not before or before.status != error.status:
            log.warning("cannot watch %s: %s", self._path, error)
            self._on_change()


def _trimmed(item: Body) -> Body:
    item["metadata"].pop("managedFields", None)
    item["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return item
