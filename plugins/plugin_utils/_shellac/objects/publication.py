"""The content of the ConfigMap NAME-vcl.

`active.json` is the last config known to compile, and a new pod starts from it. `candidate.json` is one that no
running agent could test-compile: a pod tries it first, and falls back. `history.json` has earlier ones, for a rollback.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..contracts.agent_status import vcl_problem
from ..contracts.config import Config
from ..contracts.errors import InputError
from ..contracts.topology import sample_topology
from ..spec.config_format import hash_of, read_config, stored
from ..templating.limits import EXHAUSTED
from ..vcl import VCLError, render_vcl

MAX_HISTORY = 5
_ROOM = 950 * 1024  # a ConfigMap holds 1 MiB


def preview(config: Config) -> str:
    """The VCL with sample endpoints, for people. Only an agent can compile it, so most errors are only shown."""
    try:
        return render_vcl(config, sample_topology(config["name"], config["spec"]["backends"])).text
    except VCLError as error:
        # No endpoints would mend that, and each run would pay for it again.
        if any(cause in error.cause for cause in EXHAUSTED):
            raise InputError([vcl_problem(error.failure())]) from None
        return f"# No preview with sample endpoints: {error}\n"


def _intact(data: Any) -> Config | None:
    """A config that someone has edited by hand is not one that was known to compile."""
    try:
        config = read_config(data)
    except InputError:
        return None
    return config if config["hash"] == hash_of(config) else None


def _loads(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


@dataclass(frozen=True)
class Publication:
    active: Config | None = None
    candidate: Config | None = None
    history: list[Config] = field(default_factory=list)  # the newest first
    preview: str = ""

    @classmethod
    def read(cls, config_map: Mapping[str, Any] | None) -> Publication:
        data = (config_map or {}).get("data") or {}
        active, candidate, history = (_loads(data.get(f"{key}.json", "")) for key in ("active", "candidate", "history"))
        kept = list(filter(None, map(_intact, history))) if isinstance(history, list) else []
        return cls(_intact(active), _intact(candidate), kept, data.get("preview.vcl", ""))

    @property
    def configs(self) -> list[Config]:
        return [config for config in (self.active, self.candidate) if config]

    @property
    def wanted_hash(self) -> str:
        return str(self.configs[-1]["hash"]) if self.configs else ""

    def with_candidate(self, config: Config) -> Publication:
        return replace(self, candidate=config, preview=self._preview(config))

    def with_active(self, config: Config) -> Publication:
        earlier = [each for each in (self.active, *self.history) if each and each["hash"] != config["hash"]]
        return Publication(config, None, earlier[:MAX_HISTORY], self._preview(config))

    def _preview(self, config: Config) -> str:
        return self.preview if self.preview and config["hash"] == self.wanted_hash else preview(config)

    def data(self) -> dict[str, str]:
        configs = {"active.json": self.active, "candidate.json": self.candidate}
        data = {key: json.dumps(stored(config), sort_keys=True) for key, config in configs.items() if config}
        room = _ROOM - sum(map(len, data.values()))
        data["preview.vcl"] = self.preview if len(self.preview.encode()) < room else "# Too large to preview.\n"
        history = list(map(stored, self.history))
        while history and len(json.dumps(history)) > room - len(data["preview.vcl"].encode()):
            history.pop()
        return data | ({"history.json": json.dumps(history, sort_keys=True)} if history else {})
