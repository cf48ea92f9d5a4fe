"""A config: the part of a spec that agents run. It leaves out all that needs no reload, such as the number of pods."""

import hashlib
import json
from typing import Any, NotRequired, TypedDict

# The newest format. A config has the lowest that holds the fields that its author set. An agent leaves a later format
# alone, so no pod of a rollout runs a config that it would misread.
FORMAT = 3


class Config(TypedDict):
    hash: str
    format: int
    name: str
    namespace: str
    spec: dict[str, Any]  # shaped by the schema, with every default filled
    files: dict[str, str]  # those of `vcl.configMap`
    # The data of the ConfigMaps with values, which agents then do not follow.
    pinned: NotRequired[dict[str, dict[str, str]]]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
