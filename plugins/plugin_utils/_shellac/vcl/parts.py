"""Which of the templates a cache's VCL is made of. What a cache does not use, it gets no VCL for."""

from collections.abc import Mapping
from typing import Any


def with_parts(context: Mapping[str, Any]) -> dict[str, Any]:
    generated, ring = context["generated"], context["ring"]
    finds_client = context["trusted_proxies"] or context["client_acls"] or context["rate_limits"]
    takes_turns = ring or context["limits"].in_all
    wanted = {
        "core/routing": generated,
        "core/probe": True,
        "core/control": True,
        "core/trust": True,
        "core/request": True,
        "optional/client": finds_client,
        "optional/access_log": context["logs_outcomes"],
        "optional/passwords": context["logins"],
        "optional/rewrites": context["rewrites"],
        "optional/contexts": context["carries"],
        "optional/releases": context["hashed_assets"],
        "optional/crawlers": context["crawler_patterns"],
        "optional/rules": context["rules"] or context["presets"],
        "core/sharing": generated,
        "core/fetch": True,
        "core/limits": takes_turns,
        "core/lifetime": generated,
        "core/storage": True,
        "core/index": True,
        "core/race": True,
        "optional/stale": context["stale"],
        "optional/peers": context["has_peers"],
        "optional/cluster": ring,
        "optional/escape": ring,
        "optional/rate_limits": context["rate_limits"],
        "optional/maintenance": True,
        "optional/on_write": context["on_write"],
        "optional/front": context["front_headers"],
        "core/delivery": True,
        "core/outcomes": True,
        "core/sampling": True,
        "optional/tracing": context["traces"],
    }
    return {
        **context,
        "parts": [name for name, is_wanted in wanted.items() if is_wanted],
        "finds_client": finds_client,
        "takes_turns": takes_turns,
        "ends_synth": context["pages"].own_error or context["rule_answers"] or context["rate_limits"],
    }
