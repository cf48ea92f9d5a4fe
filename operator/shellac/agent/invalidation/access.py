"""Who may invalidate, and how often."""

from __future__ import annotations

import hmac
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from _shellac.invalidation.model import Refusal
from _shellac.invalidation.sources import PRIVATE, within


class Allowance:
    """A token bucket that holds a minute's worth. Every pod spends from its own for the whole cache's requests."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._at = time.monotonic()

    def left(self, per_minute: int) -> float:
        now = time.monotonic()
        self._spent = min(max(self._spent - (now - self._at) * per_minute / 60, 0), per_minute)
        self._at = now
        return per_minute - self._spent

    def spend(self, count: int) -> None:
        self._spent += count


class Gatekeeper:
    def __init__(self, token_file: Path) -> None:
        self.settings: Mapping[str, Any] = {}
        self.cluster_networks: Callable[[], tuple[str, ...]] = tuple  # where the pods are, if that is not private
        self._token_file = token_file
        self._token = (b"", float("-inf"))
        self._all, self._bans = Allowance(), Allowance()

    def check_caller(self, source: str, authorization: str, *, via_traffic: bool) -> None:
        """Before the request is looked at, so that a stranger learns nothing from the reply."""
        settings = self.settings
        if via_traffic:
            allowed = within(source, tuple(settings["viaTraffic"]["allowedSources"]))
        else:
            allowed = any(self._allows(kind, source) for kind in ("purge", "ban", "xkey", "broadcast"))
        if not allowed:
            part = "viaTraffic" if via_traffic else "purge, ban or xkey"
            raise Refusal(403, f"{source} may not invalidate: add it to allowedSources of spec.invalidation.{part}")
        if "tokenSecretRef" in settings:
            scheme, _, shown = authorization.encode("latin-1").partition(b" ")
            token = self._read_token()
            if scheme.lower() != b"bearer" or not token or not hmac.compare_digest(shown.strip(), token):
                raise Refusal(401, "send the invalidation token as `Authorization: Bearer TOKEN`")

    def check_kind(self, kind: str, source: str, *, via_traffic: bool) -> None:
        settings = self.settings
        if not settings[kind]["enabled"]:
            raise Refusal(403, f"spec.invalidation.{kind} is not enabled")
        if (settings[kind]["allowedSources"] or not via_traffic) and not self._allows(kind, source):
            raise Refusal(403, f"{source} is not in spec.invalidation.{kind}.allowedSources")

    def count(self, *, is_ban: bool) -> None:
        limits = self._limits(is_ban)
        for allowance, per_minute in limits:
            if allowance.left(per_minute) < 1:
                raise Refusal(429, f"the limit of {per_minute} a minute is reached")
        for allowance, _ in limits:
            allowance.spend(1)

    def count_elsewhere(self, requests: int, bans: int) -> None:
        for allowance, per_minute in self._limits(bool(bans)) if self.settings else ():
            allowance.left(per_minute)
            allowance.spend(bans if allowance is self._bans else requests)

    def _limits(self, is_ban: bool) -> list[tuple[Allowance, int]]:
        limits = [(self._all, self.settings.get("rateLimitPerMinute"))]
        if is_ban:
            limits.append((self._bans, self.settings["ban"].get("rateLimitPerMinute")))
        return [(allowance, per_minute) for allowance, per_minute in limits if per_minute]

    def _allows(self, kind: str, source: str) -> bool:
        if listed := self.settings[kind]["allowedSources"]:
            return within(source, tuple(listed))
        return within(source, PRIVATE) or within(source, self.cluster_networks())

    def _read_token(self) -> bytes:
        if self._token[1] < time.monotonic() - 1:
            try:
                self._token = (self._token_file.read_bytes().strip(), time.monotonic())
            except OSError:
                self._token = (b"", time.monotonic())
        return self._token[0]
