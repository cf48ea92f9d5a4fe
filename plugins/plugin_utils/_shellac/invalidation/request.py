"""A request to the invalidation port, and the sites that it is for."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .model import Refusal, bare_host

_ABSOLUTE = re.compile(r"https?://(?:[^/?#]*@)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_SEND_THE_PROXYS_NAME = {"plone", "shopware"}


@dataclass(slots=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""


class Sites:
    """Says which hosts a purge is for, where "" is any. `invalidation.hosts` adds hosts, and never replaces one."""

    def __init__(self, settings: Mapping[str, Any], cache: str, namespace: str) -> None:
        self.are_rewritten = False  # by the VCL, so an object's x-host may not be the one that its client named
        self.listed = [host.lower() for host in settings["hosts"]]
        self._hosts = list(dict.fromkeys(map(bare_host, self.listed)))
        self._any_name_may_be_the_proxys = bool(_SEND_THE_PROXYS_NAME & set(settings["profiles"]))
        self._proxy = re.compile(rf"|{re.escape(cache)}-invalidation(?:\..*)?")
        service = rf"{re.escape(cache)}(?:-invalidation|-traffic)?\.{re.escape(namespace)}"
        self._internal = re.compile(rf"[^.]*|[0-9.]+|\[.*\]|{service}|.*\.svc(?:\..*)?")

    def named(self, host: str) -> list[str]:
        """For a host that a person wrote, or left out."""
        return [bare_host(host)] if bare_host(host) else self._hosts or [""]

    def for_a_ban(self, hosts: list[str]) -> list[str]:
        return [""] if self.are_rewritten else hosts

    def of(self, request: Request) -> list[str]:
        headers = request.headers
        if named := headers.get("x-vinyl-purge-host", "").replace(",", " ").split():
            return [bare_host(host) for host in named]
        # WordPress, which sends X-Purge-Method, always names its site.
        is_in_doubt = self._any_name_may_be_the_proxys and "x-purge-method" not in headers
        return self._of_host(headers.get("host", ""), is_in_doubt)

    @functools.lru_cache(maxsize=8)  # noqa: B019  # A client sends the same one each time, and a Sites is small.
    def _of_host(self, header: str, is_in_doubt: bool) -> list[str]:
        host = bare_host(header)
        if host in self._hosts or not (is_in_doubt or self._internal.fullmatch(host)):
            return [host]
        if not self._hosts or self._proxy.fullmatch(host):
            return self._hosts or [""]
        return [*self._hosts, host]


def split_url(url: str) -> tuple[str, str]:
    """Host ("" for a bare path) and path with query, neither of them normalised."""
    if url.startswith("/"):
        return "", url
    if not (match := _ABSOLUTE.fullmatch(url)):
        raise Refusal(400, "is neither a path nor an http URL", about=repr(url[:200]))
    return match[1], match[2] if match[2].startswith("/") else "/" + match[2]
