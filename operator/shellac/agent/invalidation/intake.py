"""From a client's request to an invalidation: who may send it, and what it means."""

from __future__ import annotations

from dataclasses import replace

from _shellac.invalidation.dialects import Dialects, Request
from _shellac.invalidation.model import Invalidation, Refusal
from _shellac.vcl.context import effective_spec

from ..settings import INVALIDATION_TOKEN_FILE, Settings
from ..switchboard import Loaded
from .access import Access
from .applier import Applier
from .dispatcher import Dispatcher, Reply

_NOT_RELAYED = ("connection", "content-length", "transfer-encoding", "expect", "upgrade")


class Intake:
    def __init__(self, settings: Settings, dispatcher: Dispatcher, applier: Applier) -> None:
        self.access = Access(INVALIDATION_TOKEN_FILE)
        self.dialects: Dialects | None = None
        self._settings = settings
        self._dispatcher = dispatcher
        self._applier = applier

    def configure(self, active: Loaded) -> None:
        self.access.settings = effective_spec(active.choice.spec)["invalidation"]
        self.dialects = Dialects(self.access.settings, self._settings.cache, self._settings.namespace)

    def handle(self, request: Request, source: str, reply: Reply, *, via_traffic: bool = False) -> None:
        try:
            if not self.dialects:
                raise Refusal(503, "this pod has no VCL yet")
            self.access.check_caller(source, request.headers.get("authorization", ""), via_traffic=via_traffic)
            if self.access.settings["broadcast"]["enabled"]:
                invalidation = self._with_broadcast(self.dialects, request, source, via_traffic)
            else:
                invalidation = self.dialects.interpret(request)
                self.access.check_kind(invalidation.kind, source, via_traffic=via_traffic)
            self.access.count(is_ban=invalidation.kind == "ban")
        except Refusal as refusal:
            reply(refusal)
        else:
            self._dispatcher.carry_out(invalidation, reply)

    def _with_broadcast(self, dialects: Dialects, request: Request, source: str, via_traffic: bool) -> Invalidation:
        """Every request goes to the user's VCL. What Shellac understands of it is applied too, for the guarantee."""
        self.access.check_kind("broadcast", source, via_traffic=via_traffic)
        hidden = (*_NOT_RELAYED, *(["authorization"] if "tokenSecretRef" in self.access.settings else []))
        headers = {"host": self._settings.cache} | {k: v for k, v in request.headers.items() if k not in hidden}
        headers |= {"connection": "close"} | ({"content-length": str(len(request.body))} if request.body else {})
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if not name.startswith("shellac-"))
        relayed = f"{request.method} {request.target} HTTP/1.1\r\n{lines}\r\n{request.body.decode('latin-1')}"
        try:
            invalidation = dialects.interpret(request)
            self.access.check_kind(invalidation.kind, source, via_traffic=via_traffic)
        except Refusal:
            invalidation = Invalidation("broadcast")
        return (
            replace(invalidation, relayed=relayed)
            if self._applier.hooked
            else Invalidation("broadcast", relayed=relayed)
        )
