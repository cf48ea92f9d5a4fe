"""What one run leaves for the next, in the ConfigMap NAME-state."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .. import objects
from ..contracts.config import digest
from ..spec import resource
from .applier import Key
from .connection import Body


@dataclass
class State:
    objects: list[list[str]] = field(default_factory=list)  # It only says where to look: see holdings.py.
    spec: dict[str, Any] = field(default_factory=dict)  # the one that was last applied, as its author wrote it
    config_hash: str = ""  # what that spec gave; another one is active after a rollback
    accepted: str = ""  # a digest of the input that was last applied, or that is on its canary
    wanted: dict[str, Any] = field(default_factory=dict)  # the spec that is on its canary
    runs: list[str] = field(default_factory=list)  # deploy/ordering.py describes them
    # For specs that name no image. deploy/images.py says how they are used.
    agent_image: str = ""
    varnish_image: str = ""
    default_agent_image: str = ""
    agent_version: str = ""
    memory: dict[str, Any] = field(default_factory=dict)  # granted.py describes it
    canary: dict[str, Any] = field(default_factory=dict)  # the one under way, or the last that failed

    @classmethod
    def read(cls, config_map: Body | None) -> State:
        state = cls()
        for each in fields(cls):
            try:
                value = json.loads(((config_map or {}).get("data") or {}).get(each.name, ""))
            except ValueError:
                continue
            if isinstance(value, type(getattr(state, each.name))):
                setattr(state, each.name, value)
        return state

    @property
    def keys(self) -> list[Key]:
        rows = (tuple(map(str, each)) for each in self.objects if isinstance(each, list) and len(each) == 4)
        return [(row[0], row[1], row[2], row[3]) for row in rows if objects.common.API_VERSIONS.get(row[1]) == row[0]]

    @property
    def spec_on_canary(self) -> Body:
        return {} if self.canary.get("failure") else self.wanted

    @property
    def can_be_patched(self) -> bool:
        """Whether what a patch is merged into holds the change of the last run."""
        return bool(self.spec_on_canary) or self.accepted == digest([self.spec, self.config_hash])

    def config_map(self, cache: resource.Checked) -> Body:
        data = {key: json.dumps(value, sort_keys=True) for key, value in asdict(self).items()}
        return objects.common.new(cache, "ConfigMap", "-state", data=data)


def own_key(cache: resource.Checked, kind: str, suffix: str = "") -> Key:
    return objects.common.API_VERSIONS[kind], kind, cache.namespace, cache.name + suffix
