"""`shellac rollback`."""

import argparse

from _shellac.cluster.operations.rollback import history, roll_back

from . import online

EXAMPLES = """
shellac rollback -n shop --list
shellac rollback -n shop --check
shellac rollback -n shop --to 3fa1
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--list", action="store_true", help="show the VCLs that are kept, and change nothing")
    parser.add_argument("--to", metavar="HASH", help="or its beginning; default: the VCL before this one")
    parser.add_argument("--pause", action="store_true", help="under the operator, set spec.paused so that it holds")
    online.add_cache_arguments(parser, changes=True)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        if not args.list:
            return online.report(args, roll_back(cache, args.to, pause=args.pause, check_mode=args.check))
        kept = history(cache)
    if args.output == "json":
        online.print_json({"history": kept})
    else:
        rows = [(each["hash"], each["state"], ", ".join(each["changed"]) or "-") for each in kept]
        online.say(online.table([("VCL", "STATE", "CHANGED"), *rows]))
    return 0
