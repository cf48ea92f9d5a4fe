"""For each cause: what it is in words, the change to the spec that would end it, and a test of that change."""

import ipaddress
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...invalidation.model import bare_host
from ...spec.schema.rules import HOST
from ...spec.schema.units import mebibytes, size
from ...vcl.sessions import is_set_by_scripts, looks_like_a_language, looks_like_a_session
from ..explanation import duration
from .causes import Cause, is_for_tracking
from .fetches import HIDDEN, Fetch

Data = dict[str, Any]

_PLAIN_NAME = re.compile(r"[!-~]{1,100}")
_PLAIN_TEXT = re.compile("[ -~]")
_CRAWLERS = {"ai": "AI crawlers", "search": "Search engines", "any": "Other crawlers"}
_CACHEABLE = {"headers": {"Cache-Control": "max-age=600"}}
_TTL = "10m"
_BURST = 20
_MOST_HOSTS = 10
_PASSES = {
    "method": "Requests that are neither GET nor HEAD",
    "authorization": "Requests with an Authorization header",
    "connection": "Requests whose Connection header names other headers",
    "stream": "Server-sent events",
    "cut-off": "Requests that a pod passed while it could not be sure of invalidations",
}


@dataclass
class Remedy:
    title: str
    caution: str = ""  # what the advice cannot know, or why there is none
    change: Data = field(default_factory=dict)  # to merge into the spec
    steps: list[Data] = field(default_factory=list)  # of a CacheTest
    is_safe: bool = False  # whether it is sure that the change leaves every page as it is


def remedy_for(cause: Cause, fetches: Sequence[Fetch], spec: Mapping[str, Any]) -> Remedy:
    """`spec` is the running one, with the varnish container's `resources`."""
    hosts = _hosts(fetches)
    on_hosts = [fetch for fetch in fetches if _host(fetch) in hosts]
    remedy: Remedy = _REMEDIES[cause.kind](cause.subject, on_hosts or fetches, spec)
    if "rules" in remedy.change:
        if not hosts:
            return Remedy(remedy.title, "No one host has enough of these requests for a rule.")
        rules = [(rule, rule.pop("match", {})) for rule in remedy.change["rules"]]
        remedy.change = {
            "rules": [{"match": {"host": host, **match}, **rule} for rule, match in rules for host in hosts]
        }
    return remedy


def _host(fetch: Fetch) -> str:
    return bare_host(fetch.host).removesuffix(".")


def _hosts(fetches: Sequence[Fetch]) -> list[str]:
    """Those where a cause was seen. Clients can make up any number of them."""
    counts = Counter(map(_host, fetches)).most_common(_MOST_HOSTS)
    return [host for host, count in counts if count >= max(2, len(fetches) / 50) and re.fullmatch(HOST, host)]


def _tells_visitors_apart(name: str) -> bool:
    return looks_like_a_session(name) or looks_like_a_language(name)


def _is_plain(name: str) -> bool:
    """A name that a client has made up may hold anything, and `*` would match more than itself."""
    return bool(_PLAIN_NAME.fullmatch(name)) and not set(name) & set(";=&*")


def _url(fetches: Sequence[Fetch]) -> str:
    host, path = Counter((each.host, each.shown_path) for each in fetches).most_common(1)[0][0]
    return f"http://{host}{path.replace(HIDDEN, 'example')}"


def _rule(**fields: Any) -> Data:
    return {"rules": [fields]}


def _miss_then_hit(first: Data, second: Data, origin: Data = _CACHEABLE) -> list[Data]:
    return [first | {"origin": origin, "expect": {"outcome": "miss"}}, second | {"expect": {"outcome": "hit"}}]


def _cookie(name: str, fetches: Sequence[Fetch], _: Mapping[str, Any]) -> Remedy:
    if looks_like_a_language(name):
        caution = "It seems to choose a language or the like, so no rule is suggested. varyByCookies would store each."
        return Remedy(f"The cookie {name}", caution)
    counts = Counter(each for fetch in fetches for each in fetch.cookies if not _tells_visitors_apart(each))
    names = [each for each, count in counts.most_common(30) if count >= len(fetches) / 20 and _is_plain(each)]
    title = f"The cookie {name}" if len(names) < 2 else f"The cookies {', '.join(names)}"
    caution = "Scripts in the browser set and read these, so an origin has no use for them."
    if unknown := [each for each in names if not is_set_by_scripts(each)]:
        caution = (
            f"Shellac cannot know whether the origin changes a page by {' or '.join(unknown)}. If it does, everyone "
            "would get the page for no cookie; use varyByCookies then. Never ignore a cookie that identifies a user."
        )
    first, second = (
        {"url": _url(fetches), "headers": {"Cookie": "; ".join(f"{each}={value}" for each in names)}} for value in "12"
    )
    if not names:
        return Remedy(title)
    return Remedy(title, caution, _rule(ignoreCookies=names), _miss_then_hit(first, second), is_safe=not unknown)


