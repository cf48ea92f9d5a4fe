"""From an invalidation to a batch: which keys it makes, and whether Varnish takes it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import starmap

from _shellac.contracts.frames import Extras
from _shellac.invalidation.bans import EVERYTHING
from _shellac.invalidation.keys import EVERY_OBJECT, KEY_BYTES, long_key_bans, path_keys, url_key
from _shellac.invalidation.model import Invalidation, Refusal
from _shellac.vcl import NO_GUARANTEE
from _shellac.vcl.context import effective_spec
from _shellac.vcl.pools import is_generated

from ..config.switchboard import Loaded
from ..mesh.delivery import MOST_PENDING, Delivery, DeliveryReport
from ..settings import Settings
from ..tasks import settle, spawn
from ..telemetry.metrics import Metrics
from ..varnish.admin import Admin, CommandFailed, VarnishUnreachable
from ..varnish.control import Control
from ..varnish.relay import fetch
from .invalidator import Invalidator
from .resolver import Resolver, Stored

Reply = Callable[[DeliveryReport | Refusal], None]


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        delivery: Delivery,
        invalidator: Invalidator,
        lookups: Control,
        admin: Admin,
        metrics: Metrics,
    ) -> None:
        self._settings = settings
        self._delivery = delivery
        self._invalidator = invalidator
        self._lookups = lookups
        self._admin = admin
        self._metrics = metrics
        self._resolver = Resolver(lookups, settings.cache)
        self._has_purge_hook = self._forwards = False
        self._preparing = 0

    def configure(self, active: Loaded) -> None:
        spec = effective_spec(active.choice.spec)
        self._has_purge_hook = is_generated(spec) and "vclPurge" in spec["snippets"]
        self._forwards = bool(spec["invalidation"]["forward"])
        self._resolver.lookups = active.rendered.lookups

    def carry_out(self, invalidation: Invalidation, reply: Reply) -> None:
        if invalidation.soft and self._forwards:
            invalidation.soft = False
            invalidation.notes.append("the purge is hard, since a cache in front would store the old page again")
        if invalidation.everything and not invalidation.soft:
            invalidation.bans.append(EVERYTHING)
        if self._delivery.full or self._preparing >= MOST_PENDING:
            reply(Refusal(503, "too many invalidations are waiting"))
        elif invalidation.bans:
            self._preparing += 1
            spawn(self._try_bans(invalidation, reply))
        else:
            self._resolve(invalidation, reply)

    async def outcome_of(self, invalidation: Invalidation) -> DeliveryReport | Refusal:
        future = asyncio.get_running_loop().create_future()
        self.carry_out(invalidation, partial(settle, future))
        return await future

    async def _try_bans(self, invalidation: Invalidation, reply: Reply) -> None:
        """On this pod alone, so that a malformed one goes no further."""
        try:
            for ban in invalidation.bans:
                await self._try_ban(ban)
        except (Refusal, VarnishUnreachable) as error:
            reply(error if isinstance(error, Refusal) else Refusal(503, str(error)))
        else:
            self._resolve(invalidation, reply)
        finally:
            self._preparing -= 1

    async def _try_ban(self, ban: str) -> None:
        if self._invalidator.has_shellac_vcl:
            answer = await self._lookups.ask("apply", {"shellac-ban": ban})
            if answer.status != 200:
                raise Refusal(400, f"Varnish refuses the ban: {answer.header('shellac-answer') or 'it is too long'}")
        else:
            try:
                await self._admin.ban(ban)
            except CommandFailed as failure:
                raise Refusal(400, f"Varnish refuses the ban: {failure}") from None

    def _resolve(self, invalidation: Invalidation, reply: Reply) -> None:
        urls = invalidation.urls + invalidation.paths
        if self._resolver.is_needed(urls):
            self._preparing += 1
            self._resolver.resolve(urls, partial(self._resolved, invalidation, reply))
        else:
            self._submit(invalidation, None, reply)

    def _resolved(self, invalidation: Invalidation, reply: Reply, stored: Stored | Refusal) -> None:
        self._preparing -= 1
        if isinstance(stored, Refusal):
            reply(stored)
        else:
            self._submit(invalidation, stored, reply)

    def _submit(self, invalidation: Invalidation, stored: Stored | None, reply: Reply) -> None:
        extras: Extras = {}
        bans = list(invalidation.bans)
        groups = _as_text(_key_groups(invalidation, stored), bans)
        lookalikes = _as_text([invalidation.lookalikes], bans) if invalidation.lookalikes else []
        if bans:
            extras["bans"] = list(dict.fromkeys(bans))
        if invalidation.via:
            extras["via"] = invalidation.via
        if invalidation.prefixes and bans == invalidation.bans and not invalidation.everything:
            extras["prefixes"] = invalidation.prefixes
        if invalidation.relayed:
            extras["relayed"] = invalidation.relayed
        if self._has_purge_hook and not invalidation.soft and (urls := stored.urls if stored else invalidation.urls):
            extras["purged"] = [(host or self._settings.cache, url) for host, url in urls]
        # These go first and are counted apart, since what the other keys find says nothing about them.
        tried: list[DeliveryReport] = []
        if lookalikes:
            self._delivery.submit(lookalikes, invalidation.soft, {}, False, tried.append)
        answered = partial(self._answered, invalidation, time.monotonic(), tried, reply)
        self._delivery.submit(groups, invalidation.soft, extras, invalidation.kind == "ban", answered)

    def _answered(
        self,
        invalidation: Invalidation,
        started: float,
        tried: list[DeliveryReport],
        reply: Reply,
        outcome: DeliveryReport,
    ) -> None:
        if tried and outcome.removed is not None:
            outcome = replace(outcome, removed=outcome.removed + (tried[0].removed or 0))
        if self._invalidator.has_shellac_vcl is False and not invalidation.relayed:
            outcome = DeliveryReport(outcome.results, f"spec.vcl.fullOverride {NO_GUARANTEE}")
        if invalidation.unless_found and outcome.status == 200 and not (tried[0] if tried else outcome).found:
            return reply(invalidation.unless_found)
        if invalidation.notes:
            outcome = replace(outcome, notes=tuple(invalidation.notes))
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


def _key_groups(invalidation: Invalidation, stored: Stored | None) -> list[list[str]]:
    """The keys as they were asked for, and then other names of the same objects, which must not count twice."""
    asked = [*invalidation.keys, *starmap(url_key, invalidation.urls)]
    for path in invalidation.paths:
        asked += path_keys(*path)
    if invalidation.everything and invalidation.soft:
        asked.append(EVERY_OBJECT)
    groups = [asked]
    if stored:
        names = [key for url in stored.urls for key in (path_keys(*url) if invalidation.paths else [url_key(*url)])]
        names += starmap(url_key, stored.urls)
        groups += [[key for key in names if key not in asked], stored.hash_keys]
    return groups


def _as_text(groups: list[list[str]], bans: list[str]) -> list[str]:
    """A key that is too long to be sent is left out, and its bans are added to `bans`."""
    texts = []
    for group in groups:
        keys = dict.fromkeys(group)
        if len(text := " ".join(keys)) > KEY_BYTES:
            bans += (ban for key in keys if len(key) > KEY_BYTES for ban in long_key_bans(key))
            text = " ".join(key for key in keys if len(key) <= KEY_BYTES)
        if text:
            texts.append(text)
    return texts
