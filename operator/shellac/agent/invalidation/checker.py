"""Answers the VCL's question whether an object may be served although there were invalidations during its fetch.

Whatever the object missed is done to it now, and only then does the verdict go out. The VCL looks the object up again
before it serves it. _shellac/vcl/README.md says why that is enough.

A question has the URL and headers of a visitor's request. aiohttp refuses some that Varnish takes, such as a URL that
is not ASCII or a repeated User-Agent, so it is not used here.
"""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass

from _shellac.contracts.control import BAN_SUBJECTS, DROPPED, FIRST_DELIVERY_SECONDS, GOOD, INDEXING_SECONDS

from ..varnish.admin import VarnishUnreachable
from ..varnish.control import Control
from .invalidator import Invalidator

LARGEST_QUESTION = 1 << 20
_KEPT_OBJECTS = 10_000
_UNANSWERABLE = (EOFError, asyncio.LimitOverrunError, OSError, VarnishUnreachable, KeyError, ValueError)


@dataclass(slots=True)
class _Known:
    since: float  # when it was first asked about, and so could be hit
    verdict: str = ""  # once it is final
    work: asyncio.Future[str] | None = None


class Checker:
    def __init__(self, invalidator: Invalidator, control: Control) -> None:
        self._invalidator, self._history = invalidator, invalidator.history
        self._control = control
        self._known: OrderedDict[str, _Known] = OrderedDict()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """One connection from varnishd. With no answer, the VCL does not serve the object."""
        with contextlib.closing(writer), contextlib.suppress(*_UNANSWERABLE):
            while True:
                lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[1:]
                headers = {
                    name.lower(): value.strip(" \t") for name, _, value in (line.partition(":") for line in lines)
                }
                verdict = await self._verdict(headers)
                writer.write(b"HTTP/1.1 200 OK\r\nshellac-verdict: %s\r\nContent-Length: 0\r\n\r\n" % verdict.encode())

    async def _verdict(self, question: Mapping[str, str]) -> str:
        fetch, source = question["shellac-object"].split(" ")
        _, identity, stamp, *_ = fetch.split("/")
        is_new = identity not in self._known
        known = self._known.setdefault(identity, _Known(time.monotonic()))
        self._known.move_to_end(identity)
        if len(self._known) > _KEPT_OBJECTS:
            self._known.popitem(last=False)
        while known.work:  # the requests that waited for one fetch all ask at once
            await asyncio.shield(known.work)
        if known.verdict:
            return known.verdict
        known.work = asyncio.get_running_loop().create_future()
        try:
            # The client that fetched an object gets it only once it is indexed.
            is_indexed = source == "resp" or time.monotonic() > known.since + INDEXING_SECONDS
            verdict = await self._catch_up(identity, stamp, question, with_bans=is_new)
        except BaseException:
            self._known.pop(identity, None)
            known.verdict = DROPPED
            raise
        finally:
            known.work.set_result("")
            known.work = None
        if verdict == DROPPED or is_indexed:
            verdict = known.verdict = DROPPED if verdict == DROPPED else GOOD
        return verdict

    async def _catch_up(self, identity: str, stamp: str, question: Mapping[str, str], with_bans: bool) -> str:
        """Returns DROPPED, or the stamp as of which the object is good. Varnish applies later bans by itself."""
        keys = question["shellac-keys"].replace(",", " ").replace("\t", " ").split(" ")
        headers = {name.lower(): question.get(f"shellac-of-{name.lower()}", "") for name in BAN_SUBJECTS}
        missed, as_of = self._history.since(stamp, keys, headers if with_bans else None), self._history.stamp()
        if missed.removal:
            # A purge misses an object that is not indexed yet, and leaves it to requests that are older than it.
            is_old = int(identity.partition("-")[0]) < time.time() - FIRST_DELIVERY_SECONDS
            if not is_old or await self._apply("hard-0", identity) == "0":
                await self._ban(f"obj.http.shellac-fetch ~ /{identity}/")
            return DROPPED
        if missed.soft_purge:
            await self._apply("soft-0", identity)
        for ban in missed.bans:
            await self._ban(f"obj.http.shellac-fetch ~ /{identity}/ && {ban}")
        return as_of

    async def _ban(self, expression: str) -> None:
        await self._apply("ban", expression)
        self._invalidator.new_bans.set()

    async def _apply(self, header: str, value: str) -> str:
        answer = await self._control.ask("apply", {f"shellac-{header}": value})
        if answer.status != 200:
            raise VarnishUnreachable(f"varnishd answers {answer.status} on its control port")
        return answer.header("shellac-answer")
