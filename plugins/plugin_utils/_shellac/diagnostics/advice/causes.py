"""Why each fetch happened. A fetch can have several causes, and then all of them have to go for it to be a hit."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...vcl import crawlers
from ...vcl.presets.application import TRACKING_PARAMETERS
from ...vcl.rules import GIVEN_A_TTL, named_for
from ...vcl.sessions import is_set_by_scripts, looks_like_a_language, looks_like_a_session
from ..reading import is_any
from .fetches import HIDDEN, Fetch

_SELECTS_CONTENT = re.compile(
    r"(?i)(?:.*[-_])?(?:id|p|q|s|v|ver|version|page|paged|query|search|term|sort|order|filter|offset|start|limit|cat|"
    r"category|tag|lang|slug|name|sku|size|sig|signature|code|state|nonce|b_start.*|searchabletext|hl|l|u|title|oldid|diff|action|_rsc)"
)
_ROBOT = re.compile(r"(?i)\b(?!cubot)[a-z][-a-z0-9]{0,40}(?:bot|crawler|spider)\b")  # Cubot makes phones.
_FEWEST_VALUES = 5
_SAME_LENGTH = 100  # bytes; a page may repeat its own URL
_FEWEST_OF_ONE_CLIENT = 100
_SHORT_LIFETIME = 60  # seconds


class Cause(NamedTuple):
    kind: str
    subject: str = ""


@dataclass(frozen=True)
class Explained:
    fetch: Fetch
    causes: tuple[Cause, ...]
    is_repeat: bool  # its page was fetched earlier in the watch, so a cache could have had it


@dataclass(frozen=True)
class Circumstances:
    rules: Sequence[Mapping[str, Any]]
    evicts: bool
    purges: bool
    is_sharded: bool


def explain_all(fetches: Sequence[Fetch], circumstances: Circumstances) -> list[Explained]:
    needless = _needless_parameters([fetch for fetch in fetches if _may_be_shared(fetch)])
    cookies = Counter(name for fetch in fetches for name in fetch.cookies)
    fresh_until: dict[object, float] = {}  # by page, had nothing else been in the way
    stored: dict[str, dict[str, float]] = defaultdict(dict)  # by key and pod, until when
    explained = []
    for fetch in sorted(fetches, key=lambda each: each.time):
        names = [name for name, _ in fetch.parameters if name in needless]
        page = (fetch.host, fetch.path, tuple(pair for pair in fetch.parameters if pair[0] not in names))
        causes = list(_of_the_request(fetch, cookies, circumstances.rules))
        is_repeat = _may_be_shared(fetch) and page in fresh_until
        if _may_be_shared(fetch):
            causes += _of_the_response(fetch)
            is_stored = not causes and fetch.ttl > 0
            has_expired = is_repeat and fetch.time >= fresh_until[page]
            if not is_repeat or has_expired:
                fresh_until[page] = fetch.time + fetch.ttl
            if not {cause.kind for cause in causes} & {"private", "status"}:
                causes += (Cause("parameter", name) for name in names if not _is_ignored(name, fetch, circumstances))
                if fetch.ttl <= 0 or (has_expired and fetch.ttl <= 2 * _SHORT_LIFETIME):
                    causes.append(
                        Cause("no-lifetime" if _gives_no_lifetime(fetch) else "short-lifetime", _folder(fetch))
                    )
                elif is_repeat and not has_expired:
                    causes += _of_a_refetch(fetch, stored[fetch.key] if is_stored else {}, circumstances)
            if is_stored:
                stored[fetch.key][fetch.pod] = fetch.time + fetch.ttl
        explained.append(Explained(fetch, tuple(dict.fromkeys(causes)), is_repeat))
    return _with_crawlers(explained)


def _may_be_shared(fetch: Fetch) -> bool:
    if fetch.forward.endswith("cookie"):
        return not any(map(looks_like_a_session, fetch.cookies))
    return not fetch.is_pass or fetch.forward.endswith("uncacheable")


def _of_the_request(fetch: Fetch, cookies: Counter[str], rules: Sequence[Mapping[str, Any]]) -> Iterator[Cause]:
    reason = fetch.forward.rpartition("=")[2]
    if reason == "cookie" and fetch.cookies:
        # Each request counts for one cookie, or a browser's dozen would give a dozen findings.
        sessions = list(filter(looks_like_a_session, fetch.cookies))
        unknown = [name for name in fetch.cookies if not is_set_by_scripts(name)]
        name = max(sessions or unknown or fetch.cookies, key=cookies.__getitem__)
        yield Cause("session" if sessions else "cookie", name)
    elif reason == "rule":
        passing = (named_for(rule, fetch.cookies) for rule in _matched(fetch, rules) if rule.get("pass"))
        yield Cause("rule", next((rule.get("name") or rule["field"] for rule in passing), ""))
    elif reason == "identity":
        yield Cause("identity", fetch.identity)
    elif fetch.is_pass and reason != "uncacheable":
        yield Cause("pass", reason)


def _of_the_response(fetch: Fetch) -> Iterator[Cause]:
    if word := re.search("private|no-store|no-cache", fetch.directives):
        yield Cause("private", word[0])
    elif "*" in fetch.vary:
        yield Cause("private", "Vary: *")
    elif fetch.ttl <= 0 and fetch.status not in GIVEN_A_TTL:
        yield Cause("status", str(fetch.status))
    elif fetch.set_cookie:
        yield Cause("set-cookie", fetch.set_cookie)
    elif fetch.refused and not fetch.is_pass:
        yield Cause("pass", "vcl")


def _of_a_refetch(fetch: Fetch, stored_until: Mapping[str, float], circumstances: Circumstances) -> Iterator[Cause]:
    """The page should still have been fresh."""
    holders = {pod for pod, until in stored_until.items() if until > fetch.time}
    if (holders and fetch.vary) or "User-Agent" in fetch.vary:
        yield Cause("vary", "User-Agent" if "User-Agent" in fetch.vary else ", ".join(fetch.vary))
    elif holders and fetch.pod not in holders and not circumstances.is_sharded:
        yield Cause("unsharded")
    elif fetch.pod in holders:
        yield from [Cause("eviction")] if circumstances.evicts else []
        yield from [Cause("purges")] if circumstances.purges else []


def _gives_no_lifetime(fetch: Fetch) -> bool:
    return fetch.lifetime in ("default", "default-none") or (not fetch.lifetime and "age=" not in fetch.directives)


def _folder(fetch: Fetch) -> str:
    """The first segment of a path that has more, else "/"."""
    first, slash, _ = fetch.shown_path[1:].partition("/")
    return f"/{first}/" if slash and HIDDEN not in first else "/"


def _matched(fetch: Fetch, rules: Sequence[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    return (rule for number, rule in enumerate(rules) if str(number) in fetch.rules)


def _is_ignored(name: str, fetch: Fetch, circumstances: Circumstances) -> bool:
    """A passed request has its parameters back."""
    return any(
        is_any(name, rule.get("ignoreQueryParameters", ()))
        or (rule.get("keepQueryParameters") and not is_any(name, rule["keepQueryParameters"]))
        for rule in _matched(fetch, circumstances.rules)
    )


def is_for_tracking(name: str) -> bool:
    return is_any(name, TRACKING_PARAMETERS)


def _needless_parameters(fetches: Sequence[Fetch]) -> set[str]:
    """Those that are for tracking, and those that take many values on a path and seem to leave its page as it is."""
    values: dict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)  # the lengths that each value gave
    for fetch in fetches:
        for name, value in fetch.parameters:
            values[name, fetch.host, fetch.path][value] = fetch.length
    extra, changes_pages = Counter[str](), set()
    for (name, _, _), lengths in values.items():
        extra[name] += len(lengths) - 1
        if max(lengths.values()) - min(lengths.values()) > _SAME_LENGTH:
            changes_pages.add(name)
    suspects = {name for name, count in extra.items() if count >= _FEWEST_VALUES} - changes_pages - {HIDDEN}
    harmless = {name for name in suspects if not _SELECTS_CONTENT.fullmatch(name) and not looks_like_a_session(name)}
    harmless = {name for name in harmless if not looks_like_a_language(name)}
    return harmless | set(filter(is_for_tracking, extra))


def _with_crawlers(explained: list[Explained]) -> list[Explained]:
    """A crawler's fetches have no other cause: it asks for what nobody else does."""
    kind_of = functools.cache(crawlers.kind_of)

    def known(fetch: Fetch) -> Cause | None:
        return Cause("crawler", kind) if (kind := kind_of(fetch.user_agent)) else None

    def unknown(fetch: Fetch) -> Cause | None:
        return Cause("robot", name[0]) if (name := _ROBOT.search(fetch.user_agent)) else None

    explained = _blaming(_blaming(explained, known, 0), unknown, 0)
    return _blaming(explained, lambda fetch: Cause("client", fetch.client), 0.5)


def _blaming(explained: list[Explained], suspect: Callable[[Fetch], Cause | None], share: float) -> list[Explained]:
    """Gives the first fetches of pages a cause, where one suspect has made many, and more than this share of them."""
    suspects = {
        index: suspect(each.fetch) for index, each in enumerate(explained) if not (each.causes or each.is_repeat)
    }
    least = max(_FEWEST_OF_ONE_CLIENT, len(suspects) * share + 0.5)
    guilty = {cause for cause, count in Counter(suspects.values()).items() if count >= least}
    return [
        Explained(each.fetch, (cause,), is_repeat=False) if (cause := suspects.get(index)) and cause in guilty else each
        for index, each in enumerate(explained)
    ]