def _session(name: str, *_: Any) -> Remedy:
    caution = (
        "It looks like a session's, so these pages may be personal and no rule is suggested. If anonymous visitors "
        "get it too, make the application start a session only for those who need one."
    )
    return Remedy(f"The cookie {name}", caution)


def _identity(name: str, *_: Any) -> Remedy:
    caution = (
        "Its name suggests that it says who the visitor is, so these pages may be personal and no rule is suggested. "
        f"If it is the same for everyone, as a CDN's secret is, add the rule ignoreIdentityHeaders: [{name}]."
    )
    return Remedy(f"The header {name}", caution)


def _parameter(name: str, fetches: Sequence[Fetch], _: Mapping[str, Any]) -> Remedy:
    title, caution = f"The query parameter {name}", "It is for tracking, which scripts in the browser do."
    if not is_for_tracking(name):
        caution = (
            "Its values gave responses of about the same size, but Shellac cannot know that they are the same page."
        )
    if not _is_plain(name):
        return Remedy(title, caution)
    first, second = ({"url": f"{_url(fetches)}?{name}={value}"} for value in "12")
    return Remedy(
        title, caution, _rule(ignoreQueryParameters=[name]), _miss_then_hit(first, second), is_for_tracking(name)
    )


def _set_cookie(name: str, fetches: Sequence[Fetch], _: Mapping[str, Any]) -> Remedy:
    title = f"Set-Cookie: {name}"
    if _tells_visitors_apart(name) or not _is_plain(name):
        caution = "It seems to tell visitors apart, so no rule is suggested. Have the origin set it only where needed."
        return Remedy(title, caution)
    caution = (
        "Visitors would no longer get this cookie with pages that can be stored. Shellac cannot know what needs it, "
        "and sees only the first cookie of a response."
    )
    origin = {"headers": _CACHEABLE["headers"] | {"Set-Cookie": f"{name}=1"}}
    steps = _miss_then_hit({"url": _url(fetches)}, {"url": _url(fetches)}, origin)
    steps[1]["expect"]["absentHeaders"] = ["Set-Cookie"]
    return Remedy(title, caution, _rule(ignoreSetCookies=[name]), steps)


def _vary(headers: str, fetches: Sequence[Fetch], _: Mapping[str, Any]) -> Remedy:
    names, title = headers.split(", "), f"Vary: {headers}"
    if "Accept-Language" in names:
        caution = "Browsers spell it in many ways. A rule with the site's own, as in `languages: [en, de]`, ends that."
        return Remedy(title, caution)
    if names != ["User-Agent"]:
        return Remedy(title, "The pages may differ by user or by language, so no rule is suggested.")
    caution = (
        f"The origin would no longer see {' and '.join(names)}, and everyone would get the same page. It says that its "
        "pages differ by that, and Shellac cannot know whether they do. If not, it is better to drop the Vary there."
    )
    first, second = ({"url": _url(fetches), "headers": dict.fromkeys(names, value)} for value in "ab")
    steps = _miss_then_hit(first, second, {"headers": _CACHEABLE["headers"] | {"Vary": headers}})
    return Remedy(title, caution, _rule(match={"methods": ["GET", "HEAD"]}, requestHeaders={"remove": names}), steps)


