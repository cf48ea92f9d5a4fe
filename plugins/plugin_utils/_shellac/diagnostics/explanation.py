"""From what each pod knows about a URL to plain words: what decided, and why the page is as old as it is.

A stored object says where its lifetime came from, and has the headers that it was stored with. Of a response that was
not stored there is no record. Its cause is inferred from a new response, in the order in which the VCL looks at the
headers, and the words say so. What nothing else explains is put down to the user's own VCL.
"""

import re
from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from ..invalidation.bans import EVERYTHING
from ..invalidation.keys import BACKEND, EVERY_OBJECT, OWN_PREFIXES, RELEASE
from ..vcl.context import effective_spec
from ..vcl.pools import is_generated
from ..vcl.quoting import without_comments
from ..vcl.rules import GIVEN_A_TTL, STATIC_TYPES, STORED_IF_TOLD, goes_by_response
from ..vcl.storage import largest_object
from .reading import is_any, max_age

Answer = Mapping[str, Any]  # of an agent's /v1/explain

_STORED_BY_DEFAULT = (200, 203, 204, 300, 301, 304, 404, 410, 414)
_LIFETIME_HEADERS = {
    "cdn-cache-control": "CDN-Cache-Control",
    "surrogate-control": "Surrogate-Control",
    "cache-control": "Cache-Control",
    "expires": "Expires",
}
_INFERRED = "This is inferred from the origin's answer to a request just now. Its earlier answers may have differed."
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
    answers: Sequence[Answer], spec: Mapping[str, Any], sent_headers: Mapping[str, str], now: float
) -> dict[str, Any]:
    """`verdict` is fresh, stale, absent, uncacheable or answered; `reasons` are whole sentences."""
    holders = [answer for answer in answers if answer["object"] and is_looked_up(answer)]
    main = max(holders, key=lambda answer: answer["object"]["age"]) if holders else _best_informed(answers)
    origin = next((answer["origin"] for answer in answers if answer["origin"]), None)
    reasons = []
    if main["outcome"] == "synth":
        verdict, summary = "answered", _answered(main)
        if not _answering_rule(main):
            reasons.append(f"That is decided by {_own_vcl(spec, 'synth', 'vclRecv', 'vclHit', 'vclMiss', 'vclPass')}.")
    elif holders:
        held = main["object"]
        verdict = "fresh" if held["ttl"] > 0 else "stale"
        summary = f"Cached: fetched {duration(held['age'])} ago, and {_time_left(held)}."
        reasons += _why_held(main, [each["object"] for each in holders], origin, spec)
    elif cause := _why_passed(main, spec, list(sent_headers)) or _why_unreachable(main):
        verdict, summary = "uncacheable", f"Not cached: {cause}."
    elif waited := next(filter(None, (answer.get("originSilentFor") for answer in answers)), 0):
        verdict, summary = "uncacheable", f"Not cached: {_why_late(main, waited, spec)}."
    elif cause := _why_not_stored(main, origin, spec):
        verdict, summary = "uncacheable", f"Not cached: {cause}."
        reasons += [_INFERRED] if origin else []
    else:
        verdict, summary = "absent", "Not in the cache: nobody has asked for it, or it expired, was purged or evicted."
        if origin:
            seconds, source = _lifetime(main, origin, spec)
            reasons.append(
                f"The next request would store it{f' for {duration(seconds)}' if seconds else ''}: {source}."
            )
    if is_looked_up(main):
        reasons += _changes_to_request(main, sent_headers)
    if origin and (vary := origin["headers"].get("vary", "").lower()) not in ("", "*", "accept-encoding"):
        reasons.append(f"The origin sends Vary: {vary}. This is about the variant for the headers that you gave.")
    if passing := [answer["pod"] for answer in answers if not answer["caching"]]:
        reasons.append(
            f"Until they are sure of every invalidation, these pods pass all requests: {', '.join(passing)}."
        )
    if verdict in ("fresh", "stale", "absent"):
        reasons += _invalidations(answers, main["object"], now)
    return {"verdict": verdict, "summary": summary, "reasons": reasons}


def _answering_rule(answer: Answer) -> Answer | None:
    return next((rule for rule in answer["rules"] if rule.get("deny") or rule.get("redirect")), None)


