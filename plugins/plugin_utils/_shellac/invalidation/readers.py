"""What each form of request in the table of `dialects` asks for."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote

from .bans import by_bans, matching
from .front import FORWARDED_PATH
from .model import Invalidation, Refusal, bare_host, tag_keys, wire_text
from .profiles import TAG_HEADERS, TYPO3_PAGE
from .request import Request, Sites
from .tags import listed_tags
from .url_patterns import in_any_spelling, literally, on_hosts, start_of, url_bans

_LONGEST_WAY = 2000  # characters, for 50 caches
PURGE_BY_ID = re.compile(r"/@@purgebyid/([^/?]*)")
# cloud-vinyl reads the first on its invalidation port, and the second on its traffic port.
BAN_HEADERS = ("x-ban-expression", "x-vinyl-ban")
HARD_KEY_HEADERS = ("x-xkey-purge", "xkey-purge", "xkey", "surrogate-key")
SOFT_KEY_HEADERS = ("x-xkey-softpurge", "xkey-softpurge")
DRUPAL_HEADERS = tuple(header.name.lower() for header in TAG_HEADERS["drupal"])
# Each request header, and the stored header that its pattern is for.
FOS_HEADERS = {"x-host": "x-host", "x-content-type": "Content-Type", "x-cache-tags": "X-Cache-Tags", "x-url": ""}
# What HTTP libraries, proxies and tracers add to any request.
ORDINARY_HEADER = re.compile(
    r"host|accept.*|user-agent|connection|keep-alive|te|expect|via|forwarded|cookie|pragma|cache-control|baggage|b3"
    r"|content-(?:length|type)|transfer-encoding|(?:proxy-)?authorization|trace(?:parent|state)|sentry-trace"
    r"|x-(?:real-ip|request-id|varnish|vinyl|(?:forwarded|b3|envoy|datadog|amzn)-.*)|(?:shellac|l5d)-.*"
)

_VIRTUAL_HOST = re.compile(r"/VirtualHostBase/[^/]+/([^/]+)(/(?:.*?/)?VirtualHostRoot((?:/_vh_[^/?]*)*)(.*))")
# Drupal's users write `*`, or its equivalent as a regular expression.
_WILDCARD = re.compile(r"(?:\.?\*+|\.\+)(?:\$$)?")
_PATTERN_AS_KEY = re.compile(r"\.\*|\*$")
_PATTERN_AS_PLAIN_TAG = re.compile(r"[*^$\\(\[]|\.\+")


class Context(NamedTuple):
    sites: Sites
    soft_urls: bool
    soft_keys: bool


def one_url(context: Context, request: Request) -> Invalidation:
    hosts = context.sites.of(request)
    urls = [(host, request.target) for host in hosts]
    if virtual := _VIRTUAL_HOST.fullmatch(request.target):
        urls = list(dict.fromkeys(urls + _virtual_host_urls(virtual, hosts, context.sites)))
    return Invalidation("purge", context.soft_urls, urls)


def _virtual_host_urls(virtual: re.Match[str], hosts: list[str], sites: Sites) -> list[tuple[str, str]]:
    """The rewrite to Zope's form may be in front of the cache or behind it, and spell the site unlike Plone."""
    site = bare_host(virtual[1])
    public = virtual[3].replace("/_vh_", "/") + virtual[4]
    with_ports = [virtual[1], *(host for host in sites.listed if bare_host(host) == site)]
    bases = [
        f"/VirtualHostBase/{scheme}/{authority}"
        for scheme, port in (("https", 443), ("http", 80))
        for authority in (site, f"{site}:{port}", *with_ports)
    ]
    stored_under = [""] if "" in hosts else [*hosts, site]
    rewritten = [(host, base + virtual[2]) for host in stored_under for base in bases]
    return [*rewritten, (site, public if public.startswith("/") else "/" + public)]