def _lifetime(action: str, folder: str, fetches: Sequence[Fetch]) -> Remedy:
    seconds = max(0, round(sorted(each.ttl for each in fetches)[len(fetches) // 2]))
    match = {"pathRegex": "^/[^/]*$"} if folder == "/" else {"pathPrefix": folder}
    where = "at the top level" if folder == "/" else f"under {folder}"
    title = f"A lifetime of {duration(seconds)} {where}" if action == "ttl" else f"No lifetime from the origin {where}"
    caution = f"A change would take up to {_TTL} to show, unless the page is purged."
    if action == "defaultTtl":
        caution += " Everyone would get the same page, and Shellac cannot know whether the origin means that."
    else:
        caution += " The rule overrides the origin's lifetime for every page there."
    origin = {"headers": {"Cache-Control": f"max-age={seconds}"}} if action == "ttl" else {"status": 200}
    steps = _miss_then_hit({"url": _url(fetches)}, {"url": _url(fetches)}, origin)
    steps[0]["expect"]["ttl"] = _TTL
    return Remedy(title, caution, _rule(match=match, **{action: _TTL}), steps)


def _eviction(_: str, __: Sequence[Fetch], spec: Mapping[str, Any]) -> Remedy:
    limit = spec["resources"].get("limits", {}).get("memory")
    wanted = 2 * size(limit) if limit else 4 * sum(store["size"] for store in spec["storage"])
    caution = (
        "Varnish evicted objects while these pages were fetched again. Shellac cannot know how much memory would hold "
        "them all. A storage with a size of its own does not grow with the limit."
    )
    return Remedy("Eviction from a full cache", caution, {"resources": {"limits": {"memory": mebibytes(wanted)}}})


def _purges(_: str, fetches: Sequence[Fetch], spec: Mapping[str, Any]) -> Remedy:
    title, invalidation = "Purges", spec["invalidation"]
    if invalidation["purge"]["soft"] and invalidation["xkey"]["softPurge"]:
        return Remedy(title, "They are soft already. Have the application purge fewer pages, or less often.")
    caution = (
        "With soft purges visitors no longer wait, but they get the old page until the new one has come. The origin "
        "has as much to do as before, unless the application purges fewer pages."
    )
    steps: list[Data] = [{"url": _url(fetches), "origin": _CACHEABLE}, {"purge": {"urls": [_url(fetches)]}}]
    steps.append({"url": _url(fetches), "expect": {"outcome": "stale"}})
    return Remedy(title, caution, {"invalidation": {"purge": {"soft": True}, "xkey": {"softPurge": True}}}, steps)


def _client(address: str, fetches: Sequence[Fetch], spec: Mapping[str, Any]) -> Remedy:
    title = f"One client, {address}, that asks for pages that nobody else does"
    caution = "Shellac cannot know whether it is a search engine that you want, or your own warm-up."
    if ipaddress.ip_address(address).is_private and not spec["trustedProxies"]:
        caution += " If this is your ingress, set trustedProxies first, or the rule would limit every visitor."
    url = _url(fetches).rstrip("/")
    steps: list[Data] = [{"url": f"{url}/{number}", "clientAddress": address} for number in range(_BURST + 1)]
    steps[-2]["expect"], steps[-1]["expect"] = {"status": 200}, {"status": 429}
    limit = {"requests": _BURST, "per": "1m"}
    return Remedy(title, caution, _rule(match={"clientAddresses": [address]}, rateLimit=limit), steps)


def _crawlers(title: str, match: Data, fetches: Sequence[Fetch]) -> Remedy:
    title += f" from {len({each.client for each in fetches})} addresses, asking for pages that nobody else does"
    caution = "They would share one budget for misses, and get 429 past it. That slows the indexing of the site."
    agent = {"headers": {"User-Agent": "".join(filter(_PLAIN_TEXT.fullmatch, fetches[0].user_agent))}}
    url = _url(fetches).rstrip("/")
    steps = [{"url": f"{url}/{number}", "clientAddress": f"192.0.2.{number}", **agent} for number in range(_BURST + 1)]
    steps[-2]["expect"], steps[-1]["expect"] = {"status": 200}, {"status": 429}
    return Remedy(title, caution, _rule(match=match, rateLimit={"requests": _BURST, "per": "1m", "by": "rule"}), steps)


_REMEDIES: dict[str, Any] = {
    "cookie": _cookie,
    "session": _session,
    "identity": _identity,
    "parameter": _parameter,
    "set-cookie": _set_cookie,
    "vary": _vary,
    "no-lifetime": lambda folder, fetches, _: _lifetime("defaultTtl", folder, fetches),
    "short-lifetime": lambda folder, fetches, _: _lifetime("ttl", folder, fetches),
    "eviction": _eviction,
    "purges": _purges,
    "client": _client,
    "crawler": lambda kind, fetches, _: _crawlers(_CRAWLERS[kind], {"crawler": kind}, fetches),
    "robot": lambda name, fetches, _: _crawlers(name, {"header": {"name": "User-Agent", "regex": name}}, fetches),
    "unsharded": lambda *_: Remedy(
        "Each pod fetches its own copy", change={"cluster": {"enabled": True}}, is_safe=True
    ),
    "private": lambda word, *_: Remedy(f"Responses marked {word}", "Only the origin can say that they may be shared."),
    "status": lambda status, *_: Remedy(f"Responses with the status {status}", "They are not stored."),
    "rule": lambda name, *_: Remedy(f"Requests passed by the rule {name}".strip()),
    "pass": lambda reason, *_: Remedy(_PASSES.get(reason, "Requests that a preset or your VCL keeps out of the cache")),
}