def _answered(answer: Answer) -> str:
    if not (rule := _answering_rule(answer)):
        return f"Not cached: the VCL answers with {answer['status']} itself."
    what = f"redirects this request to {answer['location']}" if rule.get("redirect") else "denies this request"
    return f"Not cached: {_rule(rule)} {what}, with {answer['status']}."


def _changes_to_request(answer: Answer, sent_headers: Mapping[str, str]) -> list[str]:
    cookies = "; ".join(value for name, value in sent_headers.items() if name.lower() == "cookie")
    sent = [pair.partition("=")[0].strip() for pair in cookies.split(";") if pair.strip()]
    changes = []
    if removed := [name for name in sent if name not in answer["cookies"]]:
        droppers = (rule for rule in answer["rules"] if rule.get("ignoreCookies") or rule.get("keepCookies"))
        by = " or ".join(map(_rule, droppers)) or "the preset or a snippet"
        changes.append(f"These cookies are removed before the lookup, by {by}: {', '.join(removed)}.")
    varied = [f"the cookie {name}" for name in answer["cookies"]]
    varied += [f"the header {name}" for rule in answer["rules"] for name in rule.get("varyByHeaders", ())]
    if varied and answer.get("forward") is not None:
        changes.append(
            f"There is a page for each value of {' and '.join(varied)}. This is about the one that you gave."
        )
    for rule in answer["rules"]:
        if "basicAuth" in rule:
            changes.append(f"Visitors need a password, which {_rule(rule)} asks for.")
        if "rewrite" in rule:
            changes.append(f"The origin is asked for another path, as {_rule(rule)} says.")
        if limit := rule.get("rateLimit"):
            whom = "all who match it" if limit.get("by") == "rule" else "each client"
            effect = "counts clients that go over" if limit["dryRun"] else f"limits {whom} to"
            changes.append(
                f"On a miss, {_rule(rule)} {effect} {limit['requests']} fetches in {duration(limit['per'])}."
            )
    return changes


def _why_unreachable(answer: Answer) -> str:
    for name, problem in answer.get("empty", {}).items():
        if answer["backend"] in (name, ""):
            return f"the backend {name} has no usable endpoint, so no origin can be asked ({problem})"
    return ""


def _why_late(answer: Answer, waited: float, spec: Mapping[str, Any]) -> str:
    limit = "the backend's firstByteTimeout, 60s by default"
    for backend in spec["backends"]:
        if backend["name"] == answer["backend"] and "firstByteTimeout" in backend["connectionParameters"]:
            limit = f"the backend's firstByteTimeout of {duration(backend['connectionParameters']['firstByteTimeout'])}"
    for rule in (rule for rule in answer["rules"] if "timeout" in rule):
        limit = f"the timeout of {duration(rule['timeout'])} that {_rule(rule)} sets"
    return (
        f"the backend {answer['backend']} did not answer within {duration(waited)}. A visitor gets 503 after {limit}; "
        "a rule's timeout gives some URLs longer"
    )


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
    return next((rule for rule in answer["rules"] if rule.get("pass") and not goes_by_response(rule)), None)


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
        if "upgrade" in map(str.lower, sent_headers):
            return "a WebSocket is piped to the origin"
        return f"{_own_vcl(spec, 'pipe', 'vclRecv')} pipes this request to the origin"
    if rule := _passing_rule(answer):
        return f"{_rule(rule)} passes this request to the origin"
    if is_looked_up(answer):
        return ""
    if "authorization" in map(str.lower, sent_headers):
        return "the request has an Authorization header"
    if name := answer.get("identity"):
        return f"the header {name} says who the visitor is; if it does not, name it in a rule's ignoreIdentityHeaders"
    if answer["forward"].endswith("connection"):
        return "the request's Connection header names another header, which the origin then does not get"
    if not answer["caching"]:
        return "no pod is sure that it has seen every invalidation"
    if answer.get("forward", "").endswith("stream"):
        return "the request asks for server-sent events"
    suspect = _own_vcl(spec, "pass", "vclRecv", "vclReqCookie", "vclHit", "vclMiss")
    # Most presets drop the cookies that their rules do not name, but only after they have had their own say.
    if answer["cookies"] and "preset" not in suspect:
        return (
            f"the request has cookies ({', '.join(answer['cookies'])}); ignoreCookies in spec.rules drops harmless ones"
        )
    return f"{suspect} passes this request to the origin"


