"""Who may invalidate, and how often."""

import hmac
import time
from collections.abc import Callable, Mapping
from typing import Any

from _shellac.invalidation.model import Refusal
from _shellac.invalidation.sources import PRIVATE, client_of, within

_KINDS = ("purge", "ban", "xkey", "broadcast")
_ANY_KIND = "any"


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
    def __init__(
        self, read_token: Callable[[Mapping[str, str]], bytes], cluster_networks: Callable[[], tuple[str, ...]]
    ) -> None:
        """`cluster_networks` says where the pods are, if that is not private."""
        self.settings: Mapping[str, Any] = {}
        self._proxies: tuple[str, ...] = ()
        self._networks: dict[str, tuple[str, ...]] = {}
        self._open_to_pods: set[str] = set()
        self._limits: dict[Allowance, int] = {}
        self._cluster_networks = cluster_networks
        self._read_token = read_token
        self._all, self._bans = Allowance(), Allowance()

    def configure(self, spec: Mapping[str, Any]) -> None:
        """Whatever follows from the spec alone is worked out here, and not for each request."""
        settings = self.settings = spec["invalidation"]
        self._proxies = tuple(spec["trustedProxies"])
        self._networks = {kind: tuple(settings[kind]["allowedSources"]) or PRIVATE for kind in _KINDS}
        self._networks[_ANY_KIND] = tuple({network for kind in _KINDS for network in self._networks[kind]})
        self._networks["viaTraffic"] = tuple(settings["viaTraffic"]["allowedSources"])
        unlisted = {kind for kind in _KINDS if not settings[kind]["allowedSources"]}
        self._open_to_pods = unlisted | {_ANY_KIND} if unlisted else set()
        limits = {self._all: settings.get("rateLimitPerMinute"), self._bans: settings["ban"].get("rateLimitPerMinute")}
        self._limits = {allowance: per_minute for allowance, per_minute in limits.items() if per_minute}

    def check_caller(self, peer: str, headers: Mapping[str, str], *, via_traffic: bool) -> tuple[str, ...]:
        """The caller's addresses. This comes first, so that a stranger learns nothing from the reply."""
        settings, forwarded_for = self.settings, headers.get("x-forwarded-for", "")
        if via_traffic:  # Varnish has added the peer.
            forwarded_for = forwarded_for.rpartition(",")[0]
        client = client_of(peer, forwarded_for, headers, self._proxies)
        sources: tuple[str, ...] = (client,) if client else ()
        # A visitor has no token, so with one it is safe to go by the proxy's address too.
        if peer and "tokenSecretRef" in settings:
            sources += (peer,)
        if not sources:
            raise Refusal(403, f"the request from {peer} has passed a proxy that is not in spec.trustedProxies")
        if not self._allows("viaTraffic" if via_traffic else _ANY_KIND, sources):
            part = "viaTraffic" if via_traffic else "purge, ban or xkey"
            advice = f"add it to allowedSources of spec.invalidation.{part}"
            raise Refusal(403, f"{sources[0]:.45} may not invalidate: {advice}")
        if "tokenSecretRef" in settings:
            scheme, _, shown = headers.get("authorization", "").encode("latin-1").partition(b" ")
            token = self._read_token(settings["tokenSecretRef"])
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
        if not self._limits:
            return
        for allowance, per_minute in self._limits.items():
            if (is_ban or allowance is self._all) and allowance.left(per_minute) < 1:
                raise Refusal(429, f"the limit of {per_minute} a minute is reached")
        self.spend(1, is_ban)

    def spend(self, requests: int, bans: int) -> None:
        """Also for those that other pods have taken."""
        for allowance, per_minute in self._limits.items():
            allowance.left(per_minute)
            allowance.spend(bans if allowance is self._bans else requests)

    def _allows(self, kind: str, sources: tuple[str, ...]) -> bool:
        for source in sources:
            if within(source, self._networks[kind]):
                return True
        return kind in self._open_to_pods and any(within(source, self._cluster_networks()) for source in sources)
