"""`shellac advise`."""

import argparse
import textwrap
from typing import Any

from _shellac.cluster.operations.advising import watch_and_advise
from _shellac.spec.documents import dump_yaml

from . import online

EXAMPLES = """
shellac advise -n shop
shellac advise --duration 10m -o json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--duration", type=online.duration, default=60, help="how long to watch (default: 1m)")
    online.add_cache_arguments(parser)


def run(args: argparse.Namespace) -> int:
    with online.cache(args) as cache:
        report = watch_and_advise(cache, args.duration, online.progress)
    if args.output == "json":
        online.print_json(report)
    else:
        online.say("\n\n".join(_parts(report)))
    return 0


def _parts(report: dict[str, Any]) -> list[str]:
    if not report["requests"]:
        return ["No request came in that time. Run this again while the site has visitors."]
    lines = [
        f"{report['requests']} requests in {report['duration']:g}s, with a hit ratio of {report['hit_ratio']:.1%}. "
        f"The origin answered {report['fetches']} fetches in {report['origin_seconds']:.1f}s."
    ]
    if report["sampled"]:
        lines.append(f"This is based on a sample of {report['recorded']} of those fetches.")
    if report["unwatched_pods"]:
        lines.append(f"These pods did not answer, and are left out: {', '.join(report['unwatched_pods'])}.")
    parts = ["\n".join(lines), *(_finding(*each) for each in enumerate(report["findings"], 1))]
    if report["recorded"]:
        rest = f"{report['first_fetches_share']:.0%} of the origin's time went to pages that were not in the cache yet."
        parts += [
            rest,
            _costliest("kinds of URL", report["costliest_kinds"]),
            _costliest("URLs", report["costliest_urls"]),
        ]
    if not report["block"]:
        return [*parts, "There is no change to suggest."]
    parts.append(
        f"With all of these changes the hit ratio would have been about {report['likely_hit_ratio']:.0%}. Nothing has "
        f"been applied. What could change a page is commented out. Add this to the cache's manifest:\n\n"
        + report["block"].rstrip()
    )
    if report["cache_test"]:
        parts.append(f"To check them, save this beside it and run `shellac test`:\n\n{_yaml(report['cache_test'])}")
    return parts


def _costliest(what: str, urls: list[dict[str, Any]]) -> str:
    rows = [(f"{url['share']:.0%}", url["fetches"], f"{url['mean_seconds']:.3f}s", url["url"]) for url in urls]
    return f"The costliest {what}:\n" + online.table([("TIME", "FETCHES", "EACH", "URL"), *rows])


def _finding(number: int, finding: dict[str, Any]) -> str:
    lines = [f"For example: {', '.join(finding['examples'])}"]
    if finding["spec"]:
        together = f", together with: {'; '.join(finding['also_needs'])}" if finding["also_needs"] else ""
        lines.append(f"Likely gain: {finding['likely_gain'] * 100:.0f} points of hit ratio{together}")
    lines += textwrap.wrap(finding["caution"], 110)
    heading = f"{number}. {finding['title']}: {finding['share']:.0%} of the origin's time, {finding['fetches']} fetches"
    return "\n   ".join([heading, *lines])


def _yaml(data: Any) -> str:
    return dump_yaml([data]).rstrip()
