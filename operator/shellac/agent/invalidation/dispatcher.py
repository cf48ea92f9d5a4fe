"""From an invalidation to a batch: which keys it makes, and whether Varnish takes it."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

from _shellac.invalidation.bans import EVERYTHING
from _shellac.invalidation.keys import url_key
from _shellac.invalidation.model import Invalidation, Refusal, bare_host
from _shellac.vcl import NO_GUARANTEE
from _shellac.vcl.context import changes_urls, effective_spec, rules_change_queries, snippet_code
from _shellac.vcl.pools import is_generated

from ..metrics import Metrics
from ..settings import Settings
from ..switchboard import Loaded
from ..tasks import spawn
from ..varnish.admin import Admin, CommandFailed, VarnishAway
from ..varnish.control import BROKEN, Answer, Control, instruction
from ..varnish.relay import fetch
from .applier import Applier, Batch
from .delivery import MOST_PENDING, Delivery, Outcome

Reply = Callable[[Outcome | Refusal], None]


class Dispatcher:
    def __init__(
        self, settings: Settings, delivery: Delivery, applier: Applier, lookups: Control, admin: Admin, metrics: Metrics
    ) -> None:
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
        self._has_purge_hook = is_generated(spec) and "vclPurge" in spec["snippets"]
        self._changes_queries = is_generated(spec) and rules_change_queries(spec)
        users_code = snippet_code(spec) if is_generated(spec) else active.rendered.text
        self._changes_urls = bool(self._applier.hooked) and changes_urls(users_code)

    def carry_out(self, invalidation: Invalidation, reply: Reply) -> None:
        if invalidation.everything:
            invalidation.bans.append(EVERYTHING)
        if self._delivery.full or self._preparing >= MOST_PENDING:
            reply(Refusal(503, "too many invalidations are waiting"))
        elif invalidation.bans:
            self._preparing += 1
            spawn(self._try_bans(invalidation, reply))
        else:
            self._resolve(invalidation, reply, [])

    async def _try_bans(self, invalidation: Invalidation, reply: Reply) -> None:
        """On this pod alone, so that a malformed one goes no further."""
        try:
            for ban in invalidation.bans:
                await self._try_ban(ban)
        except (Refusal, VarnishAway) as error:
            reply(error if isinstance(error, Refusal) else Refusal(503, str(error)))
        else:
            self._resolve(invalidation, reply, [])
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

    def _resolve(self, invalidation: Invalidation, reply: Reply, stored: list[tuple[str, str]]) -> None:
        """Adds to `stored` what the rules and the user's vcl_recv make of each URL, and then submits."""
        for host, url in invalidation.urls[len(stored) :]:
            if self._changes_urls or (self._changes_queries and "?" in url):
                headers = {"Host": host or self._settings.cache, "X-Forwarded-Proto": "https"}
                self._preparing += 1
                self._lookups.send(
                    instruction("resolve", headers, url), partial(self._resolved, invalidation, reply, stored)
                )
                return
            stored.append((host, url))
        self._submit(invalidation, stored, reply)

    def _resolved(
        self, invalidation: Invalidation, reply: Reply, stored: list[tuple[str, str]], answer: Answer
    ) -> None:
        self._preparing -= 1
        if answer.status <= BROKEN:
            reply(Refusal(503, "this pod's varnishd does not answer"))
            return
        host, url = invalidation.urls[len(stored)]
        stored.append((host and bare_host(answer.header("shellac-host")), answer.header("shellac-url") or url))
        self._resolve(invalidation, reply, stored)

    def _submit(self, invalidation: Invalidation, stored: list[tuple[str, str]], reply: Reply) -> None:
        urls = invalidation.urls if stored == invalidation.urls else dict.fromkeys(invalidation.urls + stored)
        extras: Batch = {"bans": invalidation.bans} if invalidation.bans else {}
        if invalidation.relayed:
            extras["relayed"] = invalidation.relayed
        if self._has_purge_hook and stored and not invalidation.soft:
            extras["purged"] = [(host or self._settings.cache, url) for host, url in stored]
        keys = [url_key(host, url) for host, url in urls] + invalidation.keys
        answered = partial(self._answered, invalidation, time.monotonic(), reply)
        self._delivery.submit(keys, invalidation.soft, extras, invalidation.kind == "ban", answered)

    def _answered(self, invalidation: Invalidation, started: float, reply: Reply, outcome: Outcome) -> None:
        if self._applier.hooked is False and not invalidation.relayed:
            outcome = Outcome(outcome.results, f"spec.vcl.fullOverride {NO_GUARANTEE}")
        self._metrics.invalidation(invalidation.kind, outcome.reply["status"], time.monotonic() - started)
        if invalidation.refresh:
            spawn(self._refresh(invalidation, partial(reply, outcome)))
        else:
            reply(outcome)

    async def _refresh(self, invalidation: Invalidation, then: Callable[[], None]) -> None:
        for host, url in invalidation.urls:
            if host:
                await fetch(host, url)
        then()
