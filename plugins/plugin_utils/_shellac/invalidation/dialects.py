"""Turns a request to the invalidation port into an invalidation.

The same request means different things to different clients (`PURGE /` is the home page to one and everything to
another), so the profiles of the spec are asked first, and cloud-vinyl's format last.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from .bans import checked_ban, matching
from .model import Invalidation, Refusal, bare_host, tag_keys, wire_text
from .profiles import TYPO3_PAGE
from .tags import listed_tags

_ABSOLUTE = re.compile(r"https?://([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_PURGE_BY_ID = re.compile(r"/@@purgebyid/([^/?]+)")
_VIRTUAL_HOST = re.compile(r"/VirtualHostBase/[^/]+/([^/]+)/(?:.*?/)?VirtualHostRoot((?:/_vh_[^/?]*)*)(.*)")


@dataclass(slots=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""


class Dialects:
    def __init__(self, settings: Mapping[str, Any], cache: str, namespace: str) -> None:
        self._settings = settings
        self._hosts = [bare_host(host) for host in settings["hosts"]]
        self._profiles = [_PROFILES[name] for name in settings["profiles"] if name in _PROFILES]
        self._never_names_site = bool({"plone", "shopware"} & set(settings["profiles"]))
        service = rf"{re.escape(cache)}(?:-invalidation|-traffic)?\.{re.escape(namespace)}"
        self._own_name = re.compile(rf"[^.]*|[0-9.]+|\[.*\]|{service}|.*\.svc(?:\..*)?")

    def interpret(self, request: Request) -> Invalidation:
        """Raises Refusal."""
        if not request.target.startswith("/"):
            request.headers["host"], request.target = split_url(request.target)
        for profile in self._profiles:
            if invalidation := profile(self, request):
                return invalidation
        return self._own_format(request)

    def sites(self, host: str, *, named: bool = False) -> list[str]:
        """The hosts that a request's Host stands for; "" is any. `named` is for a host that a person wrote."""
        host = bare_host(host)
        if host in self._hosts or (named and host):
            return [host]
        if self._never_names_site or self._own_name.fullmatch(host):
            return self._hosts or [""]
        return [host]

    def purge(self, request: Request) -> Invalidation:
        named = [bare_host(host) for host in request.headers.get("x-vinyl-purge-host", "").replace(",", " ").split()]
        urls = [(host, request.target) for host in named or self.sites(request.headers.get("host", ""))]
        return Invalidation("purge", self._settings["purge"]["soft"], urls)

    def by_keys(self, tags: list[str], *, soft: bool = False) -> Invalidation:
        if not (keys := tag_keys(tags)):
            raise Refusal(400, "no key is given")
        return Invalidation("xkey", soft or self._settings["xkey"]["softPurge"], keys=keys)

    def _own_format(self, request: Request) -> Invalidation:
        headers = request.headers
        if request.method == "PURGE":
            if "x-xkey-purge" in headers or "x-xkey-softpurge" in headers:
                return _hard_or_soft(self, headers, "x-xkey-purge", "x-xkey-softpurge")
            for header, profile in _TELLTALE_HEADERS.items():
                # A 200 for purging the home page would hide that the pages meant are still cached.
                if header in headers and headers[header] != "default":
                    raise Refusal(400, f"{header} needs the profile {profile} in spec.invalidation.profiles")
            return self.purge(request)
        if request.method == "BAN":
            if not (bans := [checked_ban(headers[name]) for name in _BAN_HEADERS if name in headers]):
                cause = "BAN needs X-Ban-Expression or X-Vinyl-Ban, or the client's name in spec.invalidation.profiles"
                raise Refusal(400, cause)
            return Invalidation("ban", bans=bans)
        if request.method == "POST" and request.target == "/ban":
            expression = _json_field(request.body, "expression")
            if not isinstance(expression, str):
                raise Refusal(400, "expression must be text")
            return Invalidation("ban", bans=[checked_ban(wire_text(expression))])
        if request.method == "POST" and request.target == "/purge/xkey":
            keys = _json_field(request.body, "keys")
            if not isinstance(keys, list) or not all(isinstance(key, str) for key in keys):
                raise Refusal(400, "keys must be a list of text")
            return self.by_keys([wire_text(key) for key in keys])
        raise Refusal(400, "expected PURGE, BAN, POST /ban or POST /purge/xkey")


def split_url(url: str) -> tuple[str, str]:
    """Host ("" for a bare path) and path with query, neither of them normalised."""
    if url.startswith("/"):
        return "", url
    if not (match := _ABSOLUTE.fullmatch(url)):
        raise Refusal(400, f"{url[:200]!r} is neither a path nor an http URL")
    return match[1], match[2] if match[2].startswith("/") else "/" + match[2]


def _json_field(body: bytes, name: str) -> Any:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        raise Refusal(400, "the body is not JSON") from None
    if not isinstance(document, dict) or name not in document:
        raise Refusal(400, f"the body has no {name}")
    return document[name]


def _hard_or_soft(dialects: Dialects, headers: Mapping[str, str], hard: str, soft: str) -> Invalidation:
    return dialects.by_keys([headers.get(hard, ""), headers.get(soft, "")], soft=hard not in headers)


def _by_tag_pattern(kind: str, header: str, regex: str) -> Invalidation:
    if not regex:
        raise Refusal(400, "the pattern is empty")
    if regex == ".*":
        return Invalidation(kind, everything=True)
    if tags := listed_tags(regex):
        return Invalidation(kind, keys=tag_keys(tags))
    return Invalidation(kind, bans=[matching(header, regex)])


def _by_url_pattern(kind: str, regex: str, conditions: list[str]) -> Invalidation:
    # shellac-url is the URL as the client asked for it, where the VCL changed it.
    bans = [" && ".join([matching(header, regex), *conditions]) for header in ("x-url", "shellac-url")]
    return Invalidation(kind, bans=bans)


