"""From what each pod knows about a URL to plain words: what decided, and why the page is as old as it is.

Varnish keeps no record of its reasons. They are worked out here from the rules that matched, the request as the VCL
left it, and the origin's headers, in the order in which the generated and the built-in VCL look at them. What none of
these explains is put down to the user's own VCL.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..invalidation.keys import OWN_PREFIXES
from ..vcl.context import effective_spec
from ..vcl.pools import is_generated
from ..vcl.quoting import without_comments

Answer = Mapping[str, Any]  # of an agent's /v1/explain

_STORED_BY_DEFAULT = (200, 203, 204, 300, 301, 304, 404, 410, 414)
_STORED_IF_TOLD = (302, 307)
_GIVEN_A_RULES_TTL = (200, 203, 204, 300, 301, 308, 404, 410)
_SLACK_SECONDS = 2
_ANY_VCL = "the VCL"


def duration(seconds: float) -> str:
    """In its two largest units, as a manifest would have it: 1h5m."""
    left, parts = round(abs(seconds)), list[str]()
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count}{unit}" if count else "")
    return ("-" if seconds <= -0.5 else "") + ("".join(parts[:2]) or "0s")


def is_looked_up(answer: Answer) -> bool:
    """Whether the request leaves it to the response to be stored or not."""
    return not _passing_rule(answer) and (answer["outcome"] in ("hit", "miss") or answer["markedUncacheable"])


def conclude(
    answers: Sequence[Answer], spec: Mapping[str, Any], sent_headers: Sequence[str], now: float
) -> dict[str, Any]:
    """`verdict` is fresh, stale, absent, uncacheable or answered; `reasons` are whole sentences."""
    holders = [answer for answer in answers if answer["object"] and is_looked_up(answer)]
    main = max(holders, key=lambda answer: answer["object"]["age"]) if holders else _best_informed(answers)
    origin = next((answer["origin"] for answer in answers if answer["origin"]), None)
    reasons = []
    if main["outcome"] == "synth":
        verdict, summary = "answered", f"Not cached: the VCL answers with {main['status']} itself."
        reasons.append(f"That is decided by {_own_vcl(spec, 'synth', 'vclRecv', 'vclHit', 'vclMiss', 'vclPass')}.")
    elif holders:
        held = main["object"]
        verdict = "fresh" if held["ttl"] > 0 else "stale"
        summary = f"Cached: fetched {duration(held['age'])} ago, and {_time_left(held)}."
        reasons += _why_held(main, origin, spec)
    elif cause := _why_passed(main, spec, sent_headers) or _why_not_stored(main, origin, spec):
        verdict, summary = "uncacheable", f"Not cached: {cause}."
    else:
        verdict, summary = "absent", "Not in the cache: nobody has asked for it, or it expired, was purged or evicted."
        if origin:
            seconds, source = _lifetime(main, origin)
            reasons.append(
                f"The next request would store it{f' for {duration(seconds)}' if seconds else ''}: {source}."
            )
    if origin and (vary := origin["headers"].get("vary", "").lower()) not in ("", "*", "accept-encoding"):
        reasons.append(f"The origin sends Vary: {vary}. This is about the variant for the headers that you gave.")
    if passing := [answer["pod"] for answer in answers if not answer["caching"]]:
        reasons.append(
            f"Until they are sure of every invalidation, these pods pass all requests: {', '.join(passing)}."
        )
    if verdict in ("fresh", "stale", "absent"):
        reasons += _invalidations(answers, main["object"], now)
    return {"verdict": verdict, "summary": summary, "reasons": reasons}


def _time_left(held: Answer) -> str:
    if held["ttl"] > 0:
        return f"fresh for another {duration(held['ttl'])}"
    if _is_kept_for_outages(held):
        return f"kept for another {duration(held['ttl'] + held['staleIfError'])} in case the origin fails"
    return f"in grace for another {duration(held['ttl'] + held['grace'])}"


def _is_kept_for_outages(held: Answer) -> bool:
    return bool(held["grace"] <= -held["ttl"] < held.get("staleIfError", 0))


def _best_informed(answers: Sequence[Answer]) -> Answer:
    """Only the owner has seen the origin's response; the others mark what they keep no copy of."""
    return max(answers, key=lambda answer: (answer["caching"], answer["pod"] == answer["owner"]))


