"""varnishd's admin protocol. The manager answers one command at a time, and none while it compiles."""

import asyncio
import contextlib
import hashlib
import json
import re
import secrets
from typing import Any

from _shellac.contracts import layout, ports

from ..settings import VARNISH_DIR

_TIMEOUT = 120
_AUTHENTICATE = 107
_CHILD_SILENT = 400


class VarnishUnreachable(Exception):
    pass


class CommandFailed(Exception):
    pass


class Admin:
    def __init__(self) -> None:
        self.banner = ""
        self.connections = 0  # a new connection may be to a new varnishd
        self._lock = asyncio.Lock()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def run(self, *words: str) -> str:
        return await self._send(" ".join(map(_escaped, words)).encode("latin-1"))

    async def load(self, name: str, vcl: str) -> None:
        end = secrets.token_hex(16)
        await self._send(f"vcl.inline {name} << {end}\n{vcl.removesuffix(chr(10))}\n{end}".encode("utf-8", "replace"))

    async def ban(self, expression: str) -> None:
        await self.run("ban", *expression.split(" "))

    async def _send(self, line: bytes) -> str:
        async with self._lock:
            try:
                async with asyncio.timeout(_TIMEOUT):
                    status, text = await _exchange(self._streams or await self._connect(), line)
            except BaseException as error:
                # Also when cancelled: the answer that is still to come would be taken for the next command's.
                if self._streams:
                    self._streams[1].close()
                self._streams = None
                if isinstance(error, OSError | EOFError | ValueError):
                    raise VarnishUnreachable(f"varnishd does not answer: {error}") from None
                raise
        if status == _CHILD_SILENT:
            raise VarnishUnreachable(f"varnishd's child does not answer: {text.strip()}")
        if status not in (200, 201):
            raise CommandFailed(text)
        return text

    async def listing(self, *words: str) -> list[Any]:
        return list(json.loads(await self.run(words[0], "-j", *words[1:]))[3:])

    async def discard_unused(self) -> int:
        """Gives the number of VCLs left. A discarded one lingers while a thread still holds it."""
        for vcl in await self.listing("vcl.list"):
            if vcl["status"] == "available":
                with contextlib.suppress(CommandFailed):
                    await self.run("vcl.discard", vcl["name"])
        return len(await self.listing("vcl.list"))

    async def child_running(self) -> bool:
        return "running" in await self.run("status")

    async def take_panic(self) -> str:
        """The child's last report of a panic, or "" if there has been none since this was last asked."""
        try:
            report = await self.run("panic.show")
        except CommandFailed:
            return ""
        await self.run("panic.clear")
        return report

    async def health(self, vcl: str) -> dict[str, bool]:
        """For each backend with a probe, whether that finds it healthy."""
        try:
            (backends,) = await self.listing("backend.list", f"{vcl}.*")
        except (CommandFailed, ValueError):  # no child, or more backends than an answer may hold
            return {}
        return {
            name.removeprefix(f"{vcl}."): backend["probe_message"][2] == "healthy"
            for name, backend in backends.items()
            if backend.get("type") == "backend" and backend.get("probe_message", [0, 0])[1]
        }

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        streams = self._streams = await asyncio.open_connection(ports.LOOPBACK, ports.ADMIN)
        status, text = await _answer(streams[0])
        if status == _AUTHENTICATE:
            challenge = text[:32].encode() + b"\n"
            secret = (VARNISH_DIR / layout.INSTANCE / "_.secret").read_bytes()
            proof = hashlib.sha256(challenge + secret + challenge).hexdigest()
            status, text = await _exchange(streams, b"auth " + proof.encode())
        if status != 200:
            raise ValueError("it refuses the admin secret")
        self.banner = text
        self.connections += 1
        return streams


async def _exchange(streams: tuple[asyncio.StreamReader, asyncio.StreamWriter], line: bytes) -> tuple[int, str]:
    streams[1].write(line + b"\n")
    return await _answer(streams[0])


async def _answer(reader: asyncio.StreamReader) -> tuple[int, str]:
    status, length = map(int, (await reader.readexactly(13)).split())
    return status, (await reader.readexactly(length + 1))[:-1].decode("utf-8", "replace")


def _escaped(word: str) -> str:
    """Escaped and not quoted, since Varnish 7.1 refuses two quoted words in a row."""
    return re.sub(r'["\\<\x00-\x20\x7f-\xff]', lambda match: f"\\{ord(match[0]):03o}", word) or '""'
