"""What a rule's fields need of each other."""

import re
from typing import Any

from ...vcl.sessions import looks_like_a_session
from ...vcl.targets import CAPTURE, CLIMBS
from ..schema.rules import REDIRECT_STATUSES, REQUEST_ACTIONS, RESPONSE_ACTIONS, RESPONSE_CONDITIONS
from ..schema.types import Findings, suggestion
from .conditions import count_groups, impossible_conditions
from .redirects import check_redirects, implies

_NOT_FOR_RULES = re.compile(
    "shellac-.*|x-hashtwo|connection|content-(?:length|encoding|range)|transfer-encoding|upgrade", re.IGNORECASE
)
_OTHER_FIELDS = {
    ("requestHeaders", "host"): "backends[].hostHeader",
    ("varyByHeaders", "cookie"): "varyByCookies",
}


def check_rules(spec: dict[str, Any], findings: Findings) -> None:
    backends = [backend["name"] for backend in spec["backends"]]
    earlier_problems = len(findings.problems)
    for index, rule in enumerate(spec["rules"]):
        path = f"spec.rules[{index}]"
        _check_conditions(rule, path, findings)
        _check_actions(rule, path, backends, findings)
        _check_headers(rule, path, findings)
        _check_redirect(rule, path, findings)
        _check_rewrite(rule, path, findings)
        _check_plone(rule, [rule.get("preset")], path, backends, findings)
    if len(findings.problems) == earlier_problems:
        check_redirects(spec, findings)
    _check_plone(spec, [each.get("preset") for each in (spec, *spec["rules"])], "spec", backends, findings)
    if spec["ingress"]["enabled"] or spec["httpRoute"]["enabled"]:
        _check_addresses_behind_proxy(spec, findings)


def _is_given(rule: dict[str, Any], field: str) -> bool:
    return rule.get(field, []) != []


def _check_conditions(rule: dict[str, Any], path: str, findings: Findings) -> None:
    for part in ("match", "unless"):
        for field, cause in impossible_conditions(rule.get(part, {})):
            findings.refuse(f"{path}.{part}.{field}", cause)
    if "unless" in rule and not any(rule["unless"].values()):
        findings.refuse(f"{path}.unless", "needs a condition, or the rule would never apply")
    elif "unless" in rule and implies(rule["match"], rule["unless"]):
        findings.refuse(f"{path}.unless", "holds whenever match does, so the rule would never apply")


def _check_actions(rule: dict[str, Any], path: str, backends: list[str], findings: Findings) -> None:
    if "backend" in rule and rule["backend"] not in backends:
        cause = f"no backend is named {rule['backend']}{suggestion(rule['backend'], backends)}"
        findings.refuse(f"{path}.backend", cause)
    on_request = [action for action in REQUEST_ACTIONS if _is_given(rule, action)]
    if condition := next((name for name in RESPONSE_CONDITIONS if _is_given(rule["match"], name)), None):
        for action in on_request:
            findings.refuse(f"{path}.{action}", f"acts on the request, before match.{condition} can be known")
    if not on_request and not any(_is_given(rule, action) for action in RESPONSE_ACTIONS):
        findings.warn(path, "has no effect: it gives nothing to do")
    if sessions := [name for name in rule["varyByCookies"] if looks_like_a_session(name)]:
        findings.warn(
            f"{path}.varyByCookies", f"{sessions[0]} looks like a session's cookie, so personal pages would be stored"
        )
    if "varyByContext" in rule and len(rule["varyByContext"].keys() & {"cookie", "header"}) != 1:
        findings.refuse(f"{path}.varyByContext", "needs a cookie or a header, and not both")
    for one, other in (("deny", "redirect"), ("deny", "rewrite"), ("redirect", "rewrite"), ("ttl", "defaultTtl")):
        if one in rule and other in rule:
            findings.refuse(f"{path}.{other}", f"cannot be combined with {one}")


