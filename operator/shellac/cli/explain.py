"""`shellac explain`."""

import argparse
from typing import Any

from _shellac.cluster.operations.lookup import explain_url
from _shellac.diagnostics.explanation import duration

from . import online

EXAMPLES = """
shellac explain -n shop https://www.example.com/news
shellac explain https://www.example.com/ -H 'Cookie: _ga=1; cart=7'
"""
_HEADINGS = ("POD", "LOOKUP", "STATUS", "AGE", "TTL", "GRACE", "STORAGE", "TAGS")
_MOST_TAGS = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL", help="as the browser has it, with scheme and host")
    online.add_header_argument(parser)
    parser.add_argument("--no-origin", action="store_true", help="do not send the origin a request")
    online.add_cache_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        found = explain_url(cache, args.url, online.headers(args), ask_origin=not args.no_origin)
    if args.output == "json":
        online.print_json(found)
        return 0
    facts = {
        "Looked up as:": found["stored_as"],
        "Owner:": found["owner"] or "none; each pod fetches its own copy",
        "Backend:": found["backend"],
        "Rules:": ", ".join(rule.get("name") or rule["field"] for rule in found["rules"]),
    }
    parts = [
        "\n".join([found["summary"], *found["reasons"]]),
        online.table([fact for fact in facts.items() if fact[1]]),
        online.table([_HEADINGS, *map(_row, found["pods"])]),
    ]
    online.say("\n\n".join(parts))
    return 0


def _row(pod: dict[str, Any]) -> list[object]:
    if not (held := pod["object"]):
        return [pod["name"], pod["outcome"], *"-" * (len(_HEADINGS) - 2)]
    more = len(held["tags"]) - _MOST_TAGS
    tags = " ".join(held["tags"][:_MOST_TAGS]) + (f" and {more} more" if more > 0 else "")
    times = (duration(held[key]) for key in ("age", "ttl", "grace"))
    return [pod["name"], pod["outcome"], held["status"], *times, held["storage"], tags or "-"]
