"""`shellac warm`."""

import argparse

from _shellac.cluster.operations.url_sources import gather_urls
from _shellac.cluster.operations.warming import warm

from . import online

EXAMPLES = """
shellac warm -n shop --from https://www.example.com/sitemap.xml --rate 20
shellac warm --site https://www.example.com --from paths.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL")
    online.add_source_argument(parser)
    parser.add_argument("--site", metavar="URL", help="the scheme and host for bare paths")
    online.add_header_argument(parser)
    parser.add_argument("--rate", type=float, default=10, help="the most requests a second (default: 10)")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    urls = gather_urls(args.urls, args.sources)
    with online.cache(args) as cache:
        outcome = warm(
            cache,
            urls,
            site=args.site,
            headers=online.headers(args),
            rate=args.rate,
            check_mode=args.check,
            progress=online.progress,
        )
    rows = [(each["status"] or "no answer", each["url"]) for each in outcome.facts.get("failures", [])]
    return online.report(args, outcome, online.table(rows))