def refreshed_url(context: Context, request: Request) -> Invalidation:
    if "no-cache" not in request.headers.get("cache-control", ""):
        raise Refusal(400, "GET needs Cache-Control: no-cache, to refresh its URL")
    return Invalidation("purge", urls=one_url(context, request).urls, refresh=True)


def url_with_any_query(context: Context, request: Request) -> Invalidation:
    path = request.target.partition("?")[0]
    return Invalidation("purge", context.soft_urls, paths=[(host, path) for host in context.sites.of(request)])


def url_regex(context: Context, request: Request) -> Invalidation:
    return _matching_urls(context, request, in_any_spelling(request.target))


def url_wildcard(context: Context, request: Request) -> Invalidation:
    if request.target == "/.*" and request.method == "BAN":
        return everything(context, request)
    start = start_of(request.target)
    parts = _WILDCARD.split(start if start == request.target else start + "*")
    regex = "^" + ".*".join(map(literally, parts))
    if parts[-1]:
        regex += r"(?:\?|$)"
    return _matching_urls(context, request, regex)


def _matching_urls(context: Context, request: Request, regex: str) -> Invalidation:
    hosts = context.sites.for_a_ban(context.sites.of(request))
    return by_bans(request.method.lower(), url_bans(regex, on_hosts(hosts)))


def everything(_: Context, request: Request) -> Invalidation:
    return Invalidation(request.method.lower(), everything=True)


def keys_in_headers(context: Context, request: Request) -> Invalidation:
    headers = request.headers
    keys = _keys([headers.get(name, "") for name in (*HARD_KEY_HEADERS, *SOFT_KEY_HEADERS)])
    soft = context.soft_keys or headers.keys().isdisjoint(HARD_KEY_HEADERS)
    return _by_tags("xkey", keys, _PATTERN_AS_KEY, soft=soft)


def ban_expressions(_: Context, request: Request) -> Invalidation:
    return by_bans("ban", [request.headers[name] for name in BAN_HEADERS if name in request.headers])


def json_body(context: Context, request: Request) -> Invalidation:
    if request.target == "/ban":
        if not isinstance(expression := _json_field(request.body, "expression"), str):
            raise Refusal(400, "expression must be text")
        return by_bans("ban", [wire_text(expression)])
    if request.target == FORWARDED_PATH:
        return _forwarded(request.body)
    if request.target != "/purge/xkey":
        raise Refusal(400, "POST is for /ban and /purge/xkey alone")
    keys = _json_field(request.body, "keys")
    if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
        raise Refusal(400, "keys must be a list of text")
    return Invalidation("xkey", context.soft_keys, keys=_keys([wire_text(key) for key in keys]))


def _forwarded(body: bytes) -> Invalidation:
    """Another Shellac sends its keys and bans as it has them, with a character for each byte."""
    via, document = _json_field(body, "via"), json.loads(body)
    keys, bans = document.get("keys", []), document.get("bans", [])
    for items in (via, keys, bans):
        if not isinstance(items, list) or not all(
            isinstance(each, str) and max(each, default="") <= "\xff" for each in items
        ):
            raise Refusal(400, "via, keys and bans must be lists of text")
    if len("".join(via)) > _LONGEST_WAY or bool(keys) == bool(bans):
        raise Refusal(400, "give either keys or bans, and a short via")
    return replace(by_bans("ban", bans) if bans else Invalidation("xkey", keys=_keys(keys)), via=via)


def plone_id(context: Context, request: Request) -> Invalidation:
    ids = [unquote(found, "latin-1") for found in PURGE_BY_ID.findall(request.target)]
    return _by_tags("purge", _keys(ids), _PATTERN_AS_KEY, soft=context.soft_urls)


def magento(_: Context, request: Request) -> Invalidation:
    headers = request.headers
    pools = [matching("X-Pool", _not_empty(headers["x-pool"]))] if "x-pool" in headers else []
    by_pool = by_bans("purge", pools)
    if "x-magento-tags-pattern" not in headers:
        return by_pool
    invalidation = _tag_pattern("purge", "X-Magento-Tags", headers["x-magento-tags-pattern"])
    invalidation.bans += by_pool.bans
    invalidation.notes += by_pool.notes
    return invalidation


