"""A config: the part of a spec that agents run. It leaves out all that needs no reload, such as the number of pods."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from .documents import tidy
from .errors import InputError, Problem
from .resource import MAX_SPEC_BYTES, Checked

FORMAT = 1
_FIELDS = """
backends director cluster storage preset rules esi vcl invalidation proxyProtocol debounce retry drain warmup
zoneRouting
"""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def build_config(checked: Checked, files: Mapping[str, str] | None = None) -> dict[str, Any]:
    """`files` is the data of the ConfigMap that `vcl.configMap` names."""
    spec = {field: checked.spec[field] for field in _FIELDS.split() if field in checked.spec}
    spec["vcl"] = {field: value for field, value in spec["vcl"].items() if field != "canary"}
    spec["logging"] = checked.spec["logging"]
    spec["monitoring"] = {"port": checked.spec["monitoring"]["port"]}
    config = {"format": FORMAT, "name": checked.name, "namespace": checked.namespace, "spec": spec, "files": {}}
    if source := spec["vcl"].get("configMap"):
        config["files"] = {name: tidy(text) for name, text in (files or {}).items()}
        if files is not None and source["entrypoint"] not in files:
            cause = f"the ConfigMap {source['name']} has no key {source['entrypoint']}; it has {', '.join(files)}"
            raise InputError([checked.in_own_terms(Problem("spec.vcl.configMap.entrypoint", cause))])
    text = json.dumps(config, sort_keys=True)
    if len(text) > MAX_SPEC_BYTES * 1.5:
        cause = f"with its files the VCL is larger than the limit of {MAX_SPEC_BYTES * 1.5 / 1024:.0f} KiB"
        raise InputError([Problem("spec.vcl", cause)])
    return {"hash": digest(config), **json.loads(text)}
