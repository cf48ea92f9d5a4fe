"""The cache's tokens, and the keys made from one. A replaced one stays good for a while, so rotation drops nothing."""

import base64
import contextlib
import hashlib
import hmac
import time
from collections.abc import Mapping

from _shellac.contracts.names import PIPELINE_SECRET

from ..settings import INVALIDATION_TOKEN_FILE, TOKEN_FILE, Settings
from .sources import Sources

_OVERLAP_SECONDS = 300


class Token:
    def __init__(self, sources: Sources, secret: str) -> None:
        self._sources = sources
        self._secret = secret
        self._replaced: dict[bytes, float] = {}
        self._current = b""

    def refresh(self) -> None:
        token = token_in(self._sources, {"name": self._secret, "key": "token"})
        if token and token != self._current:
            self._replaced = {old: until for old, until in self._replaced.items() if until > time.monotonic()}
            self._replaced[self._current] = time.monotonic() + _OVERLAP_SECONDS
            self._current = token

    def accepts(self, token: str) -> bool:
        return any(hmac.compare_digest(token.encode("utf-8", "replace"), valid) for valid in self._valid())

    def _valid(self) -> list[bytes]:
        replaced = (old for old, until in self._replaced.items() if until > time.monotonic())
        return [token for token in (self._current, *replaced) if token]


class Tokens(Token):
    """The cache's own, which may do everything, and beside it the one that can only invalidate."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        super().__init__(sources, f"{settings.cache}-token")
        self.pipeline = Token(sources, settings.cache + PIPELINE_SECRET)
        with contextlib.suppress(OSError):  # the mounted copy serves until the API server answers
            self._current = TOKEN_FILE.read_bytes().strip()

    def refresh(self) -> None:
        super().refresh()
        self.pipeline.refresh()

    def keys(self, purpose: str) -> tuple[str, ...]:
        """The current one first. They do not give the token away, so VCL may hold them."""
        return tuple(hmac.new(token, purpose.encode(), hashlib.sha256).hexdigest()[:32] for token in self._valid())


def token_in(sources: Sources, reference: Mapping[str, str]) -> bytes:
    """Empty if the Secret lacks it."""
    secret = sources.named("secrets", reference["name"]) or {}
    return base64.b64decode((secret.get("data") or {}).get(reference["key"], "")).strip()


def invalidation_token(sources: Sources, reference: Mapping[str, str]) -> bytes:
    """The mounted copy serves while the API server does not answer. It can be a minute behind."""
    if sources.named("secrets", reference["name"]):
        return token_in(sources, reference)
    try:
        return INVALIDATION_TOKEN_FILE.read_bytes().strip()
    except OSError:
        return b""
