"""From a client's request to an invalidation: who may send it, and what it means."""

import asyncio
import re
from dataclasses import replace
from functools import partial

from _shellac.invalidation.dialects import Dialects
from _shellac.invalidation.model import Invalidation, Refusal
from _shellac.invalidation.request import Request
from _shellac.vcl.context import effective_spec, snippet_code
from _shellac.vcl.pools import is_generated
from _shellac.vcl.quoting import without_comments

from ..config.switchboard import Loaded
from ..mesh.delivery import DeliveryReport
from ..settings import Settings
from ..telemetry.metrics import Metrics
from .access import Gatekeeper
from .dispatcher import Dispatcher, Reply
from .invalidator import Invalidator
from .refusals import Refusals

_NOT_RELAYED = ("connection", "content-length", "transfer-encoding", "expect", "upgrade")
_SETS_HOST = re.compile(r"\bset\s+req\.http\.host\b(?!-)", re.IGNORECASE)
_DENIED_BY_VCL = tuple(f"the VCL answered {status}" for status in (401, 403, 405))
_ALLOW_LOOPBACK = "the VCL denied the request, which a broadcast repeats to it from 127.0.0.1: allow that in its ACL"


class Intake:
    def __init__(
        self, settings: Settings, access: Gatekeeper, dispatcher: Dispatcher, invalidator: Invalidator, metrics: Metrics
    ) -> None:
        self.refusals = Refusals()
        self._metrics = metrics
        self.access = access
        self.dialects: Dialects | None = None
        self._settings = settings
        self._dispatcher = dispatcher
        self._invalidator = invalidator
        self.opened = asyncio.Event()  # Requests wait for this, since a new agent could only refuse them.

    def configure(self, active: Loaded) -> None:
        spec = effective_spec(active.choice.spec)
        self.access.configure(spec)
        self.dialects = Dialects(self.access.settings, self._settings.cache, self._settings.namespace)
        users_code = snippet_code(spec) if is_generated(spec) else active.rendered.text
        self.dialects.sites.are_rewritten = bool(_SETS_HOST.search(without_comments(users_code)))

    def handle(self, request: Request, source: str, reply: Reply, *, via_traffic: bool = False) -> None:
        try:
            if not self.dialects:
                raise Refusal(503, "this pod has no VCL yet")
            sources = self.access.check_caller(source, request.headers, via_traffic=via_traffic)
            if self.access.settings["broadcast"]["enabled"]:
                invalidation = self._with_broadcast(self.dialects, request, sources, via_traffic)
            else:
                invalidation = self.dialects.interpret(request)
                self.access.check_kind(invalidation.kind, sources, via_traffic=via_traffic)
            self.access.count(is_ban=invalidation.kind == "ban")
        except Refusal as refusal:
            # A plain GET is a probe or a scraper, and means no page.
            if request.method not in ("GET", "HEAD") or "cache-control" in request.headers:
                self.record(refusal)
            reply(refusal)
        else:
            is_final = not (invalidation.bans or invalidation.relayed or invalidation.unless_found)
            self._dispatcher.carry_out(
                invalidation, reply if is_final else partial(self._answered, invalidation, reply)
            )

    def record(self, refusal: Refusal) -> None:
        if refusal.status < 500:
            self.refusals.record(refusal.cause)
            self._metrics.refusal(refusal.status)

    def _answered(self, invalidation: Invalidation, reply: Reply, outcome: DeliveryReport | Refusal) -> None:
        """Varnish may still refuse a ban, and the user's VCL a broadcast."""
        if isinstance(outcome, Refusal):
            self.record(outcome)
        elif any(result.get("error") in _DENIED_BY_VCL for result in outcome.results):
            self.record(Refusal(403, _ALLOW_LOOPBACK))
            outcome = _without_the_vcls_part(outcome, was_understood=invalidation.kind != "broadcast")
        reply(outcome)

    def _with_broadcast(
        self, dialects: Dialects, request: Request, sources: tuple[str, ...], via_traffic: bool
    ) -> Invalidation:
        """Every request goes to the user's VCL. What Shellac understands of it is applied too, for the guarantee."""
        self.access.check_kind("broadcast", sources, via_traffic=via_traffic)
        hidden = (*_NOT_RELAYED, *(["authorization"] if "tokenSecretRef" in self.access.settings else []))
        headers = {"host": self._settings.cache} | {k: v for k, v in request.headers.items() if k not in hidden}
        headers |= {"connection": "close"} | ({"content-length": str(len(request.body))} if request.body else {})
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if not name.startswith("shellac-"))
        relayed = f"{request.method} {request.target} HTTP/1.1\r\n{lines}\r\n{request.body.decode('latin-1')}"
        try:
            invalidation = dialects.interpret(request)
            self.access.check_kind(invalidation.kind, sources, via_traffic=via_traffic)
        except Refusal:
            invalidation = Invalidation("broadcast")
        return (
            replace(invalidation, relayed=relayed, unless_found=None)
            if self._invalidator.has_shellac_vcl
            else Invalidation("broadcast", relayed=relayed)
        )


def _without_the_vcls_part(outcome: DeliveryReport, *, was_understood: bool) -> DeliveryReport:
    """The reply is at best partial, since the VCL may have meant to do more than Shellac did."""
    if not was_understood:
        return replace(outcome, caveat=_ALLOW_LOOPBACK)
    results = tuple(
        {"pod": result["pod"], "status": 200, "note": result["error"]}
        if result.get("error") in _DENIED_BY_VCL
        else result
        for result in outcome.results
    )
    return replace(outcome, results=results, caveat=f"Shellac applied the invalidation, but {_ALLOW_LOOPBACK}")
