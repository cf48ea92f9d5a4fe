"""Which config a pod should run, and what it falls back on: pushed, candidate, published, last good."""

import functools
import json
import logging
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from _shellac.contracts.config import Config
from _shellac.contracts.errors import InputError
from _shellac.contracts.layout import MAINTENANCE_FILE
from _shellac.contracts.names import MAINTENANCE_KEY, OVERRIDES_KEY
from _shellac.spec.config_format import read_config
from _shellac.spec.documents import tidy_all
from _shellac.vcl import VCLError

from ..kube.logins import read_logins
from ..kube.sources import Sources
from ..kube.values import read_values
from ..settings import AGENT_DIR, Settings, replace_file
from ..tls.certificates import Certificates, read_certificates

log = logging.getLogger(__name__)

_LAST_GOOD = AGENT_DIR / "last-good.json"
_MAINTENANCE = AGENT_DIR / MAINTENANCE_FILE


@dataclass(frozen=True)
class Choice:
    """All that VCL is made from, except endpoints."""

    config: Config
    values: Mapping[str, Any] = field(default_factory=dict)
    secrets: Mapping[str, Any] = field(default_factory=dict, repr=False)
    certificates: Certificates = field(default_factory=Certificates, repr=False)
    logins: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def hash(self) -> str:
        return str(self.config["hash"])

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.config["spec"])


def checked_config(data: Any) -> Config:
    try:
        return read_config(data)
    except InputError as error:
        raise VCLError(error.problems[0].field, 0, error.problems[0].cause) from None


class Configs:
    def __init__(self, sources: Sources, settings: Settings) -> None:
        self._sources = sources
        self._name = f"{settings.cache}-vcl"
        self._pushed: Config | None = None
        self._pushed_until = 0.0
        self._pushed_over: list[str] = []
        self._written = ""
        self._last_seen: dict[str, str] = {}

    def push(self, config: Config | None, hold: float = 0) -> None:
        self._pushed, self._pushed_until = config, time.monotonic() + hold
        self._pushed_over = [published["hash"] for published in self._published()]

    def wanted(self) -> list[Config]:
        """The best first."""
        published = self._published()
        hashes = [config["hash"] for config in published]
        is_published = self._pushed and [self._pushed["hash"]] == hashes[:1]
        if is_published or time.monotonic() > self._pushed_until or hashes != self._pushed_over:
            self._pushed = None
        return [self._pushed, *published] if self._pushed else published

    def choices(self, running: Choice | None) -> Iterator[tuple[str, Choice | VCLError]]:
        """What to try, in order, under each config's hash."""
        for config in self.wanted():
            followed = config if config is self._pushed else self._with_live_files(config)
            yield config["hash"], self.choose(followed)
            if running and running.hash == config["hash"]:
                break
            if followed != config:
                yield config["hash"], self.choose(config)
        if running:
            yield running.hash, running

    def lineage(self) -> list[Choice]:
        """The published configs and then the one before them, as far as their inputs can be read."""
        history = _parsed(self.publication().get("history.json", "[]"))
        earlier = [_config(json.dumps(each)) for each in history[:1]] if isinstance(history, list) else []
        choices = [*(choice for _, choice in self.choices(None)), *map(self.choose, filter(None, earlier))]
        return [choice for choice in choices if isinstance(choice, Choice)]

    def choose(self, config: Config) -> Choice | VCLError:
        try:
            values, secrets = read_values(config["spec"], self._sources, config.get("pinned", {}))
            certificates = read_certificates(config["spec"], self._sources)
            return Choice(config, values, secrets, certificates, read_logins(config["spec"], self._sources))
        except VCLError as error:
            return error

    def taken_out(self) -> frozenset[str]:
        overrides = _parsed(self.publication().get(OVERRIDES_KEY, "{}"))
        names = overrides.get("out") if isinstance(overrides, dict) else None
        return frozenset(map(str, names)) if isinstance(names, list) else frozenset()

    def follow_maintenance(self) -> None:
        """While NAME-vcl cannot be read, the mode stays as it is."""
        if data := self.publication():
            if data.get(MAINTENANCE_KEY) == "on":
                _MAINTENANCE.touch()
            else:
                _MAINTENANCE.unlink(missing_ok=True)

    @property
    def in_maintenance(self) -> bool:
        return _MAINTENANCE.exists()

    def _with_live_files(self, config: Config) -> Config:
        source = config["spec"]["vcl"].get("configMap")
        if not source or "pinned" in config or not (found := self._sources.named("configmaps", source["name"])):
            return config
        return {**config, "files": tidy_all(found.get("data"))}

    def publication(self) -> dict[str, str]:
        """What NAME-vcl holds, or held before it was deleted."""
        self._last_seen = (self._sources.named("configmaps", self._name) or {}).get("data") or self._last_seen
        return self._last_seen

    def _published(self) -> list[Config]:
        texts = (self.publication().get(key) for key in ("candidate.json", "active.json"))
        configs = [config for text in texts if text and (config := _config(text))]
        return configs or self._remembered()

    def remember(self, config_hash: str) -> None:
        """Keeps the running config for the next agent in this pod, in case NAME-vcl is spoilt by then."""
        text = self.publication().get("active.json", "")
        if text != self._written and (config := _config(text) if text else None) and config["hash"] == config_hash:
            replace_file(_LAST_GOOD, text)
            self._written = text

    def _remembered(self) -> list[Config]:
        config = _config(_LAST_GOOD.read_text()) if self.publication() and _LAST_GOOD.exists() else None
        return [config] if config else []


@functools.lru_cache(maxsize=2)
def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


@functools.lru_cache(maxsize=3)
def _config(text: str) -> Config | None:
    try:
        return checked_config(json.loads(text))
    except (ValueError, VCLError) as error:
        log.error("a published config is ignored: %s", error)
        return None
