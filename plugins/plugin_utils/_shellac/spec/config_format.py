"""A config as it is stored in NAME-vcl and sent to agents, and the one reader of that.

A field that is newer than format 1 is left out while it has its default, and the reader fills it in. So a new field
changes no hash, and a config that an earlier release stored gets the defaults of the agent that runs it.
"""

from collections.abc import Mapping
from typing import Any, cast

from ..contracts.config import FORMAT, Config, digest
from ..contracts.errors import refusal
from .schema.types import Duration, Field, Findings, List, Map, Number, Object, Text, as_given
from .schema.vinylcache import SPEC

_FIELDS = """
backends director cluster storage preset rules esi vcl invalidation proxyProtocol debounce retry drain warmup
zoneRouting logging plone stale errorPage maintenance trustedProxies cacheStatus
"""
_PYTHON_TYPES: dict[str, Any] = {
    "boolean": bool,
    **dict.fromkeys(("integer", "number", "duration", "quantity"), int | float),
}


def _parts(name: str) -> dict[str, Field]:
    return dict(cast(Object, SPEC.fields[name]).fields)


CONFIG_SPEC = Object(
    fields={name: SPEC.fields[name] for name in _FIELDS.split()}
    | {"vcl": Object(fields={name: kind for name, kind in _parts("vcl").items() if name != "canary"})}
    | {"tls": Object(optional=True, since=2).of(secretName=_parts("tls")["secretName"])}
    | {"monitoring": Object().of(port=_parts("monitoring")["port"])}
    | {"defaultTtl": Duration(since=3)}  # the parameter default_ttl, if the user has set it
    | {"traceRatio": Number(since=3)}  # if there is a tracer
)
_FILES = Map(value=Text())
_CONFIG = Object().of(
    hash=Text(required=True),
    name=Text(),
    namespace=Text(),
    spec=CONFIG_SPEC,
    files=Map(value=Text(), optional=True),
    pinned=Map(value=_FILES, optional=True),
)


def stored(config: Mapping[str, Any]) -> dict[str, Any]:
    return {**config, "spec": _without_newer_defaults(CONFIG_SPEC, config["spec"])}


def hash_of(config: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in stored(config).items() if key != "hash"})


def read_config(data: Any) -> Config:
    """Raises InputError. It checks types and not values, so that what an earlier release accepted still opens."""
    if not isinstance(data, dict):
        raise refusal("expected a JSON object with a spec", "config")
    if data.get("format") not in range(1, FORMAT + 1):
        raise refusal(f"this agent reads formats up to {FORMAT}", "config.format")
    config = {"name": "", "namespace": "", "files": {}} | _completed(_CONFIG, data, "config")
    if not (config["hash"].isascii() and config["hash"].isalnum()):
        raise refusal("expected letters and digits", "config.hash")
    for index, backend in enumerate(config["spec"]["backends"]):
        if not backend.keys() & {"serviceRef", "serviceSelector", "podSelector"}:
            raise refusal("names no Service and no pods", f"config.spec.backends[{index}]")
    return cast(Config, config)


def _default(kind: Field) -> Any:
    return kind.read(None, "", Findings())


def _without_newer_defaults(kind: Field | None, value: Any) -> Any:
    kind = as_given(kind, value)
    if isinstance(kind, List):
        return [_without_newer_defaults(kind.item, item) for item in value]
    if not isinstance(kind, Object):
        return value
    defaults = {name: _default(each) for name, each in kind.fields.items() if each.since > 1}
    kept = {name: item for name, item in value.items() if name not in defaults or item != defaults[name]}
    return {name: _without_newer_defaults(kind.fields.get(name), item) for name, item in kept.items()}


def _completed(kind: Field, value: Any, path: str) -> Any:
    kind = as_given(kind, value)
    if isinstance(kind, List) and isinstance(value, list):
        return [_completed(kind.item, item, f"{path}[{index}]") for index, item in enumerate(value)]
    if isinstance(kind, Map) and isinstance(value, dict):
        return {name: _completed(kind.value, item, f"{path}.{name}") for name, item in value.items()}
    if isinstance(kind, Object) and isinstance(value, dict):
        result = dict(value)
        for name, each in kind.fields.items():
            if name in value:
                result[name] = _completed(each, value[name], f"{path}.{name}")
            elif each.required or each.when_absent() is not None:
                if each.since == 1:
                    raise refusal("is missing", f"{path}.{name}")
                result[name] = _default(each)
        return result
    expected = str if isinstance(kind, Text) else _PYTHON_TYPES.get(kind.label, str | int)
    if isinstance(kind, List | Map | Object) or not isinstance(value, expected):
        raise refusal(f"is no {kind.label}", path)
    return value
