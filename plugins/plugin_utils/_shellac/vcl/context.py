"""Works out from a spec what the templates of generated VCL need to know."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ..contracts.control import QUEUE_SECONDS
from ..contracts.topology import Topology
from . import presets, quoting
from .lookups import Lookups
from .pools import RING, Pool, build_pools, switched_off
from .rules import build_rule

T = TypeVar("T")

_RING_POINTS = 256  # for each pod; with the director's 67, shares differ by a quarter
# varnishd's defaults, in seconds
_CONNECT_TIMEOUT = 3.5
_FIRST_BYTE_TIMEOUT = 60.0

_OWN_BACKEND = re.compile(r"\bbackend\s+([\w-]+)\s*\{")
_OWN_DIRECTOR = re.compile(r"\bnew\s+([\w-]+)\s*=\s*directors\.(round_robin|random|fallback|shard)\s*\(")


class _Hop:
    QUICK_SECONDS = 3
    # An owner's response that turns out to be private is lost if it takes longer, and is then fetched a second time.
    FETCH_SECONDS = 8


def effective_spec(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The spec with its preset folded in. Rules and snippets come with the field that they stand in."""
    rules = [(f"spec.rules[{index}]", rule) for index, rule in enumerate(spec["rules"])]
    own = spec["vcl"].get("snippets") or {}
    snippets = {hook: [(f"spec.vcl.snippets.{hook}", code)] for hook, code in own.items() if code.strip()}
    profiles, esi = list(spec["invalidation"]["profiles"]), spec["esi"]["enabled"]
    if spec.get("preset"):
        preset = presets.expand(spec)
        rules = [("spec.preset", rule) for rule in preset.rules] + rules
        for hook, code in preset.snippets.items():
            snippets[hook] = [("spec.preset", code), *snippets.get(hook, [])]
        profiles, esi = list(dict.fromkeys([*profiles, *preset.profiles])), esi or preset.esi
    invalidation = {**spec["invalidation"], "profiles": profiles}
    return {**spec, "rules": rules, "snippets": snippets, "invalidation": invalidation, "esi": {"enabled": esi}}


def _rules_change_queries(spec: Mapping[str, Any]) -> bool:
    return any(rule.get("ignoreQueryParameters") for _, rule in spec["rules"])


def snippet_code(spec: Mapping[str, Any]) -> str:
    return "\n".join(code for parts in spec["snippets"].values() for _, code in parts)


def generated_context(spec: Mapping[str, Any], topology: Topology) -> dict[str, Any]:
    pools = build_pools(spec, topology)
    origins = [pool for pool in pools if pool.backend]
    ring = next((pool for pool in pools if pool.name == RING), None)
    rules = [build_rule(number, field, rule) for number, (field, rule) in enumerate(spec["rules"])]
    weighted = [pool for pool in origins if pool.backend.get("weight")] or origins[:1]
    standbys = weighted + [pool for pool in origins if pool.backend.get("weight") == 0 and pool not in weighted]
    limits = [pool.backend.get("connectionParameters", {}) for pool in origins]
    connect_timeout = max(limit.get("connectTimeout", _CONNECT_TIMEOUT) for limit in limits)
    first_byte_timeouts = [limit.get("firstByteTimeout", _FIRST_BYTE_TIMEOUT) for limit in limits]
    stores = [store for store in spec["storage"] if store["name"] != "Transient"]
    own = [server.name for server in ring.servers if server.identity == topology.pod] if ring else []
    return {
        "generated": True,
        "origin_prefix": presets.expand(spec).origin_prefix if spec.get("preset") else "",
        "lookups": Lookups.of(snippet_code(spec), _rules_change_queries(spec)),
        "pools": pools,
        "pool_named": {pool.name: pool for pool in origins},
        "origin_servers": sum(server.on for pool in origins for server in pool.servers),
        "off": switched_off(pools),
        "shares": _shares(weighted, [pool.backend.get("weight") or 1 for pool in weighted]),
        "standbys": standbys if len(standbys) > 1 else [],
        "stores": _shares([store["name"] for store in stores], [store["size"] for store in stores]),
        "rules": rules,
        "rule_passes": any(rule.passes and not rule.content_type for rule in rules),
        "drops_cookies": any(rule.dropped_cookies for rule in rules),
        "snippets": spec["snippets"],
        "esi": spec["esi"]["enabled"],
        "retry_window": min(connect_timeout + 0.5, 0.9 * min(first_byte_timeouts)),
        "ring": ring,
        "ring_points": _RING_POINTS,
        "own_server": own[0] if own else "shellac_none",
        "routes": _routes(origins, snippet_code(spec)) if ring else [],
        "hop": _Hop,
        "longest_fetch": math.ceil(3 * connect_timeout + max(first_byte_timeouts) + QUEUE_SECONDS + 5),
        "first_byte_timeouts": {
            pool.name: limit["firstByteTimeout"]
            for pool, limit in zip(origins, limits, strict=True)
            if "firstByteTimeout" in limit
        },
        "hot_size": spec["cluster"]["hotCopies"]["size"],
    }


def _shares(choices: Sequence[T], weights: Sequence[float]) -> list[tuple[T, float]]:
    """Each choice with its upper bound on a scale of 1000."""
    bounds = (1000 * total / sum(weights) for total in itertools.accumulate(weights))
    return list(zip(choices, bounds, strict=True))


def _routes(origins: list[Pool], snippets: str) -> list[tuple[str, str]]:
    """How an owner finds the backend that another pod's vcl_recv chose, by its name."""
    code = quoting.without_comments(snippets)
    words = set(quoting.words(code))
    directors = [(pool.name, pool.director) for pool in origins] + _OWN_DIRECTOR.findall(code)
    routes = [
        (name, f"{name}.backend({'resolve=LAZY' if kind == 'shard' else ''})")
        for name, kind in directors
        if kind != "hash"
    ]
    for pool in origins:
        # These two hand out a server, not themselves.
        if pool.director == "hash" or (pool.director == "shard" and f"{pool.name}.backend" in words):
            routes += [(server.name, server.name) for server in pool.servers]
    return routes + [(name, name) for name in _OWN_BACKEND.findall(code)]
