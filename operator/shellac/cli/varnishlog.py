"""`shellac varnishlog`."""

import argparse
import contextlib
import json

from _shellac.cluster.operations.varnishlog import follow

from . import online

EXAMPLES = """
shellac varnishlog -n shop -q 'RespStatus >= 500'
shellac varnishlog --recent -q 'ReqURL eq "/news"' -i ReqURL,VCL_call,TTL
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--query", help="as in vsl-query(7); it sees a request with its fetches")
    parser.add_argument(
        "-i", "--records", action="append", default=[], metavar="TAG,TAG", help="show only these records"
    )
    parser.add_argument("-d", "--recent", action="store_true", help="print what the logs still hold, and end")
    parser.add_argument("-k", "--limit", type=int, metavar="COUNT", help="end after this many requests")
    parser.add_argument("--duration", type=online.duration, help="end after this time, such as 30s")
    parser.add_argument("--show-credentials", action="store_true", help="do not mask cookies and Authorization")
    online.add_cache_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        requests = follow(
            cache,
            query=args.query,
            tags=args.records,
            recent=args.recent,
            seconds=args.duration,
            limit=args.limit,
            credentials=args.show_credentials,
            progress=online.progress,
        )
        with contextlib.closing(requests):
            for request in requests:
                lines = "".join(f"{request['pod']} {line}\n" for line in request["log"].split("\n"))
                online.say(json.dumps(request) if args.output == "json" else lines)
    return 0
