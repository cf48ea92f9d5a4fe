"""Takes one target's backlog to it, one round at a time, and tries again for as long as it takes."""

import asyncio
import contextlib
import email.utils
import functools
import json
import logging
import ssl
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import aiohttp
from _shellac.contracts.agent_status import TargetStatus
from yarl import URL

from ...tasks import woken
from .backlog import ASKED, Backlog, Entry
from .providers import Call, Provider

log = logging.getLogger(__name__)

_REQUEST_SECONDS = 15
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_RETRY_AFTER = 0.25, 10, 3600
_LOOK_EVERY = 0.5
_ANSWER_BYTES = 4096
_FOR_ITS_CONTENT = (400, 413, 414, 422)
_REFUSED = "it refused a request for its content"


class Failure(Exception):
    def __init__(self, cause: str, status: int = 0, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after


class Courier:
    def __init__(
        self,
        target: Mapping[str, Any],
        provider: Provider,
        ready: Callable[["Courier"], Mapping[str, float]],
        read_token: Callable[[Mapping[str, str]], bytes],
        on_done: Callable[[], None],
    ) -> None:
        """`ready` gives the agents whose entries are this pod's to send, each with the number up to which."""
        self.name: str = target["name"]
        self.target, self.provider, self.backlog = target, provider, Backlog()
        self.wake = asyncio.Event()
        self.not_before = 0.0  # by the wall clock, since the other pods go by it too
        self._ready, self._read_token, self._on_done = ready, read_token, on_done
        self._error = self._widened_for = ""
        self._failures, self._widened = Counter({"0": 0}), 0

    def status(self) -> TargetStatus:
        return {
            "name": self.name,
            "backlog": len(self.backlog),
            "lag": round(max(time.time() - (self.backlog.oldest or time.time()), 0), 3),
            "lastError": self._error if self.backlog.entries else "",
            "failures": dict(self._failures),
            "widened": self._widened,
            "lastWidened": self._widened_for,
        }

    async def run(self) -> None:
        timeout = aiohttp.ClientTimeout(total=_REQUEST_SECONDS)
        async with aiohttp.ClientSession(
            timeout=timeout, trust_env=True, cookie_jar=aiohttp.DummyCookieJar()
        ) as session:
            pause = _FIRST_PAUSE
            while True:
                await asyncio.sleep(max(self.not_before - time.time(), 0))
                if not (entries := self.backlog.next_round(self._ready(self))):
                    await woken(self.wake, _LOOK_EVERY)
                    continue
                try:
                    await self._deliver(session, entries)
                    pause = _FIRST_PAUSE
                except Failure as failure:
                    self._note(failure)
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE)

    async def _deliver(self, session: aiohttp.ClientSession, entries: Sequence[Entry]) -> None:
        try:
            await self._send_all(session, entries)
        except Failure as failure:
            if failure.status not in _FOR_ITS_CONTENT or all(map(self.provider.widening, entries)):
                raise
            self._note(failure)  # It would be refused for ever, and hold up all that follows.
            await self._send_all(session, entries := [entry._replace(everything=_REFUSED) for entry in entries])
        if cause := next((each for each in map(self.provider.widening, entries) if each not in ("", ASKED)), ""):
            log.warning("purged all of this cache's pages at %s, since %s", self.name, cause)
            self._widened, self._widened_for = self._widened + 1, cause
        self._error = ""
        self.backlog.advance({entry.origin: entry.seq for entry in entries})
        self._on_done()

    async def _send_all(self, session: aiohttp.ClientSession, entries: Sequence[Entry]) -> None:
        """A rate limit is waited out here, or a round of more calls than it allows would never end."""
        calls = self.provider.calls(entries)
        while calls:
            try:
                await self._send(session, calls[0])
            except Failure as failure:
                if failure.status == 429:
                    self._note(failure)
                    await asyncio.sleep(failure.retry_after or _LONGEST_PAUSE)
                    continue
                if not (calls[0].may_be_refused and 400 <= failure.status < 500):
                    raise
                log.info("%s refused a purge by URL or host, so the one by tag has to do: %s", self.name, failure)
            del calls[0]

    async def _send(self, session: aiohttp.ClientSession, call: Call) -> None:
        token = ""
        if reference := self.target.get("tokenSecretRef"):
            token = self._read_token(reference).decode("latin-1")
            if not (token and token.isprintable()):
                raise Failure(
                    f"the Secret {reference['name']} does not exist, or has no {reference['key']} of one line"
                )
        headers, url = self.provider.headers(token), URL(call.url, encoded=True)
        tls = _system_authorities() if url.scheme == "https" else True
        try:
            async with session.post(url, json=call.body, headers=headers, allow_redirects=False, ssl=tls) as reply:
                answer = (await _start_of(reply)).decode(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise Failure(f"no answer: {cause}") from None
        if reply.status >= 300 or reply.status == 207 or _says_failure(answer):
            said = " ".join((answer.replace(token, "***") if token else answer).split())[:200]
            raise Failure(
                f"{reply.status} {said}".strip(), reply.status, _seconds(reply.headers.get("Retry-After", ""))
            )

    def _note(self, failure: Failure) -> None:
        if str(failure) != self._error:
            log.warning("cannot forward to %s: %s", self.name, failure)
        self._error = str(failure)
        self._failures[str(failure.status)] += 1
        self.not_before = max(self.not_before, time.time() + failure.retry_after)


@functools.cache
def _system_authorities() -> ssl.SSLContext:
    """The agent keeps aiohttp from loading them, to save memory."""
    return ssl.create_default_context()


async def _start_of(reply: aiohttp.ClientResponse) -> bytes:
    try:
        return await reply.content.readexactly(_ANSWER_BYTES)
    except asyncio.IncompleteReadError as shorter:
        return shorter.partial


def _says_failure(answer: str) -> bool:
    """Cloudflare can say so with the status 200."""
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        return json.loads(answer).get("success") is False
    return False


def _seconds(retry_after: str) -> float:
    with contextlib.suppress(ValueError):
        is_number = retry_after.isdecimal()
        seconds = (
            int(retry_after) if is_number else email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
        return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
    return 0
