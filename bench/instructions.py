"""Instructions for a hit, a pass and a miss, counted by callgrind, beside a minimal VCL.

The VCL and the requests are those of `hits`. The minimal VCL runs with Shellac's parameters, and with varnishd's own.
"""

import contextlib
import http.client
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from _shellac.contracts.topology import sample_topology
from _shellac.objects import varnishd_args
from _shellac.spec.config import build_config
from _shellac.spec.resource import check
from _shellac.vcl import render_vcl
from _shellac.vcl.quoting import without_comments

from tests.support.local_cache import LocalCache, LocalPod, fresh, local_origin
from tests.support.manifests import manifest
from tests.support.sites import PORT, Page
from tests.support.wire import exchange

from ._pods import backend
from .hits import BROWSER, MINIMAL, PAGE, SESSION, SPEC

TARGETS = {"hits": 1.25, "passes": 1.25, "misses": 1.75}
REQUESTS = 300


@contextlib.contextmanager
def under_callgrind() -> Iterator[Path]:
    """varnishd on the PATH is a script that ends by starting the program."""
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(os.environ.get("SHELLAC_PROFILES", name)), os.environ["PATH"]
        script = Path(shutil.which("varnishd") or "").read_text()
        valgrind = f"exec valgrind -q --tool=callgrind '--dump-before=fnmatch*' --callgrind-out-file={folder}/%p.out "
        # Otherwise glibc zeroes a workspace with one instruction, which callgrind counts once for each byte.
        tunable = "GLIBC_TUNABLES=glibc.cpu.x86_rep_stosb_threshold=100000000 "
        (folder / "varnishd").write_text(script.replace("exec ", tunable + valgrind))
        (folder / "varnishd").chmod(0o755)
        os.environ["PATH"] = f"{folder}:{path}"
        try:
            yield folder
        finally:
            os.environ["PATH"] = path


def count(pod: LocalPod, kind: str, folder: Path) -> float:
    headers = BROWSER | ({"Cookie": BROWSER["Cookie"] + SESSION} if kind == "passes" else {})
    with contextlib.closing(http.client.HTTPConnection(pod.address, 8080, 120)) as connection:
        for times in (20, REQUESTS):
            for _ in range(times):
                response = exchange(connection, "GET", fresh("/news") if kind == "misses" else "/news/page", headers)
                assert response.status == 200
            earlier = set(folder.glob("*.out.*"))
            pod.admin("backend.list", "*.app*")  # This calls fnmatch, at which callgrind writes down its counts.
    dumps = (dump.read_text() for dump in set(folder.glob("*.out.*")) - earlier)
    return max(int(total) for dump in dumps for total in re.findall(r"^totals: (\d+)", dump, re.MULTILINE)) / REQUESTS


def print_size() -> None:
    config = build_config(check(manifest(cluster={"enabled": True}, preset="plone")))
    code = without_comments(render_vcl(config, sample_topology("web", config["spec"]["backends"])).text)
    lines = [line.rstrip() for line in code.splitlines() if line.strip()]
    print(f"the README's cache: {len(lines)} lines, {sum(map(len, lines)) / 1000:.0f} KB (target: 800 and 40)")


def main() -> None:
    print_size()
    with local_origin() as site, under_callgrind() as folder, contextlib.ExitStack() as stack:
        site.pages["*"] = Page(*PAGE)
        cache = stack.enter_context(LocalCache(SPEC, site))
        minimal = "vcl 4.1;\n" + backend("app", site.servers["site-0"].address, PORT) + MINIMAL
        alike, stock = (stack.enter_context(contextlib.closing(LocalPod(name))) for name in ("alike", "stock"))
        alike.start_bare(minimal, *varnishd_args(cache.checked(SPEC).spec))
        stock.start_bare(minimal)
        for kind, target in TARGETS.items():
            ours, theirs, at_stock = (count(pod, kind, folder) for pod in (cache.pods[0], alike, stock))
            print(
                f"{kind}: {ours:.0f} instructions, {ours / theirs:.2f} times the minimal VCL's {theirs:.0f} "
                f"(target: {target}), and {ours / at_stock:.2f} times its {at_stock:.0f} with stock parameters",
                flush=True,
            )