def fos_ban(_: Context, request: Request) -> Invalidation:
    given = {name: regex for name in FOS_HEADERS if (regex := request.headers.get(name, "")) not in ("", ".*")}
    conditions = [matching(FOS_HEADERS[name], regex) for name, regex in given.items() if name != "x-url"]
    if given.keys() == {"x-cache-tags"}:
        invalidation = _tag_pattern("ban", "X-Cache-Tags", given["x-cache-tags"])
        if invalidation.bans:  # Drupal sends a plain list under the same name.
            invalidation.keys = tag_keys(given["x-cache-tags"].split("|"))
    elif "x-url" in given:
        invalidation = by_bans("ban", url_bans(in_any_spelling(given["x-url"]), conditions))
    else:
        invalidation = by_bans("ban", [" && ".join(conditions)]) if given else Invalidation("ban", everything=True)
    # Such a header may be a condition or a proxy's addition. To take the second for the first would spare old pages.
    if unknown := [name for name in request.headers if name not in FOS_HEADERS and not ORDINARY_HEADER.fullmatch(name)]:
        invalidation.notes.append(
            f"the ban was widened: the profile fos ignores {', '.join(unknown)}; "
            "to match other headers, send X-Ban-Expression instead"
        )
    return invalidation


def drupal_tags(_: Context, request: Request) -> Invalidation:
    tags = [tag for name in DRUPAL_HEADERS for tag in request.headers.get(name, "").split("|")]
    return _by_tags(request.method.lower(), _keys(tags), _PATTERN_AS_PLAIN_TAG)


def api_platform_regex(_: Context, request: Request) -> Invalidation:
    return _tag_pattern("ban", "Cache-Tags", request.headers["apiplatform-ban-regex"])


def wordpress_tags(_: Context, request: Request) -> Invalidation:
    return _tag_pattern("purge", "X-Cache-Tags", request.headers.get("x-cache-tags-pattern", ""))


def typo3(context: Context, request: Request) -> Invalidation:
    headers = request.headers
    if "varnish-ban-all" in headers:
        return everything(context, request)
    keys = [TYPO3_PAGE + page for page in _keys([headers["varnish-ban-typo3-pid"]])]
    if "xkey-purge" in headers:
        keys += _keys([headers["xkey-purge"]])
    return _by_tags(request.method.lower(), keys, _PATTERN_AS_PLAIN_TAG)


def _keys(tags: list[str]) -> list[str]:
    if not (keys := tag_keys(tags)):
        raise Refusal(400, "no key is given")
    return keys


def _by_tags(kind: str, keys: list[str], pattern_in_it: re.Pattern[str], *, soft: bool = False) -> Invalidation:
    plain = [key for key in keys if not pattern_in_it.search(key)]
    invalidation = Invalidation(kind, soft, keys=plain, lookalikes=list(filter(pattern_in_it.search, keys)))
    if invalidation.lookalikes:
        advice = "list whole tags, or send BAN with X-Ban-Expression"
        invalidation.unless_found = Refusal(400, f"a pattern stands where tags belong: {advice}")
    return invalidation


def _tag_pattern(kind: str, header: str, regex: str) -> Invalidation:
    if _not_empty(regex) == ".*":
        return Invalidation(kind, everything=True)
    if tags := listed_tags(regex):
        return Invalidation(kind, keys=tag_keys(tags))
    return by_bans(kind, [matching(header, regex)])


def _not_empty(regex: str) -> str:
    if not regex:
        raise Refusal(400, "the pattern is empty")
    return regex


def _json_field(body: bytes, name: str) -> Any:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        raise Refusal(400, "the body is not JSON") from None
    if not isinstance(document, dict) or name not in document:
        raise Refusal(400, f"the body has no {name}")
    return document[name]
