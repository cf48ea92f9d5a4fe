"""Who may invalidate, and how often."""

from __future__ import annotations

import hmac
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from _shellac.invalidation.model import Refusal
from _shellac.invalidation.sources import PRIVATE, client_of, within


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
    def __init__(self, token_file: Path, cluster_networks: Callable[[], tuple[str, ...]]) -> None:
        """`cluster_networks` says where the pods are, if that is not private."""
        self.settings: Mapping[str, Any] = {}
        self.trusted_proxies: tuple[str, ...] = ()
        self._cluster_networks = cluster_networks
        self._token_file = token_file
        self._token = (b"", float("-inf"))
        self._all, self._bans = Allowance(), Allowance()

    def check_caller(self, peer: str, headers: Mapping[str, str], *, via_traffic: bool) -> tuple[str, ...]:
        """The caller's addresses. This comes first, so that a stranger learns nothing from the reply."""
        settings, forwarded_for = self.settings, headers.get("x-forwarded-for", "")
        if via_traffic:  # Varnish has added the peer.
            forwarded_for = forwarded_for.rpartition(",")[0]
        client = client_of(peer, forwarded_for, headers, self.trusted_proxies)
        # A visitor has no token, so with one it is safe to go by the proxy's address too.
        sources = tuple(filter(None, (client, peer if "tokenSecretRef" in settings else None)))
        if not sources:
            raise Refusal(403, f"the request from {peer} has passed a proxy that is not in spec.trustedProxies")
        if via_traffic:
            allowed = any(within(source, tuple(settings["viaTraffic"]["allowedSources"])) for source in sources)
        else:
            allowed = any(self._allows(kind, sources) for kind in ("purge", "ban", "xkey", "broadcast"))
        if not allowed:
            part = "viaTraffic" if via_traffic else "purge, ban or xkey"
            advice = f"add it to allowedSources of spec.invalidation.{part}"
            raise Refusal(403, f"{sources[0]:.45} may not invalidate: {advice}")
        if "tokenSecretRef" in settings:
            scheme, _, shown = headers.get("authorization", "").encode("latin-1").partition(b" ")
            token = self._read_token()
            if scheme.lower() != b"bearer" or not token or not hmac.compare_digest(shown.strip(), token):
                raise Refusal(401, "send the invalidation token as `Authorization: Bearer TOKEN`")
        return sources

    def check_kind(self, kind: str, sources: tuple[str, ...], *, via_traffic: bool) -> None:
        settings = self.settings
        if not settings[kind]["enabled"]:
            raise Refusal(403, f"spec.invalidation.{kind} is not enabled")
        if (settings[kind]["allowedSources"] or not via_traffic) and not self._allows(kind, sources):
            raise Refusal(403, f"{sources[0]} is not in spec.invalidation.{kind}.allowedSources")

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

    def _allows(self, kind: str, sources: tuple[str, ...]) -> bool:
        if listed := self.settings[kind]["allowedSources"]:
            return any(within(source, tuple(listed)) for source in sources)
        return any(within(source, PRIVATE) or within(source, self._cluster_networks()) for source in sources)

    def _read_token(self) -> bytes:
        if self._token[1] < time.monotonic() - 1:
            try:
                self._token = (self._token_file.read_bytes().strip(), time.monotonic())
            except OSError:
                self._token = (b"", time.monotonic())
        return self._token[0]
