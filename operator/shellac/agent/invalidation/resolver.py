"""Finds under which URL and hash the rules and the user's VCL store a URL, by lookups that stop short of a fetch."""

from collections.abc import Callable
from dataclasses import dataclass, field

from _shellac.invalidation.keys import HASH
from _shellac.invalidation.model import Refusal, bare_host
from _shellac.vcl.lookups import Lookups

from ..varnish.control import BROKEN, Answer, Control, instruction

Url = tuple[str, str]  # host ("" for any) and path with query

_OTHER_HOST, _OTHER_URL = "shellac.invalid", "/shellac-probe"
_SURELY_TAKEN_BYTES = 8000


@dataclass
class Stored:
    urls: list[Url] = field(default_factory=list)
    hash_keys: list[str] = field(default_factory=list)


class Resolver:
    def __init__(self, control: Control, cache: str) -> None:
        self.lookups = Lookups()
        self._control, self._cache = control, cache

    def is_needed(self, urls: list[Url]) -> bool:
        lookups = self.lookups
        for url in urls:
            is_changed = lookups.changes_urls or (lookups.changes_queries and "?" in url[1])
            if is_changed or lookups.own_hash or _may_be_too_long(url):
                return True
        return False

    def resolve(self, urls: list[Url], done: Callable[[Stored | Refusal], None]) -> None:
        probes = {url: self._probes(*url) for url in urls}
        waiting = sum(map(len, probes.values()))
        # varnishd hangs up on a request that is too long, which would fail the lookups behind it too.
        own_connections = {url: Control() for url in probes if _may_be_too_long(url)}
        answers: dict[Url, dict[str, Answer]] = {url: {} for url in probes}

        def answered(url: Url, name: str, answer: Answer) -> None:
            nonlocal waiting
            answers[url][name], waiting = answer, waiting - 1
            if url in own_connections and len(answers[url]) == len(probes[url]):
                own_connections[url].close()
            if not waiting:
                done(_stored(answers))

        for url, requests in probes.items():
            control = own_connections.get(url, self._control)
            for name, request in requests.items():
                control.send(request, lambda answer, url=url, name=name: answered(url, name, answer))  # type: ignore[misc]

    def _probes(self, host: str, url: str) -> dict[str, bytes]:
        secure = {"Host": host or self._cache, "X-Forwarded-Proto": "https"}
        probes = {"https": instruction("resolve", secure, url)}
        if self.lookups.own_hash:
            probes["http"] = instruction("resolve", secure | {"X-Forwarded-Proto": "http"}, url)
            probes["no scheme"] = instruction("resolve", {"Host": secure["Host"]}, url)
            probes["other host"] = instruction("resolve", secure | {"Host": _OTHER_HOST}, url)
        if self.lookups.restarts:
            probes["other URL"] = instruction("resolve", secure, _OTHER_URL)
        return probes


def _may_be_too_long(url: Url) -> bool:
    return len(url[0]) + len(url[1]) > _SURELY_TAKEN_BYTES


def _stored(answers: dict[Url, dict[str, Answer]]) -> Stored | Refusal:
    stored = Stored()
    for (host, url), found in answers.items():
        if _may_be_too_long((host, url)) and any(answer.status == BROKEN for answer in found.values()):
            continue  # no visitor can ask for it in this spelling, and its key finds the shorter ones
        if any(answer.status <= BROKEN for answer in found.values()):
            return Refusal(503, "this pod's varnishd does not answer")
        own = found["https"]
        if "other URL" in found and found["other URL"].header("shellac-url") == own.header("shellac-url") != url:
            continue  # every request makes this lookup and then restarts, so it is not the page
        stored_host = host and bare_host(own.header("shellac-host"))
        if other := found.get("other host"):
            stored.hash_keys += {
                HASH + found[scheme].header("shellac-hash") for scheme in ("https", "http", "no scheme")
            }
            same_hash = other.header("shellac-hash") == own.header("shellac-hash")
            if same_hash and other.header("shellac-host") != own.header("shellac-host"):
                stored_host = ""  # the hosts share their objects
        stored.urls.append((stored_host, own.header("shellac-url") or url))
    return stored
