"""The requests that tell a target of some entries, merged and within its limits. No I/O."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from _shellac.invalidation import front
from _shellac.invalidation.bans import EVERYTHING, parse_ban
from _shellac.invalidation.keys import EVERY_OBJECT, QUERIES, URL, URL_BYTES
from _shellac.invalidation.url_patterns import on_hosts

from .backlog import ASKED, Entry

_CLOUDFLARE = "https://api.cloudflare.com/client/v4/zones/{zoneId}/purge_cache"
_CLOUDFLARE_ITEMS, _CLOUDFLARE_PREFIXES = 100, 30
_FASTLY = "https://api.fastly.com"
_FASTLY_KEYS = 256
_SHELLAC_BYTES = 256 << 10
_URL_SUBJECTS = ("obj.http.x-url", "obj.http.shellac-url")
# Another Shellac's copy of a page has these too. The headers with tags are hidden from it.
_SUBJECTS_IN_FRONT = (*_URL_SUBJECTS, "obj.http.x-host", "obj.http.content-type", "obj.status")
_NO_BANS = "it cannot take this ban"


class Call(NamedTuple):
    url: str
    body: Any = None
    # A URL is purged by its tag too. The call is for a page that this cache passed, and may name a host that the
    # provider does not know.
    may_be_refused: bool = False


@dataclass(frozen=True)
class Site:
    """What this cache is to its targets."""

    namespace: str
    name: str
    identity: str  # unlike the name, it differs between clusters
    hosts: Sequence[str]  # none if it serves any
    rewrites_urls: bool


class Provider:
    def __init__(self, target: Mapping[str, Any], site: Site) -> None:
        self.kind, self.site = front.kind_of(target), site
        self.given = target[self.kind]
        self._own_tag = front.cache_tag(site.namespace, site.name)

    def headers(self, token: str) -> dict[str, str]:
        if not token:
            return {}
        return {"Fastly-Key": token} if self.kind == "fastly" else {"Authorization": f"Bearer {token}"}

    def widening(self, entry: Entry) -> str:
        """Why the target has to lose all of this cache's pages for this entry, if it has to."""
        if entry.everything or EVERY_OBJECT in entry.keys.split(" "):
            return entry.everything or ASKED
        if self.kind == "shellac":
            return "" if all(map(self._means_the_same_in_front, entry.bans)) else _NO_BANS
        has_hosts = self.site.hosts or not any(prefix.startswith("/") for prefix in entry.prefixes)
        takes_prefixes = self.kind == "webhook" or (self.kind == "cloudflare" and has_hosts)
        return _NO_BANS if entry.bans and not (entry.prefixes and takes_prefixes) else ""

    def calls(self, entries: Sequence[Entry]) -> list[Call]:
        entries = [entry for entry in entries if self.site.identity not in entry.via]  # These have been here before.
        if self.kind == "shellac":
            ways = dict.fromkeys(entry.via for entry in entries)
            return [call for via in ways for call in self._shellac([each for each in entries if each.via == via], via)]
        make = {"webhook": self._webhook, "cloudflare": self._cloudflare, "fastly": self._fastly}[self.kind]
        return list(make(*self._merged(entries)))

    def _merged(self, entries: Sequence[Entry]) -> tuple[list[str], list[str], bool]:
        """The keys, the prefixes, and whether all pages have to go."""
        exact = [entry for entry in entries if not self.widening(entry)]
        keys = dict.fromkeys(key for entry in exact for key in entry.keys.split(" ") if key)
        prefixes = dict.fromkeys(prefix for entry in exact for prefix in entry.prefixes)
        return list(keys), list(prefixes), len(exact) < len(entries)

    def _tags(self, keys: Sequence[str], everything: bool) -> list[str]:
        if everything:
            return [self._own_tag]
        crowded = [front.crowded_tag(self.site.namespace, self.site.name)] * any(map(front.is_origins, keys))
        return list(dict.fromkeys([*map(front.as_tag, keys), *crowded]))

    def _urls(self, keys: Iterable[str], prefix: str = URL) -> list[str]:
        """With no scheme. One that starts with / is for any host."""
        targets = (key.removeprefix(prefix) for key in keys if key.startswith(prefix) and len(key) < URL_BYTES)
        return self._on_hosts(target.replace("%2C", ",") for target in targets)

    def _on_hosts(self, targets: Iterable[str]) -> list[str]:
        escaped = (quote(target, "/%?[]@!$&'()*+,;=:", "latin-1") for target in targets)
        return list(
            dict.fromkeys(host + each for each in escaped for host in (each[0] == "/" and self.site.hosts) or [""])
        )

    def _means_the_same_in_front(self, ban: str) -> bool:
        """In front, a URL still has the parameters that the rules remove here."""
        return all(
            subject.lower() in _SUBJECTS_IN_FRONT
            and not (
                self.site.rewrites_urls
                and subject in _URL_SUBJECTS
                and (operator != "~" or re.search(r"(?<!\\)\$", argument))
            )
            for subject, operator, argument in parse_ban(ban)
        )

    def _shellac(self, entries: Sequence[Entry], via: Sequence[str]) -> Iterator[Call]:
        keys, _, everything = self._merged(entries)
        keys = list(dict.fromkeys([*keys, *self._tags(keys, everything)]))
        bans = list(dict.fromkeys(ban for entry in entries if not self.widening(entry) for ban in entry.bans))
        if everything:
            bans = on_hosts(list(self.site.hosts) or [""]) or [EVERYTHING]
        for field, items in (("keys", keys), ("bans", bans)):
            sizes = itertools.accumulate(len(json.dumps(item)) for item in items)
            for _, part in itertools.groupby(zip(sizes, items, strict=True), lambda each: each[0] // _SHELLAC_BYTES):
                body = {field: [item for _, item in part], "via": [*via, self.site.identity]}
                yield Call(self.given["url"].rstrip("/") + front.FORWARDED_PATH, body)

    def _webhook(self, keys: list[str], prefixes: list[str], everything: bool) -> Iterator[Call]:
        if keys or prefixes or everything:
            body = {
                "cache": f"{self.site.namespace}/{self.site.name}",
                "all": everything,
                "hosts": list(self.site.hosts),
                "urls": self._urls(keys),
                "paths": self._urls(keys, QUERIES),
                "prefixes": self._on_hosts(prefixes),
                "tags": self._tags(keys, everything),
            }
            yield Call(self.given["url"], body)

    def _cloudflare(self, keys: list[str], prefixes: list[str], everything: bool) -> Iterator[Call]:
        url = _CLOUDFLARE.format(**self.given)
        if everything and self.given["purgeEverything"]:
            yield Call(url, {"purge_everything": True})
            return
        files = [f"{scheme}://{each}" for each in self._urls(keys) if each[0] != "/" for scheme in ("https", "http")]
        starts = [each.partition("?")[0] for each in self._on_hosts(prefixes)]
        for field, items, most in (
            ("files", files, _CLOUDFLARE_ITEMS),
            ("prefixes", starts, _CLOUDFLARE_PREFIXES),
            ("hosts", self.site.hosts if everything else [], _CLOUDFLARE_ITEMS),
            ("tags", self._tags(keys, everything), _CLOUDFLARE_ITEMS),
        ):
            yield from (Call(url, {field: part}, field in ("files", "hosts")) for part in _parts(items, most))

    def _fastly(self, keys: list[str], _: list[str], everything: bool) -> Iterator[Call]:
        service = f"{_FASTLY}/service/{self.given['serviceId']}"
        if everything and self.given["purgeEverything"]:
            yield Call(f"{service}/purge_all")
            return
        for part in _parts(self._tags(keys, everything), _FASTLY_KEYS):
            yield Call(f"{service}/purge", {"surrogate_keys": part})
        yield from (Call(f"{_FASTLY}/purge/{each}", may_be_refused=True) for each in self._urls(keys) if each[0] != "/")


def _parts(items: Sequence[str], most: int) -> Iterator[list[str]]:
    return (list(items[start : start + most]) for start in range(0, len(items), most))
