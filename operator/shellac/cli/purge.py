"""`shellac purge`."""

import argparse

from _shellac.cluster.operations.invalidation import invalidate
from _shellac.cluster.operations.pipeline import find_for_invalidation
from _shellac.cluster.operations.url_sources import gather_urls

from . import online

EXAMPLES = """
shellac purge -n shop https://www.example.com/news /about
shellac purge --soft --tag product-7 --tag category-2
shellac purge --prefix https://www.example.com/wp-content/
shellac purge --all-queries /search
shellac purge --ban 'obj.status == 404'
shellac purge --backend blue
shellac purge --from changed-urls.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="a bare path means invalidation.hosts, or else any host")
    online.add_source_argument(parser)
    parser.add_argument("--all-queries", action="store_true", help="purge each URL with any query, and with none")
    parser.add_argument(
        "--prefix", action="append", default=[], metavar="URL", help="every URL that starts so; a ban, so never soft"
    )
    parser.add_argument("--tag", action="append", default=[], help="from xkey, or from the header of a profile")
    parser.add_argument("--backend", action="append", default=[], metavar="NAME", help="every page that it made")
    parser.add_argument("--ban", action="append", default=[], metavar="EXPRESSION", help="as Varnish writes it")
    parser.add_argument("--all", action="store_true", help="empty the cache, or with --soft let all of it expire")
    parser.add_argument("--soft", action="store_true", help="let the pages expire, and serve them in grace")
    parser.add_argument("--wait", action="store_true", help="until each target of invalidation.forward has it too")
    parser.add_argument("--timeout", type=online.duration, default="5m", help="for that (default: 5m)")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    urls = gather_urls(args.urls, args.sources)
    with online.cluster(args) as api:
        outcome = invalidate(
            find_for_invalidation(api, args.cache),
            urls=urls,
            prefixes=args.prefix,
            all_queries=args.all_queries,
            tags=args.tag,
            bans=args.ban,
            backends=args.backend,
            everything=args.all,
            soft=args.soft,
            wait=args.timeout if args.wait else 0,
            check_mode=args.check,
        )
    results = [*outcome.facts.get("pods", []), *outcome.facts.get("targets", [])]
    rows = [(each["name"], "ok" if each["ok"] else "failed", each["note"]) for each in results]
    return online.report(args, outcome, online.table(rows))
