"""A config: the part of a spec that agents run. It leaves out all that needs no reload, such as the number of pods."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ..contracts.errors import InputError, Problem
from ..contracts.names import config_map_fields
from ..templating import find_file
from .documents import tidy_all
from .resource import MAX_SPEC_BYTES, Checked

FORMAT = 1
_FIELDS = """
backends director cluster storage preset rules esi vcl invalidation proxyProtocol debounce retry drain warmup
zoneRouting
"""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def build_config(checked: Checked, config_maps: Mapping[str, Mapping[str, str]] | None = None) -> dict[str, Any]:
    """`config_maps` has the data of those that `spec.vcl` names, as far as it is known.

    Agents follow these ConfigMaps as they change, unless the config is `pinned`. It is under a canary, which an edit
    would otherwise get past.
    """
    config_maps = config_maps or {}
    spec = {field: checked.spec[field] for field in _FIELDS.split() if field in checked.spec}
    spec["vcl"] = {field: value for field, value in spec["vcl"].items() if field != "canary"}
    spec["logging"] = checked.spec["logging"]
    spec["monitoring"] = {"port": checked.spec["monitoring"]["port"]}
    config = {"format": FORMAT, "name": checked.name, "namespace": checked.namespace, "spec": spec, "files": {}}
    if (source := spec["vcl"].get("configMap")) and source["name"] in config_maps:
        files = config["files"] = tidy_all(config_maps[source["name"]])
        if not find_file(files, source["entrypoint"]):
            cause = f"the ConfigMap {source['name']} has no key {source['entrypoint']}; it has {', '.join(files)}"
            raise InputError([checked.in_own_terms(Problem("spec.vcl.configMap.entrypoint", cause))])
    named = config_map_fields(spec["vcl"]).keys()
    if checked.spec["vcl"]["canary"]["enabled"] and named and named <= config_maps.keys():
        with_values = (entry["configMap"] for entry in spec["vcl"]["values"] if "configMap" in entry)
        config["pinned"] = {name: config_maps[name] for name in with_values}
    text = json.dumps(config, sort_keys=True)
    if len(text) > MAX_SPEC_BYTES * 1.5:
        cause = f"with its ConfigMaps the VCL is larger than the limit of {MAX_SPEC_BYTES * 1.5 / 1024:.0f} KiB"
        raise InputError([Problem("spec.vcl", cause)])
    return {"hash": digest(config), **json.loads(text)}
