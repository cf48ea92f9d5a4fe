"""Reduces a checked spec to the config that agents run."""

import json
from collections.abc import Mapping
from typing import Any, cast

from ..contracts.config import Config
from ..contracts.errors import InputError, Problem, refusal
from ..contracts.names import config_map_fields
from ..templating import find_file
from .config_format import CONFIG_SPEC, hash_of, stored
from .documents import tidy_all
from .resource import MAX_SPEC_BYTES, Checked
from .schema.units import varnish_seconds

_DERIVED = {"defaultTtl", "traceRatio"}  # No spec has these, so its format does not speak for them.


def build_config(checked: Checked, config_maps: Mapping[str, Mapping[str, str]] | None = None) -> Config:
    """`config_maps` has the data of those that `spec.vcl` names, as far as it is known.

    Agents follow these ConfigMaps as they change, unless the config is `pinned`. It is under a canary, which an edit
    would otherwise get past.
    """
    config_maps = config_maps or {}
    spec = {field: checked.spec[field] for field in CONFIG_SPEC.fields if field in checked.spec}
    spec["vcl"] = {field: value for field, value in spec["vcl"].items() if field != "canary"}
    spec["monitoring"] = {"port": checked.spec["monitoring"]["port"]}
    access_log = {field: value for field, value in spec["logging"]["accessLog"].items() if field != "resources"}
    spec["logging"] = spec["logging"] | {"accessLog": access_log}
    if secret := spec.pop("tls", {}).get("secretName"):
        spec["tls"] = {"secretName": secret}
    config: dict[str, Any] = {"name": checked.name, "namespace": checked.namespace, "spec": spec, "files": {}}
    if (ttl := checked.spec["varnishParameters"].get("default_ttl", "default")) != "default":
        spec["defaultTtl"] = varnish_seconds(ttl)
    if checked.spec["tracing"]["enabled"]:
        spec["traceRatio"] = checked.spec["tracing"]["sampleRatio"]
    config["format"] = max(checked.format, *(CONFIG_SPEC.fields[name].since for name in _DERIVED & spec.keys()), 1)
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
    if len(json.dumps(stored(config))) > MAX_SPEC_BYTES * 1.5:
        cause = f"with its ConfigMaps the VCL is larger than the limit of {MAX_SPEC_BYTES * 1.5 / 1024:.0f} KiB"
        raise refusal(cause, "spec.vcl")
    return cast(Config, {"hash": hash_of(config), **json.loads(text)})