def _why_not_stored(answer: Answer, origin: Answer | None, spec: Mapping[str, Any]) -> str:
    if origin and (cause := _forbidding(answer, origin, spec)):
        return cause
    length, largest = origin["headers"].get("content-length", "") if origin else "", largest_object(spec)
    is_longer = is_generated(spec) and length.isdecimal() and int(length) > largest
    if is_longer or (answer.get("forward") or "").endswith("size"):
        return f"the response is too large; an object may take an eighth of the storage, which is {largest:,} bytes"
    if not answer["markedUncacheable"]:
        return ""
    if not origin:
        return "the origin's last response could not be stored"
    suspect = _own_vcl(spec, "uncacheable|ttl|pass", "vclBackendResponse")
    return f"the last response was not stored, though the headers now allow it: they have changed, or {suspect} decided"


def _forbidding(answer: Answer, origin: Answer, spec: Mapping[str, Any]) -> str:
    headers, rules = origin["headers"], _response_rules(answer, origin)
    if rule := next((rule for rule in rules if rule.get("pass")), None):
        what = (
            f"with the status {origin['status']}"
            if rule["match"].get("statuses")
            else f"of the type {headers.get('content-type')}"
        )
        return f"{_rule(rule)} passes responses {what}"
    forbidden = {
        "cache-control": "private|no-store"
        + ("" if "max-age" in headers.get("cdn-cache-control", "") else "|no-cache"),
        "cdn-cache-control": "private|no-store|no-cache",
        "surrogate-control": "no-store",
    }
    for name, words in forbidden.items():
        if re.search(words, headers.get(name, ""), re.IGNORECASE):
            return f"the origin sends {_LIFETIME_HEADERS[name]}: {headers[name]}"
    ignored = [wildcard for rule in rules for wildcard in rule.get("ignoreSetCookies", ())]
    if "set-cookie" in headers and not is_any(headers["set-cookie"], ignored):
        return f"the origin sends Set-Cookie ({headers['set-cookie']})"
    if "*" in headers.get("vary", ""):
        return f"the origin sends Vary: {headers['vary']}"
    seconds, source = _lifetime(answer, origin, spec)
    return source if seconds == 0 else ""


def _response_rules(answer: Answer, response: Answer) -> list[Answer]:
    kind = response["headers"].get("content-type", "").lower()
    rules = (rule for rule in answer["rules"] if kind.startswith(rule["match"].get("contentType", "").lower()))
    return [rule for rule in rules if response["status"] in (rule["match"].get("statuses") or [response["status"]])]


def _lifetime(answer: Answer, origin: Answer, spec: Mapping[str, Any]) -> tuple[float | None, str]:
    """The TTL that a response gets, None where only Varnish knows it, and what sets it."""
    status, headers = origin["status"], origin["headers"]
    rules = [rule for rule in _response_rules(answer, origin) if status in GIVEN_A_TTL or rule["match"].get("statuses")]
    if forcing := [rule for rule in rules if "ttl" in rule]:
        return forcing[-1]["ttl"], _sets_ttl(forcing[-1])
    for name, spelt in _LIFETIME_HEADERS.items() if re.fullmatch(STORED_IF_TOLD, str(status)) else ():
        value = headers.get(name, "")
        if (seconds := max_age(value)) is not None or (value and name == "expires"):
            return seconds, f"the origin sends {spelt}: {value}"
    if defaults := [rule for rule in rules if "defaultTtl" in rule]:
        return defaults[-1]["defaultTtl"], _sets_ttl(defaults[-1])
    if status in _STORED_BY_DEFAULT:
        is_a_file = status == 200 and re.match(STATIC_TYPES, headers.get("content-type", ""))
        if is_a_file or "defaultTtl" in spec or not is_generated(spec):
            return spec.get("defaultTtl"), "the origin gives no lifetime, so varnishd's default_ttl applies"
        return 0, "the origin gives no lifetime, and no rule gives it a defaultTtl"
    return 0, f"the backend {answer['backend']} answers with {status}, which is not stored"


def _sets_ttl(rule: Answer) -> str:
    if "ttl" in rule:
        return f"{_rule(rule)} sets ttl: {duration(rule['ttl'])}"
    return f"the origin gives no lifetime, and {_rule(rule)} sets defaultTtl: {duration(rule['defaultTtl'])}"