def _passing_rule(answer: Answer) -> Answer | None:
    passing = (rule for rule in answer["rules"] if rule.get("pass"))
    return next((rule for rule in passing if not rule.get("match", {}).get("contentType")), None)


def _rule(rule: Mapping[str, Any]) -> str:
    return f'the rule "{rule["name"]}" ({rule["field"]})' if rule.get("name") else f"the rule {rule['field']}"


def _own_vcl(spec: Mapping[str, Any], word: str, *hooks: str) -> str:
    """The fields whose VCL has this word, as the likely cause."""
    if not is_generated(spec):
        return next(f"spec.vcl.{key}" for key in ("fullOverride", "template", "configMap") if spec["vcl"].get(key))
    snippets = effective_spec(spec)["snippets"]
    written = (part for hook in ("header", *hooks) for part in snippets.get(hook, ()))
    fields = dict.fromkeys(field for field, code in written if re.search(rf"\b(?:{word})\b", without_comments(code)))
    return " or ".join(fields) or _ANY_VCL


def _why_passed(answer: Answer, spec: Mapping[str, Any], sent_headers: Sequence[str]) -> str:
    if answer["outcome"] == "pipe":
        return f"{_own_vcl(spec, 'pipe', 'vclRecv')} pipes this request to the origin"
    if rule := _passing_rule(answer):
        return f"{_rule(rule)} passes this request to the origin"
    if is_looked_up(answer):
        return ""
    if "authorization" in map(str.lower, sent_headers):
        return "the request has an Authorization header"
    if not answer["caching"]:
        return "no pod is sure that it has seen every invalidation"
    suspect = _own_vcl(spec, "pass", "vclRecv", "vclHit", "vclMiss")
    # Most presets drop the cookies that their rules do not name, but only after they have had their own say.
    if answer["cookies"] and not (spec.get("preset") and suspect != _ANY_VCL):
        return (
            f"the request has cookies ({', '.join(answer['cookies'])}); ignoreCookies in spec.rules drops harmless ones"
        )
    return f"{suspect} passes this request to the origin"


def _why_not_stored(answer: Answer, origin: Answer | None, spec: Mapping[str, Any]) -> str:
    if origin and (cause := _forbidding(answer, origin)):
        return cause
    if not answer["markedUncacheable"]:
        return ""
    if not origin:
        return "the origin's last response could not be stored"
    suspect = _own_vcl(spec, "uncacheable|ttl|pass", "vclBackendResponse")
    return f"the last response was not stored, though today's headers allow it: they have changed, or {suspect} decided"


def _forbidding(answer: Answer, origin: Answer) -> str:
    headers = origin["headers"]
    control, surrogate = headers.get("cache-control", ""), headers.get("surrogate-control")
    if rule := next((rule for rule in _response_rules(answer, origin) if rule.get("pass")), None):
        return f"{_rule(rule)} passes responses of the type {headers.get('content-type')}"
    if re.search("private|no-store" if surrogate else "private|no-store|no-cache", control, re.IGNORECASE):
        return f"the origin sends Cache-Control: {control}"
    if "set-cookie" in headers:
        return f"the origin sends Set-Cookie ({headers['set-cookie']})"
    if "no-store" in (surrogate or "").lower():
        return f"the origin sends Surrogate-Control: {surrogate}"
    if headers.get("vary") == "*":
        return "the origin sends Vary: *"
    seconds, source = _lifetime(answer, origin)
    return source if seconds == 0 else ""


def _response_rules(answer: Answer, origin: Answer) -> list[Answer]:
    kind = origin["headers"].get("content-type", "").lower()
    return [rule for rule in answer["rules"] if kind.startswith(rule.get("match", {}).get("contentType", "").lower())]