def _plone(dialects: Dialects, request: Request) -> Invalidation | None:
    if request.method != "PURGE":
        return None
    if by_id := _PURGE_BY_ID.search(request.target):
        return Invalidation("purge", dialects.purge(request).soft, keys=tag_keys([unquote(by_id[1], "latin-1")]))
    if virtual := _VIRTUAL_HOST.fullmatch(request.target):
        # The rewrite to this form may happen in front of the cache or behind it.
        invalidation = dialects.purge(request)
        public = virtual[2].replace("/_vh_", "/") + virtual[3]
        public = public if public.startswith("/") else "/" + public
        invalidation.urls += [(bare_host(virtual[1]), url) for url in (request.target, public)]
        return invalidation
    return None


def _magento(_: Dialects, request: Request) -> Invalidation | None:
    if request.method == "PURGE" and "x-magento-tags-pattern" in request.headers:
        return _by_tag_pattern("purge", "X-Magento-Tags", request.headers["x-magento-tags-pattern"])
    return None


def _fos(dialects: Dialects, request: Request) -> Invalidation | None:
    headers = request.headers
    if request.method == "PURGEKEYS":
        return _hard_or_soft(dialects, headers, "xkey-purge", "xkey-softpurge")
    if request.method == "GET" and "no-cache" in headers.get("cache-control", ""):
        return Invalidation("purge", urls=dialects.purge(request).urls, refresh=True)
    stored_as = {"x-host": "x-host", "x-content-type": "Content-Type", "x-cache-tags": "X-Cache-Tags", "x-url": ""}
    if request.method != "BAN" or not stored_as.keys() & headers.keys():
        return None
    given = {name: headers[name] for name in stored_as if headers.get(name, "") not in ("", ".*")}
    if given.keys() == {"x-cache-tags"}:
        return _by_tag_pattern("ban", "X-Cache-Tags", given["x-cache-tags"])
    conditions = [matching(stored_as[name], regex) for name, regex in given.items() if name != "x-url"]
    if "x-url" in given:
        return _by_url_pattern("ban", given["x-url"], conditions)
    return Invalidation("ban", bans=[" && ".join(conditions)]) if conditions else Invalidation("ban", everything=True)


def _drupal(_: Dialects, request: Request) -> Invalidation | None:
    if request.method != "BAN":
        return None
    if tags := request.headers.get("cache-tags") or request.headers.get("purge-cache-tags"):
        return Invalidation("ban", keys=tag_keys(tags.split("|")))
    return Invalidation("ban", everything=True) if request.target == "/.*" else None


def _shopware(dialects: Dialects, request: Request) -> Invalidation | None:
    if request.method == "PURGE" and "xkey" in request.headers:
        return dialects.by_keys([request.headers["xkey"]])
    says_more = any(name in request.headers for name in (*_TELLTALE_HEADERS, *_OTHER_DIALECTS_HEADERS))
    if request.method in ("PURGE", "BAN") and request.target == "/" and not says_more:
        return Invalidation(request.method.lower(), everything=True)
    return None


def _api_platform(dialects: Dialects, request: Request) -> Invalidation | None:
    headers = request.headers
    if request.method == "BAN" and "apiplatform-ban-regex" in headers:
        return _by_tag_pattern("ban", "Cache-Tags", headers["apiplatform-ban-regex"])
    if request.method == "PURGE" and ("xkey" in headers or "surrogate-key" in headers):
        return dialects.by_keys([headers.get("xkey", ""), headers.get("surrogate-key", "")])
    return None


def _wordpress(dialects: Dialects, request: Request) -> Invalidation | None:
    method = request.headers.get("x-purge-method") if request.method == "PURGE" else None
    if method == "tags":
        return _by_tag_pattern("purge", "X-Cache-Tags", request.headers.get("x-cache-tags-pattern", ""))
    if method == "regex":
        hosts = "|".join(map(re.escape, dialects.sites(request.headers.get("host", ""))))
        conditions = [matching("x-host", f"(?i)^(?:{hosts})(?::[0-9]+)?$")] if hosts else []
        return _by_url_pattern("purge", request.target, conditions)
    return dialects.purge(request) if method else None


def _typo3(_: Dialects, request: Request) -> Invalidation | None:
    if request.method != "BAN":
        return None
    if page := request.headers.get("varnish-ban-typo3-pid"):
        return Invalidation("ban", keys=[TYPO3_PAGE + key for key in tag_keys([page])])
    if "varnish-ban-all" not in request.headers:
        return None
    return Invalidation("ban", everything=True)


_PROFILES: dict[str, Callable[[Dialects, Request], Invalidation | None]] = {
    "plone": _plone,
    "magento": _magento,
    "fos": _fos,
    "drupal": _drupal,
    "shopware": _shopware,
    "api-platform": _api_platform,
    "wordpress": _wordpress,
    "typo3": _typo3,
}
_TELLTALE_HEADERS = {
    "x-magento-tags-pattern": "magento",
    "x-purge-method": "wordpress",
    "xkey": "shopware or api-platform",
    "surrogate-key": "api-platform",
}
# cloud-vinyl reads the first on its invalidation port, and the second on its traffic port.
_BAN_HEADERS = ("x-ban-expression", "x-vinyl-ban")
_OTHER_DIALECTS_HEADERS = (
    *(*_BAN_HEADERS, "x-vinyl-purge-host"),
    *("x-xkey-purge", "x-xkey-softpurge", "x-url", "x-host", "x-content-type", "x-cache-tags"),
    *("cache-tags", "purge-cache-tags", "apiplatform-ban-regex", "varnish-ban-typo3-pid"),
)
