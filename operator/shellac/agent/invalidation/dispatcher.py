"""From a client's request to a batch: who may, what it means, which keys that makes, and whether Varnish takes it."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from _shellac.invalidation.dialects import Dialects, Request
from _shellac.invalidation.order import Order, Refusal, bare_host, url_key
from _shellac.vcl import NO_GUARANTEE
from _shellac.vcl.context import changes_urls, effective_spec, rules_change_queries, snippet_code
from _shellac.vcl.pools import is_generated

from ..metrics import Metrics
from ..settings import INVALIDATION_TOKEN_FILE, Settings
from ..switchboard import Loaded
from ..tasks import spawn
from ..varnish.admin import Admin, CommandFailed, VarnishAway
from ..varnish.control import BROKEN, Answer, Control, instruction
from ..varnish.relay import fetch
from .access import Access
from .applier import Applier, Batch
from .delivery import MOST_PENDING, Delivery, Outcome

Reply = Callable[[Outcome | Refusal], None]

_NOT_RELAYED = ("connection", "content-length", "transfer-encoding", "expect", "upgrade")


class Dispatcher:
    def __init__(
        self, settings: Settings, delivery: Delivery, applier: Applier, lookups: Control, admin: Admin, metrics: Metrics
    ) -> None:
        self.access = Access(INVALIDATION_TOKEN_FILE)
        self.dialects: Dialects | None = None
        self._settings = settings
        self._delivery = delivery
        self._applier = applier
        self._lookups = lookups
        self._admin = admin
        self._metrics = metrics
        self._changes_urls = self._changes_queries = self._has_purge_hook = False
        self._preparing = 0

    def configure(self, active: Loaded) -> None:
        spec = effective_spec(active.choice.spec)
        self.access.settings = spec["invalidation"]
        self.dialects = Dialects(spec["invalidation"], self._settings.cache, self._settings.namespace)
        self._has_purge_hook = is_generated(spec) and "vclPurge" in spec["snippets"]
        self._changes_queries = is_generated(spec) and rules_change_queries(spec)
        users_code = snippet_code(spec) if is_generated(spec) else active.rendered.text
        self._changes_urls = bool(self._applier.hooked) and changes_urls(users_code)

    def handle(self, request: Request, source: str, reply: Reply, *, via_traffic: bool = False) -> None:
        try:
            if not self.dialects:
                raise Refusal(503, "this pod has no VCL yet")
            self.access.check_caller(source, request.headers.get("authorization", ""), via_traffic=via_traffic)
            if self.access.settings["broadcast"]["enabled"]:
                order = self._with_broadcast(self.dialects, request, source, via_traffic)
            else:
                order = self.dialects.interpret(request)
                self.access.check_order(order.kind, source, via_traffic=via_traffic)
            self.access.count(is_ban=order.kind == "ban")
        except Refusal as refusal:
            reply(refusal)
        else:
            self.carry_out(order, reply)

    def carry_out(self, order: Order, reply: Reply) -> None:
        if self._delivery.full or self._preparing >= MOST_PENDING:
            reply(Refusal(503, "too many invalidations are waiting"))
        elif order.bans:
            self._preparing += 1
            spawn(self._try_bans(order, reply))
        else:
            self._resolve(order, reply, [])

    def _with_broadcast(self, dialects: Dialects, request: Request, source: str, via_traffic: bool) -> Order:
        """Every request goes to the user's VCL. What Shellac understands of it is applied too, for the guarantee."""
        self.access.check_order("broadcast", source, via_traffic=via_traffic)
        hidden = (*_NOT_RELAYED, *(["authorization"] if "tokenSecretRef" in self.access.settings else []))
        headers = {"host": self._settings.cache} | {k: v for k, v in request.headers.items() if k not in hidden}
        headers |= {"connection": "close"} | ({"content-length": str(len(request.body))} if request.body else {})
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if not name.startswith("shellac-"))
        relayed = f"{request.method} {request.target} HTTP/1.1\r\n{lines}\r\n{request.body.decode('latin-1')}"
        try:
            order = dialects.interpret(request)
            self.access.check_order(order.kind, source, via_traffic=via_traffic)
        except Refusal:
            order = Order("broadcast")
        return replace(order, relayed=relayed) if self._applier.hooked else Order("broadcast", relayed=relayed)

    async def _try_bans(self, order: Order, reply: Reply) -> None:
        """On this pod alone, so that a malformed one goes no further."""
        try:
            for ban in order.bans:
                await self._try_ban(ban)
        except (Refusal, VarnishAway) as error:
            reply(error if isinstance(error, Refusal) else Refusal(503, str(error)))
        else:
            self._resolve(order, reply, [])
        finally:
            self._preparing -= 1

    async def _try_ban(self, ban: str) -> None:
        if self._applier.hooked:
            answer = await self._lookups.ask("apply", {"shellac-ban": ban})
            if answer.status != 200:
                raise Refusal(400, f"Varnish refuses the ban: {answer.header('shellac-answer') or 'it is too long'}")
        else:
            try:
                await self._admin.ban(ban)
            except CommandFailed as failure:
                raise Refusal(400, f"Varnish refuses the ban: {failure}") from None

    def _resolve(self, order: Order, reply: Reply, stored: list[tuple[str, str]]) -> None:
        """Adds to `stored` what the rules and the user's vcl_recv make of each URL, and then submits."""
        for host, url in order.urls[len(stored) :]:
            if self._changes_urls or (self._changes_queries and "?" in url):
                headers = {"Host": host or self._settings.cache, "X-Forwarded-Proto": "https"}
                self._preparing += 1
                self._lookups.send(instruction("resolve", headers, url), partial(self._resolved, order, reply, stored))
                return
            stored.append((host, url))
        self._submit(order, stored, reply)

    def _resolved(self, order: Order, reply: Reply, stored: list[tuple[str, str]], answer: Answer) -> None:
        self._preparing -= 1
        if answer.status <= BROKEN:
            reply(Refusal(503, "this pod's varnishd does not answer"))
            return
        host, url = order.urls[len(stored)]
        stored.append((host and bare_host(answer.header("shellac-host")), answer.header("shellac-url") or url))
        self._resolve(order, reply, stored)

    def _submit(self, order: Order, stored: list[tuple[str, str]], reply: Reply) -> None:
        urls = order.urls if stored == order.urls else dict.fromkeys(order.urls + stored)
        extras: Batch = {"bans": order.bans} if order.bans else {}
        if order.relayed:
            extras["relayed"] = order.relayed
        if self._has_purge_hook and stored and not order.soft:
            extras["purged"] = [(host or self._settings.cache, url) for host, url in stored]
        keys = [url_key(host, url) for host, url in urls] + order.keys
        answered = partial(self._answered, order, time.monotonic(), reply)
        self._delivery.submit(keys, order.soft, extras, order.kind == "ban", answered)

    def _answered(self, order: Order, started: float, reply: Reply, outcome: Outcome) -> None:
        if self._applier.hooked is False and not order.relayed:
            outcome = Outcome(outcome.results, f"spec.vcl.fullOverride {NO_GUARANTEE}")
        self._metrics.invalidation(order.kind, outcome.reply["status"], time.monotonic() - started)
        if order.refresh:
            spawn(self._refresh(order, partial(reply, outcome)))
        else:
            reply(outcome)

    async def _refresh(self, order: Order, then: Callable[[], None]) -> None:
        for host, url in order.urls:
            if host:
                await fetch(host, url)
        then()
