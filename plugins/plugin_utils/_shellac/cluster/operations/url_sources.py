"""Gather URLs from arguments, files and sitemaps on the web, which are fetched from where the command runs."""

import http.client
import os
import sys
import urllib.request
from collections.abc import Sequence

from ...contracts.errors import refusal
from ...diagnostics import url_lists
from ...spec import documents

MAX_URLS = 500_000
MAX_SITEMAPS = 1000
_FETCH_SECONDS = 60


def gather_urls(urls: Sequence[str], sources: Sequence[str]) -> list[str]:
    """Each URL once, in the order given."""
    if cause := next(filter(None, map(url_lists.url_problem, urls)), ""):
        raise refusal(cause)
    found, queue = dict.fromkeys(urls), list(dict.fromkeys(sources))
    for source in queue:  # it grows by the sitemaps that an index names
        listed = url_lists.parse_urls(_content(source), "<stdin>" if source == "-" else source)
        if local := next((each for each in listed.sitemaps if not is_on_the_web(each)), None):
            raise refusal(f"a sitemap index must name whole URLs, not {local[:100]}", file=source)
        found |= dict.fromkeys(listed.urls)
        queue += [each for each in dict.fromkeys(listed.sitemaps[: MAX_SITEMAPS + 1]) if each not in queue]
        if len(found) > MAX_URLS or len(queue) > MAX_SITEMAPS:
            raise refusal(f"leads past the limit of {MAX_URLS} URLs or {MAX_SITEMAPS} sitemaps", file=source)
    return list(found)


def is_on_the_web(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _content(source: str) -> bytes:
    most = documents.MAX_BYTES + 1
    try:
        if source == "-":
            return sys.stdin.buffer.read(most)
        if is_on_the_web(source):
            request = urllib.request.Request(source, headers={"User-Agent": "shellac"})
            with urllib.request.urlopen(request, timeout=_FETCH_SECONDS) as response:
                return bytes(response.read(most))
        with open(os.path.expanduser(source), "rb") as stream:
            return stream.read(most)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise refusal(f"cannot be read: {getattr(error, 'strerror', None) or error}", file=source) from None
