"""Works out from a spec what the templates of generated VCL need to know."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ..contracts.control import QUEUE_SECONDS
from ..contracts.names import login_secrets
from ..contracts.ports import LOOPBACK
from ..contracts.topology import Topology
from ..invalidation.keys import BACKEND, RELEASE
from . import crawlers, identity, matching, quoting
from .contexts import Context
from .forwarding import removed_headers, unshared_pattern
from .languages import Languages
from .limits import Limits
from .lookups import Lookups
from .pools import RING, SERVER_SUFFIX, Pool, build_pools, purged_on_release, switched_off, with_weight
from .presets import for_sites, presets_of
from .rules import GIVEN_A_TTL, STATIC_TYPES, STORED_IF_TOLD, Rule, keyed_cookies, rules_context

T = TypeVar("T")

_RING_POINTS = 256  # for each pod; with the director's 67, shares differ by a quarter
# varnishd's defaults, in seconds
_CONNECT_TIMEOUT = 3.5
_FIRST_BYTE_TIMEOUT = 60.0

_MOST_SERVERS_TRIED = 7  # varnishd allows 9 retries
_NO_LOGIN = "\t"  # for a preview; no header's value is that
_EARLY = ("header", "vclRecvRouting", "vclRecv")  # the snippets that can return from vcl_recv, or set req.grace
_OWN_BACKEND = re.compile(r"\bbackend\s+([\w-]+)\s*\{")
_OWN_DIRECTOR = re.compile(r"\bnew\s+([\w-]+)\s*=\s*directors\.(round_robin|random|fallback|shard)\s*\(")


class _Hop:
    QUICK_SECONDS = 3
    FETCH_SECONDS = 8
    UNCACHEABLE = "Uncacheable"  # an owner's reason phrase for a page that it could not store last time


def effective_spec(spec: Mapping[str, Any]) -> dict[str, Any]:
    """The spec with its presets folded in. Rules and snippets come with the field that they stand in."""
    presets = presets_of(spec)
    rules = [rule for preset in presets for rule in preset.rules]
    rules += [rule | {"field": f"spec.rules[{index}]"} for index, rule in enumerate(spec["rules"])]
    snippets: dict[str, list[tuple[str, str]]] = {}
    for preset in presets:
        for hook, code in preset.snippets():
            snippets.setdefault(hook, []).append((preset.field, code))
    for hook, code in (spec["vcl"].get("snippets") or {}).items():
        if code.strip():
            snippets.setdefault(hook, []).append((f"spec.vcl.snippets.{hook}", code))
    profiles = dict.fromkeys([*spec["invalidation"]["profiles"], *(each.application.profile for each in presets)])
    profiles.pop("", None)
    return {
        **spec,
        "rules": rules,
        "presets": presets,
        "snippets": snippets,
        "invalidation": {**spec["invalidation"], "profiles": list(profiles)},
        "esi": {"enabled": spec["esi"]["enabled"] or any(each.application.esi for each in presets)},
    }


def snippet_code(spec: Mapping[str, Any]) -> str:
    return "\n".join(code for parts in spec["snippets"].values() for _, code in parts)


def generated_context(spec: Mapping[str, Any], topology: Topology, threads: int) -> dict[str, Any]:
    pools = build_pools(spec, topology)
    origins = [pool for pool in pools if pool.backend]
    peers = next((pool for pool in pools if pool.name == RING), None)
    ring = peers if spec["cluster"]["enabled"] else None
    weighted = [pool for pool in origins if pool.name in with_weight(spec)]
    standbys = weighted + [pool for pool in origins if pool.backend.get("weight") == 0 and pool not in weighted]
    limits = [pool.backend.get("connectionParameters", {}) for pool in origins]
    connect_timeout = max(limit.get("connectTimeout", _CONNECT_TIMEOUT) for limit in limits)
    first_byte_timeouts = [limit.get("firstByteTimeout", _FIRST_BYTE_TIMEOUT) for limit in limits]
    first_byte_timeouts += [rule["timeout"] for rule in spec["rules"] if "timeout" in rule]
    own = [server.name for server in peers.servers if server.identity == topology.pod] if peers else []
    code = snippet_code(spec)
    words = set(quoting.words(code))
    return {
        "generated": True,
        **_rule_context(spec, code),
        "logins": {name: topology.logins.get(name, _NO_LOGIN) for name in login_secrets(spec)},
        "backend_key": _backend_key(BACKEND, origins, words),
        "release_key": _backend_key(RELEASE, origins, words) if purged_on_release(spec) else "",
        "hashed_assets": [preset for preset in spec["presets"] if preset.application.hashed_assets],
        "most_servers": min(max(len(pool.servers) for pool in origins), _MOST_SERVERS_TRIED),
        "pools": pools,
        "pool_named": {pool.name: pool for pool in origins},
        "limits": Limits.of(threads, origins),
        "has_peers": peers is not None,
        "assembles": spec["esi"]["enabled"] or "beresp.do_esi" in words,
        "reads_client_in_fetch": "client.ip" in words,
        "off": switched_off(pools),
        "shares": shares(weighted, [pool.backend.get("weight") or 1 for pool in weighted]),
        "standbys": standbys if len(standbys) > 1 else [],
        "snippets": spec["snippets"],
        "esi": spec["esi"]["enabled"],
        "retry_window": min(connect_timeout + 0.5, 0.9 * min(first_byte_timeouts)),
        "retries": {pool.name: count for pool in origins if (count := _retries(pool.backend)) is not None},
        "hop_retries": _retries(spec["cluster"]),
        "source_acls": _source_acls(spec["invalidation"], code),
        "ring": ring,
        "ring_points": _RING_POINTS,
        "own_server": own[0] if own else "shellac_none",
        "routes": _routes(origins, code) if ring else [],
        "hop": _Hop,
        "longest_fetch": math.ceil(3 * connect_timeout + max(first_byte_timeouts) + QUEUE_SECONDS + 5),
        "first_byte_timeouts": {
            pool.name: limit["firstByteTimeout"]
            for pool, limit in zip(origins, limits, strict=True)
            if "firstByteTimeout" in limit
        },
        "host_headers": {pool.name: pool.backend["hostHeader"] for pool in origins if "hostHeader" in pool.backend},
        "hot_size": spec["cluster"]["hotCopies"]["size"],
    }


def _rule_context(spec: Mapping[str, Any], code: str) -> dict[str, Any]:
    given, presets = spec["rules"], spec["presets"]
    rules, sites = [Rule(number, rule) for number, rule in enumerate(given)], for_sites(presets)
    keyed = keyed_cookies(rules, sites)
    changes_queries = any(rule.dropped_parameters or rule.get("sortQuery") for rule in rules)
    choosers = [(each, Rule(0, each.chosen_by | {"field": each.field})) for each in presets if each.chosen_by]
    varies = any(rule.makes_variant or rule.get("varyByHeaders") or rule.get("varyByContext") for rule in rules)
    read_headers = [each["name"] for each in matching.conditions_of(given, "header")]
    read_headers += [name for rule in rules for name in rule.get("varyByHeaders") or ()]
    read_headers += ["Accept-Language" for rule in rules if rule.get("languages")]
    contexts = [Context(rule) for rule in rules if rule.get("varyByContext")]
    read_headers += [context.header for context in contexts if context.header]
    loses_cookies = bool(sites) or any(rule.dropped_cookies for rule in rules)
    removed = removed_headers(rules, code)
    has_own_recv = any(field.startswith("spec.vcl") for hook in _EARLY for field, _ in spec["snippets"].get(hook, ()))
    return {
        "returns_early": has_own_recv,
        "rules_on_hits": any(rule.passes and rule.goes_by_response for rule in rules) or (has_own_recv and bool(rules)),
        "restores_requests": bool(loses_cookies or keyed or changes_queries or contexts),
        "has_lost_cookies": 'var.get("shellac.cookies") && var.get("shellac.cookies") != "" + req.http.Cookie',
        "shapes_responses": any(rule.shapes_response for rule in rules),
        "changes_responses": any(rule.get("responseHeaders") for rule in rules),
        "compresses": any(rule.get("compress") for rule in rules),
        "unshared_headers": unshared_pattern(name for name, kept in removed if not kept),
        "rules": rules,
        "rules_with": lambda field: [rule for rule in rules if rule.get(field)],
        **rules_context(rules, spec, code),
        "presets": presets,
        "preset_choosers": choosers,
        "for_sites": sites,
        "keyed_cookies": keyed,
        "has_variants": bool(keyed or varies or choosers),
        "rule_passes": any(rule.passes and not rule.goes_by_response for rule in rules),
        "rule_answers": any(rule.answers or rule.get("basicAuth") for rule in rules),
        # A request that is over its address's limit must not spend from a budget that others share.
        "rate_limits": sorted((rule for rule in rules if rule.get("rateLimit")), key=lambda rule: rule.shares_budget),
        "contexts": contexts,
        "context_of": Context,
        "carries": any(rule.carried_cookies for rule in rules) or bool(contexts),
        "rewrites": any(rule.get("rewrite") for rule in rules),
        "timeouts": [rule for rule in rules if rule.get("timeout")],
        "crawler_patterns": {kind: crawlers.regex(kind) for kind in matching.conditions_of(given, "crawler")},
        "languages_of": Languages,
        "drops_cookies": any(rule.dropped_cookies for rule in rules),
        "loses_cookies": loses_cookies,
        "reads_paths": bool(matching.conditions_of(given, *matching.PATH_FIELDS)),
        "read_headers": sorted({name.lower() for name in read_headers} - {"cookie", "host"}),
        "client_acls": {matching.acl_name(each): each for each in matching.conditions_of(given, "clientAddresses")},
        "removed_headers": removed,
        "given_a_ttl": quoting.pattern(f"^(?:{'|'.join(map(str, GIVEN_A_TTL))})$"),
        "stored_if_told": STORED_IF_TOLD,
        "static_types": STATIC_TYPES,
        "default_ttl": spec.get("defaultTtl"),
        "identity_exemptions": identity.exemptions(rules),
        "lookups": Lookups.of(code, changes_queries),
    }


def backends_in_use(spec: Mapping[str, Any]) -> set[str]:
    """Those that get requests while all are healthy. `spec` is an effective one."""
    named = {rule.get("backend") for rule in spec["rules"]}
    named |= {word.removesuffix(".backend") for word in quoting.words(snippet_code(spec))}
    return {*with_weight(spec), *(each["name"] for each in spec["backends"] if each["name"] in named)}


def _backend_key(prefix: str, origins: list[Pool], words: set[str]) -> str:
    """An expression. Some directors hand out one of their servers, which is named after them."""
    if len(origins) == 1 and words.isdisjoint(("req.backend_hint", "bereq.backend")):
        return f'" {prefix}{origins[0].name}"'
    names = "|".join(sorted((pool.name for pool in origins), key=len, reverse=True))
    return rf'" {prefix}" + regsub("" + bereq.backend, "^({names}){SERVER_SUFFIX}$", "\1")'


def _retries(fields: Mapping[str, Any]) -> int | None:
    count: int | None = fields.get("retry", {}).get("maxRetries")
    return count


def _source_acls(invalidation: Mapping[str, Any], code: str) -> dict[str, list[str]]:
    """cloud-vinyl's, for the snippets that use one. Behind an ingress every client has a private address, so those
    are in it only if `allowedSources` names them."""
    pairs = set(itertools.pairwise(quoting.words(code)))
    acls = {
        f"vinyl_{kind}_allowed": [f"{LOOPBACK}/32", *invalidation[kind]["allowedSources"]] for kind in ("purge", "ban")
    }
    used = {word for _, word in pairs}
    return {name: ranges for name, ranges in acls.items() if name in used and ("acl", name) not in pairs}


def shares(choices: Sequence[T], weights: Sequence[float]) -> list[tuple[T, float]]:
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