def _lifetime(answer: Answer, origin: Answer) -> tuple[float | None, str]:
    """The TTL that a response gets, None where only Varnish knows it, and what sets it."""
    status, headers = origin["status"], origin["headers"]
    rules = [rule for rule in _response_rules(answer, origin) if "ttl" in rule]
    if rules and status in _GIVEN_A_RULES_TTL:
        return rules[-1]["ttl"], f"{_rule(rules[-1])} sets ttl: {duration(rules[-1]['ttl'])}"
    control = headers.get("cache-control", "")
    ages = (re.search(rf'\b{name}\s*=\s*"?(\d{{1,10}})', control, re.IGNORECASE) for name in ("s-maxage", "max-age"))
    if status in _STORED_BY_DEFAULT + _STORED_IF_TOLD:
        if age := next(filter(None, ages), None):
            return int(age[1]), f"the origin sends Cache-Control: {control}"
        if "expires" in headers:
            return None, f"the origin sends Expires: {headers['expires']}"
    if status in _STORED_BY_DEFAULT:
        return None, "the origin gives no lifetime, so varnishd's default_ttl applies"
    return 0, f"the backend {answer['backend']} answers with {status}, which is not stored"


def _why_held(answer: Answer, origin: Answer | None, spec: Mapping[str, Any]) -> list[str]:
    held, reasons = answer["object"], []
    lifetime = held["age"] + held["ttl"]
    if origin:
        seconds, source = _lifetime(answer, origin)
        source = _forbidding(answer, origin) or source
        age = origin["headers"].get("age", "")
        expected = () if seconds is None else (seconds, seconds + (int(age) if age.isdecimal() else 0))
        agrees = not expected or any(abs(lifetime - each) <= _SLACK_SECONDS for each in expected)
        if agrees and not _forbidding(answer, origin):
            reasons.append(f"It lives for {duration(lifetime)} because {source}.")
        else:
            suspect = _own_vcl(spec, "ttl", "vclBackendResponse")
            other = "an earlier header or rule, or a soft purge" + (f", or {suspect}" if suspect != _ANY_VCL else "")
            reasons.append(f"It lives for {duration(lifetime)}, although {source}. That comes from {other}.")
    if held["ttl"] <= 0:
        rules = [rule for rule in (_response_rules(answer, origin) if origin else answer["rules"]) if "grace" in rule]
        setter = f", as {_rule(rules[-1])} allows" if rules else ""
        if _is_kept_for_outages(held):
            reasons.append("It has expired. A request gets it only if a new one cannot be fetched (spec.stale).")
        else:
            reasons.append(f"It has expired. A request gets it at once while a new one is fetched{setter}.")
        if origin and origin["status"] >= 500:
            reasons.append(f"That fetch fails: the backend {answer['backend']} answers with {origin['status']}.")
    return reasons


def _invalidations(answers: Sequence[Answer], held: Answer | None, now: float) -> list[str]:
    def latest(key: str) -> Answer | None:
        return max((answer[key] for answer in answers if answer[key]), key=lambda each: each["time"], default=None)

    def when(event: Answer) -> str:
        ago = max(now - event["time"], 0)
        order = ", before this copy was fetched" if held and ago > held["age"] else ""
        return f"reached {event['receivedBy']} {duration(ago)} ago{order}"

    reasons = []
    if purge := latest("lastInvalidation"):
        what = "this URL" if purge["key"].startswith(OWN_PREFIXES) else f"the tag {purge['key']}"
        reasons.append(f"The last {'soft ' * purge['soft']}purge of {what} {when(purge)}.")
    elif held:
        reasons.append("No pod remembers a purge of this URL or its tags, so a change at the origin has not arrived.")
    if ban := latest("lastBan"):
        effect = ", and did not match" if held and now - ban["time"] <= held["age"] else ""
        reasons.append(f"The last ban ({ban['expression']}) {when(ban)}{effect}.")
    return reasons
