"""Hits with 500 rules on other paths, and on other hosts, beside a minimal VCL. The requests are those of `hits`."""

import contextlib
from collections.abc import Iterator

from _shellac.convert.redirects import read_redirects
from _shellac.objects import varnishd_args

from tests.support.local_cache import LocalCache, LocalPod, local_origin
from tests.support.sites import PORT, Page

from ._pods import backend, wrk
from .hits import MINIMAL, PAGE, SPEC, TURNS, print_ratios, script
from .instructions import count, under_callgrind

TARGET = 0.6
RULES = {
    "paths": [{"match": {"pathPrefix": f"/news/old-{n}/"}, "redirect": {"path": f"/new/{n}"}} for n in range(500)],
    "hosts": [{"match": {"host": f"www{n}.example.com"}, "responseHeaders": {"set": {"A": "b"}}} for n in range(500)],
}
# As on a real site, one of them is for the request.
RULES["hosts"][250]["match"] = {"host": "www.example.com"}


@contextlib.contextmanager
def both(kind: str) -> Iterator[tuple[LocalPod, LocalPod]]:
    spec = SPEC | {"rules": RULES[kind]}
    with local_origin() as site, LocalCache(spec, site) as cache, contextlib.closing(LocalPod("bare")) as bare:
        site.pages["*"] = Page(*PAGE)
        minimal = "vcl 4.1;\n" + backend("app", site.servers["site-0"].address, PORT) + MINIMAL
        bare.start_bare(minimal, *varnishd_args(cache.checked(spec).spec))
        yield bare, cache.pods[0]


def take_turns(*pods: LocalPod) -> list[list[float]]:
    rates: list[list[float]] = [[], []]
    for turn in range(TURNS + 1):
        for index in (0, 1) if turn % 2 else (1, 0):
            run = wrk(f"http://{pods[index].address}:8080/news/page", 64, 1, script("hits"))
            rates[index] += [run.rate] if turn else []  # the first warms up
    return rates


def compare_rates(kind: str) -> None:
    with both(kind) as pods:
        print_ratios(f"hits with 500 rules on {kind}", take_turns(*pods), TARGET)


def compare_instructions(kind: str) -> None:
    with under_callgrind() as folder, both(kind) as pods:
        theirs, ours = (count(pod, "hits", folder) for pod in pods)
    print(f"{ours:.0f} instructions, {ours / theirs:.2f} times the minimal VCL's {theirs:.0f}", flush=True)


def redirects() -> list[dict]:
    words = ("products", "blog", "de/aktuelles", "news/archive", "shop/category")
    rows = (f"/{words[n % 5]}/{n * 7919:x}-a-title-of-some-length-{n}.html,/pages/{n}" for n in range(1000))
    return read_redirects("\n".join(["from,to", *rows]), "").rules


def compare_with_no_redirects() -> None:
    rules = redirects()
    with local_origin() as site, LocalCache(SPEC, site) as none, LocalCache(SPEC | {"rules": rules}, site) as many:
        site.pages["*"] = Page(*PAGE)
        print_ratios("hits with 1,000 redirects, beside none", take_turns(none.pods[0], many.pods[0]), 0.8)


def main() -> None:
    compare_with_no_redirects()
    for kind in RULES:
        compare_rates(kind)
        compare_instructions(kind)
