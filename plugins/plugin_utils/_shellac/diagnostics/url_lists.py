"""URLs from a sitemap or from a list of one a line, as editors and spreadsheets save them."""

import csv
import re
import zlib
from dataclasses import dataclass, field
from xml.parsers import expat

from ..contracts.errors import InputError, Problem
from ..spec.documents import MAX_BYTES, MAX_DEPTH, decode

MAX_URL_LENGTH = 8000
_URL = re.compile(r"https?://[^/?#\s@]+(?:[/?#].*)?|/(?!/).*", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SECOND_COLUMN = re.compile(r"[,;]https?://|^[^/]*[,;]", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_HEADINGS = ("url", "urls", "loc", "address")
_MOST_PROBLEMS = 10


@dataclass
class UrlList:
    urls: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)  # those that a sitemap index names


def url_problem(url: str) -> str:
    """Why this is neither an http URL nor a path; empty if it is one."""
    if len(url) > MAX_URL_LENGTH:
        return f"the URL is longer than the limit of {MAX_URL_LENGTH} characters"
    if _CONTROL.search(url) or not _URL.fullmatch(url):
        return f"{url[:100]!r} is neither a URL that starts with http:// or https:// nor a path that starts with /"
    return ""


def parse_urls(content: bytes, source: str) -> UrlList:
    """The content decides what it is, not the name. It may be compressed with gzip."""
    text = decode(_unpacked(content, source), source)
    found = _from_sitemap(text, source) if text.lstrip().startswith("<") else [*_from_lines(text, source)]
    if problems := [Problem("", cause, source, line) for line, _, url in found if (cause := url_problem(url))]:
        raise InputError(problems[:_MOST_PROBLEMS])
    pages, sitemaps = ([url for _, kind, url in found if kind == wanted] for wanted in ("url", "sitemap"))
    return UrlList(pages, sitemaps)


def _unpacked(content: bytes, source: str) -> bytes:
    if not content.startswith(b"\x1f\x8b") or len(content) > MAX_BYTES:
        return content
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        unpacked = stream.decompress(content, MAX_BYTES + 1)
    except zlib.error:
        unpacked = b""
    if not stream.eof and len(unpacked) <= MAX_BYTES:
        raise InputError([Problem("", "is a damaged gzip file", source)])
    return unpacked


def _from_lines(text: str, source: str) -> list[tuple[int, str, str]]:
    found: list[tuple[int, str, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        url = _COMMENT.sub("", line).strip()
        if url.startswith('"') and len(url) <= MAX_URL_LENGTH:
            url = "\t".join(next(csv.reader([url]))).strip()
        if not url or (not found and url.lower() in _HEADINGS):
            continue
        if _SECOND_COLUMN.search(url.partition("?")[0]) or re.search(r"\s", url):
            cause = "holds more than one URL or column; give one URL a line, with %20 for a space"
            raise InputError([Problem("", cause, source, number)])
        found.append((number, "url", url))
    return found


def _from_sitemap(text: str, source: str) -> list[tuple[int, str, str]]:
    """Only the `loc` of a `url` or a `sitemap` counts: those of images and videos lie deeper."""
    parser, found = expat.ParserCreate("utf-8"), []
    path: list[str] = []
    parts: list[str] = []
    skipped = text[: len(text) - len(text.lstrip())].count("\n")  # XML allows nothing ahead of its declaration

    def refuse(cause: str) -> None:
        raise InputError([Problem("", cause, source, parser.CurrentLineNumber + skipped)])

    def start(name: str, _: object) -> None:
        path.append(name.rpartition(":")[2])
        parts.clear()
        if path[0] not in ("urlset", "sitemapindex"):
            refuse(f"is not a sitemap: it starts with <{name[:50]}>, not <urlset> or <sitemapindex>")
        if len(path) > MAX_DEPTH:
            refuse(f"is nested deeper than the limit of {MAX_DEPTH} levels")

    def end(_: str) -> None:
        if path[1:] in (["url", "loc"], ["sitemap", "loc"]):
            found.append((parser.CurrentLineNumber + skipped, path[1], "".join(parts).strip()))
        path.pop()

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, parts.append
    # A document type could declare entities that expand without bound.
    parser.StartDoctypeDeclHandler = lambda name, *_: refuse(f"is not a sitemap: it has the document type {name[:50]}")
    try:
        parser.Parse(text.lstrip().encode(errors="replace"), True)
    except expat.ExpatError as error:
        hint = "; write & as &amp;" if "&" in text.lstrip().split("\n")[error.lineno - 1] else ""
        refuse(f"is not valid XML: {expat.ErrorString(error.code)}{hint}")
    return found