def _check_headers(rule: dict[str, Any], path: str, findings: Findings) -> None:
    named = [("varyByHeaders", name) for name in rule["varyByHeaders"]]
    named += [("varyByContext", name)] if (name := rule.get("varyByContext", {}).get("header")) else []
    for field in ("requestHeaders", "responseHeaders"):
        named += [(field, name) for names in rule.get(field, {}).values() for name in names]
    for field, name in named:
        if other := _OTHER_FIELDS.get((field, name.lower())):
            findings.refuse(f"{path}.{field}", f"cannot take {name}; use {other}")
        elif _NOT_FOR_RULES.fullmatch(name):
            findings.refuse(f"{path}.{field}", f"cannot take {name}, which Varnish or Shellac sets itself")


def _check_redirect(rule: dict[str, Any], path: str, findings: Findings) -> None:
    if not (redirect := rule.get("redirect")):
        return
    if redirect["status"] not in REDIRECT_STATUSES:
        findings.refuse(f"{path}.redirect.status", f"must be one of {', '.join(map(str, REDIRECT_STATUSES))}")
    if redirect.keys() == {"status"} or redirect == {"status": redirect["status"], "keepQuery": True}:
        findings.refuse(f"{path}.redirect", "needs a scheme, a host, a path or a pathPrefix")
    elif "pathPrefix" in redirect and "pathPrefix" not in rule["match"]:
        findings.refuse(f"{path}.redirect.pathPrefix", "needs match.pathPrefix, which is the part that it replaces")
    else:
        _check_new_path(redirect, rule["match"], f"{path}.redirect", findings)


def _check_rewrite(rule: dict[str, Any], path: str, findings: Findings) -> None:
    if (rewrite := rule.get("rewrite")) is None:
        return
    if not rewrite:
        findings.refuse(f"{path}.rewrite", "needs a path or a pathPrefix")
    for field, new in rewrite.items():
        if "#" in new or re.search(CLIMBS, new):
            findings.refuse(f"{path}.rewrite.{field}", "must have no # and no ..")
    old, new = rule["match"].get("pathPrefix", "/"), rewrite.get("pathPrefix")
    if new and old.endswith("/") != new.endswith("/"):
        findings.refuse(f"{path}.rewrite.pathPrefix", f"must end with / just if what it replaces does, which is {old}")
    _check_new_path(rewrite, rule["match"], f"{path}.rewrite", findings)


def _check_new_path(action: dict[str, Any], match: dict[str, Any], path: str, findings: Findings) -> None:
    if "pathPrefix" in action and "path" in action:
        findings.refuse(f"{path}.pathPrefix", "cannot be combined with path")
    elif "pathPrefix" in action and re.search(r"[?#]|\$[1-9]", action["pathPrefix"] + match.get("pathPrefix", "")):
        findings.refuse(f"{path}.pathPrefix", "is for prefixes with no ?, # or $1; use path with match.pathRegex")
    new, _, fragment = action.get("path", "").partition("#")
    highest = max(map(int, CAPTURE.findall(new)), default=0)
    if highest > count_groups(match.get("pathRegex", "")):
        cause = f"has ${highest}, but match.pathRegex has no such group in brackets; write a dollar sign as %24"
        findings.refuse(f"{path}.path", cause)
    elif re.search(r"\\[1-9]|\$\{[1-9]", new) or CAPTURE.search(fragment):
        findings.refuse(f"{path}.path", "takes groups as $1 to $9, and not after #")


def _check_plone(
    holder: dict[str, Any], presets: list[str | None], path: str, backends: list[str], findings: Findings
) -> None:
    if "plone" not in holder:
        return
    if "plone" not in presets:
        findings.refuse(f"{path}.plone", "needs `preset: plone`")
    for index, name in enumerate(holder["plone"]["backends"]):
        if name not in backends:
            findings.refuse(f"{path}.plone.backends[{index}]", f"is none of spec.backends: {', '.join(backends)}")


def _check_addresses_behind_proxy(spec: dict[str, Any], findings: Findings) -> None:
    for index, rule in enumerate([] if spec["trustedProxies"] else spec["rules"]):
        if rule.get("rateLimit", {"by": "rule"}).get("by") != "rule" or any(
            rule.get(part, {}).get("clientAddresses") for part in ("match", "unless")
        ):
            cause = "goes by the client's address, which is the ingress's for everyone until you set trustedProxies"
            findings.warn(f"spec.rules[{index}]", cause)
