"""Turns a request to the invalidation port into an invalidation, by one table of the forms that clients send.

A mark is a part of a request that says more than "this URL": a header of any form in the table, whether or not its
profile is on, or a pattern in the target. A form may take a request only if it reads every one of its marks. So nothing
that a client means is dropped in silence, and one profile cannot take another's requests. If no form may, the table
also tells what would have to be set.

A URL may really have the characters of a pattern. So whatever else comes of such a request, that URL is purged too.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import readers
from .model import Invalidation, Refusal
from .request import Request, Sites, split_url

_BY_ID = "/@@purgebyid/"
_REGEX = "a regular expression as the URL"
_WILDCARD = "a wildcard in the URL"
_TARGET_MARKS = {
    _BY_ID: readers.PURGE_BY_ID,
    _REGEX: re.compile(r"^[^?]*(?:\.\*|\.\+\$?$)"),
    _WILDCARD: re.compile(r"^[^?]*(?:\*$|\*\?|/\*[/.]|\?\*$)"),
}
_SIGN_OF_A_MARK = re.compile(r"[*+]|purgebyid")  # Most targets have none, and this is quicker to tell.
_PURGE, _BAN, _EITHER = ("PURGE",), ("BAN",), ("PURGE", "BAN")


class Form(NamedTuple):
    profiles: tuple[str, ...]  # any of them turns it on; with none it is always on
    methods: tuple[str, ...]
    marks: tuple[str, ...]  # a request has at least one of these, if there are any
    read: Callable[[readers.Context, Request], Invalidation]
    further_marks: tuple[str, ...] = ()  # it may have these too
    target: str = ""  # the only one, if it matters

    def fits(self, request: Request, marks: frozenset[str]) -> bool:
        """Apart from the method."""
        is_marked = not self.marks or not marks.isdisjoint(self.marks)
        reads_all = not marks or marks <= {*self.marks, *self.further_marks}
        return is_marked and reads_all and self.target in ("", request.target)


# The first that fits is taken.
FORMS = (
    Form(("shopware",), _EITHER, (), readers.everything, target="/"),
    Form((), _PURGE, (), readers.one_url, ("x-purge-method", "x-vinyl-purge-host")),
    Form((), _PURGE, ("x-xkey-purge", "x-xkey-softpurge"), readers.keys_in_headers, ("x-vinyl-purge-host",)),
    Form((), _BAN, readers.BAN_HEADERS, readers.ban_expressions, ("x-vinyl-purge-host",)),
    Form((), ("POST",), (), readers.json_body),
    Form(("plone",), _PURGE, (_BY_ID,), readers.plone_id, ("x-vinyl-purge-host",)),
    Form(("magento",), _PURGE, ("x-magento-tags-pattern", "x-pool"), readers.magento),
    Form(("fos",), _BAN, tuple(readers.FOS_HEADERS), readers.fos_ban, ("cache-tags",)),
    Form(("fos",), ("PURGEKEYS",), ("xkey-purge", "xkey-softpurge"), readers.keys_in_headers),
    Form(("fos",), ("GET",), (), readers.refreshed_url, ("x-vinyl-purge-host",)),
    Form(("shopware", "api-platform"), _PURGE, ("xkey",), readers.keys_in_headers),
    Form(("api-platform",), _PURGE, ("surrogate-key",), readers.keys_in_headers, ("xkey",)),
    Form(("api-platform",), _BAN, ("apiplatform-ban-regex",), readers.api_platform_regex),
    Form(
        ("wordpress",),
        _PURGE,
        ("x-purge-method: regex",),
        readers.url_regex,
        (_REGEX, _WILDCARD, "x-vinyl-purge-host"),
    ),
    Form(("wordpress",), _PURGE, (_REGEX,), readers.url_regex, ("x-purge-method", "x-vinyl-purge-host")),
    Form(("wordpress",), _PURGE, ("x-purge-method: page",), readers.url_with_any_query, ("x-vinyl-purge-host",)),
    Form(("wordpress",), _PURGE, ("x-purge-method: tags",), readers.wordpress_tags, ("x-cache-tags-pattern", _REGEX)),
    Form(("drupal",), _EITHER, readers.DRUPAL_HEADERS, readers.drupal_tags),
    Form(("drupal",), _EITHER, (_WILDCARD, _REGEX), readers.url_wildcard, ("x-vinyl-purge-host",)),
    Form(
        ("typo3",),
        _EITHER,
        ("varnish-ban-typo3-pid", "varnish-ban-all"),
        readers.typo3,
        ("xkey-purge", "varnish-ban-typo3-sitename"),
    ),
    Form(("typo3",), _EITHER, ("xkey-purge",), readers.keys_in_headers, ("varnish-ban-typo3-sitename",)),
)
_KNOWN_MARKS = frozenset(mark for form in FORMS for mark in (*form.marks, *form.further_marks))
# Some purgers let their user name the header. One with a credential, such as X-Purge-Key, asks for nothing.
_OF_SOME_DIALECT = re.compile(
    r"(?:^|-)(?:tags?|ban|xkey|keys|surrogate|pattern|regexp?|(?:purge|invalidat\w+)-(?:method|type|urls?|all))(?:-|$)"
)
_CREDENTIAL = re.compile(r"token|secret|auth|password")


class Dialects:
    def __init__(self, settings: Mapping[str, Any], cache: str, namespace: str) -> None:
        self.sites = Sites(settings, cache, namespace)
        self._context = readers.Context(self.sites, settings["purge"]["soft"], settings["xkey"]["softPurge"])
        self._forms = [form for form in FORMS if not form.profiles or set(form.profiles) & set(settings["profiles"])]

    def interpret(self, request: Request) -> Invalidation:
        """Raises Refusal."""
        if not request.target.startswith("/"):
            request.headers["host"], request.target = split_url(request.target)
        marks = _marks(request)
        literal = None if marks.isdisjoint(_TARGET_MARKS) else self._literally(request, marks)
        try:
            if not (form := self._form(request, marks)):
                raise Refusal(400, _what_to_set(request, marks))
            invalidation = form.read(self._context, request)
        except Refusal as refusal:
            if not literal:
                raise
            literal.unless_found = refusal
            return literal
        if literal and invalidation.bans:
            invalidation.urls = literal.urls
        return invalidation

    def _form(self, request: Request, marks: frozenset[str]) -> Form | None:
        for form in self._forms:
            if request.method in form.methods and form.fits(request, marks):
                return form
        return None

    def _literally(self, request: Request, marks: frozenset[str]) -> Invalidation | None:
        """What the request asks for if its target is just a URL, and it is about that URL."""
        with contextlib.suppress(Refusal):
            if form := self._form(request, marks.difference(_TARGET_MARKS)):
                invalidation = form.read(self._context, request)
                return invalidation if invalidation.urls or invalidation.paths else None
        return None


def _marks(request: Request) -> frozenset[str]:
    marks = _header_marks(tuple(request.headers))
    manner = request.headers.get("x-purge-method", "default").lower()
    if manner not in ("default", "exact"):
        named = f"x-purge-method: {manner}"
        marks = marks - {"x-purge-method"} | {named if named in _KNOWN_MARKS else "this value of x-purge-method"}
    if manner != "exact" and _SIGN_OF_A_MARK.search(request.target):
        for mark, pattern in _TARGET_MARKS.items():
            if pattern.search(request.target):
                return marks | {mark}
    return marks


@functools.lru_cache(maxsize=8)
def _header_marks(names: tuple[str, ...]) -> frozenset[str]:
    def is_of_some_dialect(name: str) -> bool:
        is_harmless = readers.ORDINARY_HEADER.fullmatch(name) or _CREDENTIAL.search(name)
        return bool(_OF_SOME_DIALECT.search(name)) and not is_harmless

    return frozenset(name for name in names if name in _KNOWN_MARKS or is_of_some_dialect(name))


def _what_to_set(request: Request, marks: frozenset[str]) -> str:
    """It names headers, and never quotes a value."""
    method = request.method[:20]
    sent = f"{method} with {' and '.join(sorted(marks))[:200]}" if marks else method
    fitting = [form for form in FORMS if form.fits(request, marks) and (marks or method in form.methods)]
    profiles = dict.fromkeys(name for form in fitting if method in form.methods for name in form.profiles)
    literal = "; if that very URL is meant, add X-Purge-Method: exact" if marks & {_REGEX, _WILDCARD} else ""
    if method == "BAN" and not marks:
        return "BAN needs X-Ban-Expression or X-Vinyl-Ban, or the client's name in spec.invalidation.profiles"
    if profiles:
        return f"{sent} needs the profile {' or '.join(profiles)} in spec.invalidation.profiles{literal}"
    if fitting:
        ways = dict.fromkeys(
            " or ".join(form.methods) + (f" with the profile {' or '.join(form.profiles)}" if form.profiles else "")
            for form in fitting
        )
        return f"{sent} is not understood: send it as {', or as '.join(ways)} (see spec.invalidation.profiles){literal}"
    return (
        f"{sent} is not a request of any of spec.invalidation.profiles: send PURGE for a URL, PURGE with X-Xkey-Purge "
        "for tags, or BAN with X-Ban-Expression; for VCL of your own, set spec.invalidation.broadcast.enabled"
    )