def _source_of_lifetime(answer: Answer, stored: Answer, spec: Mapping[str, Any]) -> str:
    """What the VCL noted when it stored the object. A copy and the user's own VCL have no such note."""
    source = stored.get("source", "")
    if source in _LIFETIME_HEADERS:
        value = stored["headers"].get(source)
        return f"the origin sent {_LIFETIME_HEADERS[source]}" + (f": {value}" if value else "")
    if "rule-" in source:
        rule = next((rule for rule in answer["rules"] if source.endswith(rule["identity"])), None)
        return _sets_ttl(rule) if rule else "of a rule that has since been changed, or that this request does not match"
    if source == "vcl":
        return f"{_own_vcl(spec, 'ttl', 'vclBackendResponse')} set that"
    return "the origin gave no lifetime, so varnishd's default_ttl applied" if source == "default" else ""


def _why_held(answer: Answer, copies: Sequence[Answer], origin: Answer | None, spec: Mapping[str, Any]) -> list[str]:
    held, reasons = answer["object"], []
    lifetime = duration(held["age"] + held["ttl"])
    if _was_expired_by_purge(answer):
        reasons.append("A soft purge has ended its lifetime.")
    elif source := next(filter(None, (_source_of_lifetime(answer, each, spec) for each in copies)), ""):
        reasons.append(f"It lives for {lifetime} because {source}.")
    else:
        suspect = _own_vcl(spec, "ttl", "vclBackendResponse")
        unless = f", unless {suspect} changed that" if suspect != _ANY_VCL else ""
        cause = _lifetime(answer, held, spec)[1]
        reasons.append(f"It lives for {lifetime}. The cause is only inferred: {cause}{unless}.")
    if held["ttl"] <= 0:
        rules = [rule for rule in _response_rules(answer, held) if "grace" in rule]
        setter = f", as {_rule(rules[-1])} allows" if rules else ""
        if _is_kept_for_outages(held):
            reasons.append("It has expired. A request gets it only if a new one cannot be fetched (spec.stale).")
        else:
            reasons.append(f"It has expired. A request gets it at once while a new one is fetched{setter}.")
        if cause := _why_unreachable(answer):
            reasons.append(f"That fetch fails: {cause}.")
        elif origin and origin["status"] >= 500:
            reasons.append(f"That fetch fails: the backend {answer['backend']} answers with {origin['status']}.")
    return reasons


def _was_expired_by_purge(answer: Answer) -> bool:
    held, purge = answer["object"], answer["lastInvalidation"]
    return bool(purge and purge["soft"] and held["ttl"] <= 0 and abs(purge.get("ago", inf) + held["ttl"]) < 1)


def _invalidations(answers: Sequence[Answer], held: Answer | None, now: float) -> list[str]:
    def latest(key: str) -> Answer | None:
        return max((answer[key] for answer in answers if answer[key]), key=lambda each: each["time"], default=None)

    def when(event: Answer) -> str:
        ago = max(now - event["time"], 0)
        order = ", before this copy was fetched" if held and ago > held["age"] else ""
        return f"reached {event['receivedBy']} {duration(ago)} ago{order}"

    def onwards(event: Answer) -> list[str]:
        return [
            f"It has {'' if done else 'not yet '}reached {name}." for name, done in event.get("targets", {}).items()
        ]

    reasons = []
    if purge := latest("lastInvalidation"):
        what = "this URL" if purge["key"].startswith(OWN_PREFIXES) else f"the tag {purge['key']}"
        what = "this page's backend" if purge["key"].startswith((BACKEND, RELEASE)) else what
        what = "everything" if purge["key"] == EVERY_OBJECT else what
        reasons.append(f"The last {'soft ' if purge['soft'] else ''}purge of {what} {when(purge)}.")
        reasons += onwards(purge)
    elif held:
        reasons.append("No pod remembers a purge of this URL or its tags, so a change at the origin has not arrived.")
    if ban := latest("lastBan"):
        effect = ", and did not match" if held and now - ban["time"] <= held["age"] else ""
        if ban["expression"] == EVERYTHING:
            reasons.append(f"The last purge of everything {when(ban)}.")
        else:
            reasons.append(f"The last ban ({ban['expression']}) {when(ban)}{effect}.")
        reasons += onwards(ban)
    return reasons
